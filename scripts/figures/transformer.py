"""The five places where a Transformer drops."""

from collections.abc import Iterator

from matplotlib.axes import Axes

from dropout_ref.plotting import BLUE, GREY, INK, PAPER, panel

MAIN, BRANCH = 1.0, 3.0
ATTENTION = ["normalise", "attention weights", "dropout 2", "mix the values", "dropout 3"]
FEED_FORWARD = ["normalise", "linear, ReLU", "dropout 4", "linear", "dropout 5"]


def box(ax: Axes, x: float, y: float, text: str, shape: str = "round,pad=0.3") -> None:
    drops = text.startswith("dropout")
    frame = {"boxstyle": shape, "fc": BLUE if drops else PAPER, "ec": BLUE if drops else GREY}
    color, weight = (PAPER, "bold") if drops else (INK, "normal")
    ax.text(x, y, text, ha="center", va="center", color=color, weight=weight, bbox=frame, size=9)


def draw() -> Iterator[tuple[str, Axes]]:
    ax = panel(size=(3.5, 4.9), xlim=(-0.1, 4.2), ylim=(16.6, -0.6))
    ax.plot([MAIN, MAIN], [0, 16], color=INK, linewidth=2.2)
    box(ax, MAIN, 0, "embeddings")
    box(ax, MAIN, 1, "dropout 1")
    for top, steps in [(1.9, ATTENTION), (8.8, FEED_FORWARD)]:
        bottom = top + len(steps) + 0.8
        ax.plot([MAIN, BRANCH, BRANCH, MAIN], [top, top, bottom, bottom], color=GREY, linewidth=1.2)
        for row, step in enumerate(steps):
            box(ax, BRANCH, top + 0.9 + row, step)
        box(ax, MAIN, bottom, "+", "circle,pad=0.15")
    box(ax, MAIN, 16, "the next block")
    ax.set_axis_off()
    yield "transformer", ax
