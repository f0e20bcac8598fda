import csv
import json

import matplotlib.pyplot as plt
import numpy as np
import pytest

from dropout_ref import movable, notebook, plotting


@pytest.fixture
def ax():
    yield plotting.panel(xlabel="x, in cm", ylabel="y")
    plt.close("all")


def exported(ax):
    return list(csv.reader(notebook.formats(ax.figure)["text/csv"].splitlines()))


def test_a_figures_csv_has_every_seed_and_no_rules(ax):
    plotting.band(ax, [1, 2], np.array([[10, 12], [20, 26.5]]), label="a")
    ax.axhline(0)
    ax.plot([3], [4])
    ax.bar([5], [6], label="b")
    assert exported(ax) == [
        ["series", "seed", "x, in cm", "y"],
        ["a", "0", "1", "10"],
        ["a", "1", "1", "12"],
        ["a", "0", "2", "20"],
        ["a", "1", "2", "26.5"],
        ["series 2", "", "3", "4"],
        ["b", "", "5", "6"],
    ]


def test_dots_are_exported_by_label(ax):
    plotting.dots(ax, ["a"], [[1.5, 2.5]])
    assert exported(ax)[1:] == [["a", "0", "1.5", ""], ["a", "1", "2.5", ""]]


def test_frames_come_with_the_last_control_varying_fastest():
    def frame(rate, on):
        return f"{rate} {on}", [movable.network([np.array([on])])]

    figure = json.loads(
        movable.figure(frame, {"A": [0.1, 1000], "B": [False, True]}, [1000, False])
    )
    assert [text for text, _ in figure["frames"]] == [
        "0.1 False",
        "0.1 True",
        "1000 False",
        "1000 True",
    ]
    assert figure["frames"][1][1] == [{"kind": "network", "kept": [[True]]}]
    assert figure["controls"][0] == {
        "label": "A",
        "options": ["0.1", "1,000"],
        "kind": "slider",
        "start": 1,
    }
    assert figure["controls"][1]["kind"] == "switch"
