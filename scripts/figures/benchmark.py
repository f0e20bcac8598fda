"""Time per element against size, from the recorded benchmark."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from dropout_ref.plotting import BLUE, GREY, ORANGE, panel

RECORD = Path(__file__).parents[2] / "docs/results/benchmark.csv"
PANELS = {"torch": ("torch, both passes", "nn.Dropout"), "numpy": ("NumPy, forward", "one line")}


def draw() -> Iterator[tuple[str, Axes]]:
    with open(RECORD, encoding="utf-8", newline="") as file:
        plain = [row for row in csv.DictReader(file) if re.fullmatch(r"2\^\d+", row["case"])]
    for group, (title, peer) in PANELS.items():
        rows = [row for row in plain if row["group"] == group]
        sizes = np.array([2 ** int(row["case"][2:]) for row in rows])
        ax = panel(title=title, xlabel="Elements", ylabel="Nanoseconds per element", yscale="log")
        ax.set_xscale("log", base=2)
        lines = (
            ("peer", peer, ORANGE, "s-"),
            ("ours", "ours", BLUE, "o-"),
            ("floor", "copy", GREY, ":"),
        )
        for column, label, color, style in lines:
            cost = np.array([float(row[column]) for row in rows]) / sizes * 1e9
            ax.plot(sizes, cost, style, color=color, label=label)
        ax.set_ylim(0.02, 100)
        ax.legend(ncols=3, loc="upper right", columnspacing=0.8, handlelength=1.4)
        yield f"benchmark-{group}", ax
