"""Recognise calls to the functions that apply dropout: torch's and ours."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from dropout_ref import observer

Overrides: TypeAlias = dict[tuple[str, float | None], bool]
"""By (kind, rate): whether to make such calls in training mode, whatever they ask for."""


class _Form(NamedTuple):
    """A function's kind, and the position and keyword of its rate and its training flag."""

    kind: str
    rate: tuple[int, str]
    flag: tuple[int, str] | None
    default_flag: bool = True


def _functional(kind: str, default_flag: bool = True) -> _Form:
    return _Form(kind, (1, "p"), (2, "training"), default_flag)


_ATTENTION_RATE = 4, "dropout_p"  # fused attention has no flag, only this
_FORMS: dict[Any, _Form] = {
    functional.dropout: _functional("element"),
    functional.dropout1d: _functional("channel"),
    functional.dropout2d: _functional("channel"),
    functional.dropout3d: _functional("channel"),
    functional.alpha_dropout: _functional("alpha", default_flag=False),
    functional.feature_alpha_dropout: _functional("alpha", default_flag=False),
    functional.scaled_dot_product_attention: _Form("attention", _ATTENTION_RATE, None),
    functional.multi_head_attention_forward: _Form(
        "attention", (10, "dropout_p"), (13, "training")
    ),
    **{
        getattr(torch, name + ending): _Form(kind, (1, "p"), (2, "train"))
        for name, kind in [
            ("dropout", "element"),
            ("feature_dropout", "channel"),
            ("alpha_dropout", "alpha"),
            ("feature_alpha_dropout", "alpha"),
        ]
        for ending in ("", "_")
    },
}
_RECURRENT = (torch.lstm, torch.gru, torch.rnn_tanh, torch.rnn_relu)


@dataclass
class Request:
    """What a call asks for, read from its arguments."""

    kind: str
    rate: float
    training: bool
    input: Any
    flag: tuple[int, str] | None
    has_room: bool = True
    """False for a recurrent network with one layer, as its dropout goes between layers."""


def read_torch_call(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Request | None:
    """The request in a call to one of torch's dropout functions, or None for any other."""

    def argument(place: tuple[int, str], default: Any) -> Any:
        return args[place[0]] if place[0] < len(args) else kwargs.get(place[1], default)

    if function in _RECURRENT:
        at = 5 if isinstance(args[3], bool) else 6  # a packed sequence has one argument more
        return Request("recurrent", args[at], args[at + 1], args[0], (at + 1, ""), args[at - 1] > 1)
    if (form := _FORMS.get(function)) is None:
        return None
    rate = float(argument(form.rate, 0.0 if form.kind == "attention" else 0.5))
    training = form.flag is None or bool(argument(form.flag, form.default_flag))
    x = argument((0, "query" if form.kind == "attention" else "input"), None)
    return Request(form.kind, rate, training, x, form.flag)


def read_our_call(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Request:
    """The request in a call to `dropout` or to a variant."""
    given = inspect.signature(function).bind(*args, **kwargs).arguments
    variant = given.get("self")
    kind = type(variant).__name__.lower() if variant else "element"
    rate = variant.drop_rate if variant else given["drop_rate"]
    return Request(kind, rate, given["training"], given["x"], (len(args), "training"))


class Interceptor(TorchFunctionMode):
    """Sees every torch call and every call of ours, and can switch their dropout on or off."""

    def __init__(self, overrides: Overrides | None = None) -> None:
        super().__init__()
        self.overrides = overrides or {}
        self.inside_ours = False

    def __enter__(self) -> "Interceptor":
        self._outer_observer, observer.current.observer = observer.current.observer, self._ours
        return super().__enter__()

    def __exit__(self, *error: Any) -> None:
        observer.current.observer = self._outer_observer
        super().__exit__(*error)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self._call(func, args, kwargs or {}, read_torch_call(func, args, kwargs or {}))

    def _ours(self, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        if self.inside_ours:
            return function(*args, **kwargs)
        self.inside_ours = True
        try:
            return self._call(function, args, kwargs, read_our_call(function, args, kwargs))
        finally:
            self.inside_ours = False

    def _call(self, function: Any, args: Any, kwargs: Any, request: Request | None) -> Any:
        if request and (on := self.overrides.get((request.kind, request.rate))) is not None:
            request.training, (position, keyword) = on, request.flag or _ATTENTION_RATE
            value = on if request.flag else on * request.rate
            if position < len(args):
                args = (*args[:position], value, *args[position + 1 :])
            else:
                kwargs = {**kwargs, keyword: value}
        return self.handle(function, args, kwargs, request)

    def handle(
        self, function: Callable[..., Any], args: Any, kwargs: Any, request: Request | None
    ) -> Any:
        """Make the call. `request` is None unless it is one to a dropout function."""
        return function(*args, **kwargs)
