"""The forward and backward pass on five numbers, as the library computes them."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

import dropout_ref as dr
from dropout_ref.core import gain
from dropout_ref.plotting import BLUE, GREY, INK, ORANGE, panel

X = np.array([2.0, -1.0, 4.0, 0.5, 3.0])
UPSTREAM = np.array([0.4, 0.4, -0.8, 2.0, 1.2])
MASK = np.array([True, False, True, False, True])
RATE = 0.2


def table(title: str, rows: dict[str, np.ndarray]) -> Axes:
    ax = panel(size=(3.7, 1.9), title=title, xlim=(-2.3, 4.55), ylim=(3.55, -0.55))
    for row, (label, values) in enumerate(rows.items()):
        ax.text(-0.65, row, label, ha="right", va="center")
        for column, (value, kept) in enumerate(zip(values, MASK, strict=True)):
            color = GREY if row in (0, 2) else BLUE if kept else ORANGE
            corner = column - 0.45, row - 0.42
            ax.add_patch(Rectangle(corner, 0.9, 0.84, color=color, alpha=0.22, linewidth=0))
            text = f"{value:g}".replace("-", "−")
            ax.text(column, row, text, ha="center", va="center", color=INK)
    ax.set_axis_off()
    return ax


def draw() -> Iterator[tuple[str, Axes]]:
    factor = gain(RATE, training=True)
    middle = {"× mask $m$": MASK.astype(int), "× gain $1/q$": np.full(len(X), factor)}
    output, gradient = dr.forward(X, MASK, factor), dr.backward(UPSTREAM, MASK, factor)
    yield "pass-forward", table("Forward", {"input $x$": X, **middle, "= output $y$": output})
    rows = {r"$\partial L/\partial y$": UPSTREAM, **middle, r"= $\partial L/\partial x$": gradient}
    yield "pass-backward", table("Backward", rows)
