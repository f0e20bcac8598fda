"""Figures that a reader of the site can move. Every frame is computed here, and drawn there."""

import json
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

Part = dict[str, Any]


def figure(
    frame: Callable[..., tuple[str, list[Part]]],
    controls: Mapping[str, Sequence[Any]],
    start: Sequence[Any],
    *,
    replaces: bool = False,
) -> str:
    """JSON with the sentence and the panels that `frame` returns for every setting.

    Args:
        frame: Takes one value for each control.
        controls: The label and the values of each. `[False, True]` makes a switch, a `range` makes
            a button that steps through it, and anything else makes a slider.
        start: The value that each control has at first.
        replaces: Whether it takes the place of the still figure, or goes below it.
    """
    described = [
        {
            "label": label,
            "options": [
                f"{value:,.3g}" if isinstance(value, float) else f"{value:,}" for value in values
            ],
            "kind": "button"
            if isinstance(values, range)
            else "switch"
            if values[0] is False
            else "slider",
            "start": list(values).index(first),
        }
        for (label, values), first in zip(controls.items(), start, strict=True)
    ]
    frames = [frame(*setting) for setting in product(*controls.values())]
    return to_json({"controls": described, "frames": frames, "replaces": replaces})


def chart(
    x: tuple[str, float, float], y: tuple[str, float, float], *layers: Part, ticks: Any = None
) -> Part:
    """A panel with two axes, each a label and its limits. `ticks` pairs places on x with text."""
    return {"kind": "chart", "x": x, "y": y, "layers": layers, "ticks": ticks}


def layer(style: str, x: Any, y: Any, color: str, label: str = "", margin: Any = None) -> Part:
    """A `"line"`, `"dashes"` or `"dots"` in a colour of `plotting`. `margin` adds a band."""
    return {"style": style, "x": x, "y": y, "color": color, "label": label, "margin": margin}


def network(kept: Sequence[Any]) -> Part:
    """A panel that draws layers from left to right, given booleans for the units of each."""
    return {"kind": "network", "kept": kept}


def to_json(value: Any) -> str:
    """Compact JSON, with arrays as lists of four significant digits."""

    def plain(array: Any) -> Any:
        if np.asarray(array).dtype.kind != "f":
            return np.asarray(array).tolist()
        return np.char.mod("%.4g", np.nan_to_num(array)).astype(float).tolist()

    return json.dumps(value, default=plain, separators=(",", ":"), allow_nan=False)
