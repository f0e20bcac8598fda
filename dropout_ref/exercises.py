"""Checks for the coding exercises. Each names the mistake that it sees, or prints "Right"."""

from collections.abc import Callable
from typing import Any

import numpy as np

# Not 0.5, at which the chances to keep and to drop cannot be told apart.
_RATES = (0.2, 0.7)


class NotYet(AssertionError):
    """An answer is wrong. The message says how."""


def require(condition: Any, message: str) -> None:
    """Raise `NotYet` with the message, unless the condition holds."""
    if not condition:
        raise NotYet(message)


def _result(function: Callable[..., Any], x: np.ndarray, *arguments: Any, shape: Any = None) -> Any:
    given, shape = x.copy(), x.shape if shape is None else shape
    result = function(given, *arguments)
    require(result is not None and result is not ..., "It returns nothing yet.")
    require(np.array_equal(given, x), "It changes its input. Return a new array.")
    require(np.shape(result) == shape, f"The result has shape {np.shape(result)}, not {shape}.")
    return np.asarray(result)


def _values(*shape: int, seed: int = 0) -> np.ndarray:
    rng = np.random.default_rng(seed)
    return rng.uniform(1, 2, shape) * rng.choice([-1, 1], shape)


def _factor(y: np.ndarray, x: np.ndarray, right: str, p: float, where: str) -> None:
    factors = {"1": 1, "q": 1 - p, "1/q": 1 / (1 - p), "p": p, "1/p": 1 / p}
    seen = [name for name, factor in factors.items() if np.allclose(y, factor * x)]
    does = "not scaled" if seen == ["1"] else f"multiplied by {(seen or ['something else'])[0]}"
    should = "left as they are" if right == "1" else f"multiplied by {right}"
    require(right in seen, f"{where} are {does}. They should be {should}, where q = 1 - p.")


def _training(drop: Callable[[np.ndarray], Any], p: float, gain: str, locked: bool = False) -> None:
    x = _values(500, 6, 20) if locked else _values(500, 20)
    y = _result(drop, x)
    kept = y != 0
    fraction = 1 - kept.mean()
    said = f"At p = {p} it drops {fraction:.0%}."
    require(abs(fraction - (1 - p)) > 0.08, f"{said} It takes p for the chance to keep.")
    require((kept != kept[:1]).any() or kept.all(), "Every example has the same mask.")
    require((kept != kept[..., :1]).any() or kept.all(), "An example's units share one toss.")
    require(abs(fraction - p) < 0.03, said)
    require(not locked or (kept == kept[:, :1]).all(), "The mask changes between time steps.")
    _factor(y[kept], x[kept], gain, p, "In training, the survivors")
    require(((_result(drop, x) != 0) != kept).any(), "It draws the same mask on every call.")


def check_dropout(
    dropout: Callable[..., Any], *, classic: bool = False, locked: bool = False
) -> None:
    """Check `dropout(x, p, training, rng)`. A locked one gets (example, time, unit) arrays.

    Examples:
        >>> check_dropout(lambda x, p, training, rng: x * (rng.random(x.shape) < p) / p)
        Traceback (most recent call last):
        dropout_ref.exercises.NotYet: At p = 0.2 it drops 80%. It takes p for the chance to keep.
    """
    rng = np.random.default_rng(1)
    for p in _RATES:
        _training(lambda x: dropout(x, p, True, rng), p, "1" if classic else "1/q", locked)  # noqa: B023
        x = _values(50, 6, 20) if locked else _values(50, 20)
        y = _result(dropout, x, p, False, rng)
        require(y.all(), "It drops units in testing too.")
        _factor(y, x, "q" if classic else "1", p, "In testing, the values")
    print("Right.")


def check_layer(layer_class: Callable[..., Any]) -> None:
    """Check a class made as `Layer(p, rng)`, with `forward(x)` and `backward(gradient)`."""
    for p in _RATES:
        layer = layer_class(p, np.random.default_rng(1))
        _training(layer.forward, p, "1/q")
        kept, gradient = layer.forward(_values(500, 20)) != 0, _values(500, 20, seed=2)
        back = _result(layer.backward, gradient)
        require(not back.all(), "The backward pass lets gradients through to dropped units.")
        require(((back != 0) == kept).all(), "The backward pass must reuse the forward mask.")
        _factor(back[kept], gradient[kept], "1/q", p, "In the backward pass, the gradients")
    print("Right.")


def check_penalty(penalty: Callable[..., Any]) -> None:
    """Check `penalty(X, w, p)`: what input dropout adds to a linear model's mean squared error."""
    x, w = _values(7, 4), _values(4, seed=2)
    size = (x**2).mean(axis=0) @ w**2
    for p in _RATES:
        found, q = _result(penalty, x, w, p, shape=()), 1 - p
        for wrong, message in [
            (q / p * size, "It takes p for the chance to keep."),
            (p * q * size, "That is the variance of the mask. The noise is the mask divided by q."),
            (p / q * size * len(x), "It sums over the examples. Take their mean."),
            (p / q * w @ w, "Each weight must be charged by its feature's mean square."),
        ]:
            require(not np.isclose(found, wrong), message)
        require(np.isclose(found, p / q * size), f"Got {found:.4g}, not {p / q * size:.4g}.")
    print("Right.")


def check_max_norm(limit: Callable[..., Any]) -> None:
    """Check `limit(weights, c)`, where each column of `weights` enters one unit."""
    directions = _values(6, 4) / np.linalg.norm(_values(6, 4), axis=0)
    for c in (2.0, 0.5):
        weights = directions * c * [0.5, 0.9, 1.1, 8]
        found = _result(limit, weights, c)
        by_row = np.allclose(np.linalg.norm(found, axis=1), c)
        require(
            not np.allclose(found, weights.clip(-c, c)), "It caps each weight, not each length."
        )
        require(not by_row, "It limits the rows. A unit's incoming weights are a column.")
        require(np.allclose(found[:, :2], weights[:, :2]), "It moves units that were short enough.")
        right = c * directions[:, 2:]
        require(np.allclose(found[:, 2:], right), "Long vectors should shrink to length c exactly.")
    print("Right.")
