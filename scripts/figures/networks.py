"""Networks drawn as units and connections, with some units dropped."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product

import numpy as np
from matplotlib.axes import Axes

import dropout_ref as dr
from dropout_ref.plotting import BLUE, GREY, INK, ORANGE, PAPER, panel


def network(
    ax: Axes,
    kept: Sequence[np.ndarray],
    origin: tuple[float, float] = (0, 0),
    spacing: tuple[float, float] = (1, 1),
    size: float = 13,
) -> None:
    """Draw layers from left to right. `kept` has booleans for each layer's units."""
    layers = [
        [
            (origin[0] + spacing[0] * depth, origin[1] + spacing[1] * ((len(on) - 1) / 2 - i), keep)
            for i, keep in enumerate(on)
        ]
        for depth, on in enumerate(kept)
    ]
    for left, right in pairwise(layers):
        for (x0, y0, on0), (x1, y1, on1) in product(left, right):
            if on0 and on1:
                ax.plot([x0, x1], [y0, y1], color=GREY, linewidth=0.7, zorder=1)
    for depth, layer in enumerate(layers):
        color = BLUE if 0 < depth < len(layers) - 1 else INK
        for x, y, keep in layer:
            ax.plot(x, y, "o", ms=size, mfc=color if keep else PAPER, mec=color if keep else ORANGE)
            if not keep:
                ax.plot(x, y, "x", ms=size * 0.5, color=ORANGE)
    ax.set_axis_off()


def draw() -> Iterator[tuple[str, Axes]]:
    net, rng = dr.MLP([4, 6, 6, 2], drop_rate=0.5), np.random.default_rng(1)
    whole = [np.ones(size, bool) for size in net.sizes]
    titles = {"step-1": "Training, one example", "step-2": "Training, the next", "whole": "Testing"}
    for name, title in titles.items():
        masks = [None] * 3 if name == "whole" else net.draw_masks((), rng)
        kept = [on if m is None else m for on, m in zip(whole, [*masks, None], strict=True)]
        ax = panel(size=(2.35, 2.3), xlim=(-0.3, 3.3), ylim=(-3, 3))
        ax.set_title(title, loc="center")
        network(ax, kept)
        yield f"network-{name}", ax

    # Every sub-network of a layer of three units, with its probability.
    for half, masks_shown in enumerate(
        np.split(np.array(list(product([1, 0], repeat=3)), bool), 2)
    ):
        ax = panel(size=(3.7, 1.5), xlim=(-0.5, 12.3), ylim=(-2.3, 1.5))
        for place, mask in enumerate(masks_shown):
            ends = np.ones(2, bool), np.ones(1, bool)
            network(ax, [ends[0], mask, ends[1]], origin=(3.25 * place, 0), size=9)
            powers = {"p": (~mask).sum(), "q": mask.sum()}
            label = "".join(s if n == 1 else f"{s}^{n}" for s, n in powers.items() if n)
            ax.text(3.25 * place + 1, -2.1, f"${label}$", ha="center", fontsize=11)
        yield f"subnetworks-{half + 1}", ax
