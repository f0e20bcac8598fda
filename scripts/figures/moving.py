"""The versions of the network diagrams that a reader can move."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

import dropout_ref as dr
from dropout_ref import datasets, movable
from dropout_ref.core import gain


def masks_at_any_rate() -> str:
    ends = np.ones(4, bool), np.ones(2, bool)

    def frame(p: float, example: int, testing: bool) -> tuple[str, list[movable.Part]]:
        # An example keeps its random numbers, so that raising the rate only drops more units.
        rng, ones = np.random.default_rng(example), np.ones((2, 8))
        y = dr.dropout(ones, p, training=not testing, rng=rng)
        text = (
            f"Example {example + 1} keeps {np.count_nonzero(y)} of 16 hidden units, where "
            f"{16 * (1 - p):.1f} are expected. Each survivor is multiplied by "
            f"{gain(p, training=True):.2f}."
        )
        whole = "In testing, every unit is present and nothing is scaled, whatever the rate."
        return whole if testing else text, [movable.network([ends[0], *(y > 0), ends[1]])]

    controls: dict[str, Sequence[Any]] = {
        "Drop rate": [tenths / 10 for tenths in range(10)],
        "Next example": range(12),
        "Testing": [False, True],
    }
    return movable.figure(frame, controls, [0.3, 0, False], replaces=True)


def every_subnetwork() -> str:
    x, y = datasets.wave(200, noise=0.1)
    net = dr.MLP([1, 4, 1], drop_rate=0.25, task="regression", activation="tanh")
    dr.fit(net, x, y, dr.Adam(0.05), steps=1000)
    places = np.linspace(-1, 1, 41)
    members = next(dr.subnetworks(net, places[:, None]))
    curves = [movable.layer("line", places, each[:, 0], "faint") for each in members.outputs]
    mean = dr.exact_average(net, places[:, None]).arithmetic[:, 0]

    def frame(*kept: bool) -> tuple[str, list[movable.Part]]:
        own = net.predict(places[:, None], [None, np.array(kept)])[:, 0]
        chance = np.where(kept, 0.75, 0.25).prod()
        chart = movable.chart(
            ("Input", -1, 1),
            ("Output", -1.2, 1.2),
            *curves,
            movable.layer("dashes", places, mean, "ink", "average of all 16"),
            movable.layer("line", places, own, "blue", "this sub-network"),
        )
        text = (
            "These four hidden units were trained on a wave at rate 0.25. "
            f"This sub-network keeps {sum(kept)}, and is drawn with probability {chance:.3f}."
        )
        return text, [movable.network([[True], kept, [True]]), chart]

    controls = {f"Unit {i + 1}": [False, True] for i in range(4)}
    return movable.figure(frame, controls, [True, False, True, True])


def draw() -> Iterator[tuple[str, str]]:
    yield "network-step-1", masks_at_any_rate()
    yield "subnetworks-1", every_subnetwork()
