"""What the playground shows until it starts: its default race, after 1,000 steps."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from dropout_ref.plotting import GREEN, PAPER, PURPLE, panel
from scripts.browser.playground import REACH, SIDE, Race, Settings


def draw() -> Iterator[tuple[str, Axes]]:
    race = Race(Settings())
    race.advance(1000)
    x, y = race.train
    for name, side in zip(["plain", "dropout"], race.view("scaling")["sides"], strict=True):
        ax = panel(size=(3.4, 3.4), xlim=(-REACH, REACH), ylim=(-REACH, REACH))
        chance = side["surface"].reshape(SIDE, SIDE, 1)
        shade = np.dstack(
            [np.where(chance > 0.5, to_rgb(GREEN), to_rgb(PURPLE)), abs(chance - 0.5)]
        )
        ax.imshow(shade, extent=(-REACH, REACH, -REACH, REACH), interpolation="bilinear")
        for label, (marker, color) in enumerate([("s", PURPLE), ("o", GREEN)]):
            ax.plot(*x[y == label].T, marker, color=color, markersize=5.5, mec=PAPER, mew=0.6)
        ax.set_axis_off()
        yield f"playground-{name}", ax
