"""Lets `audit` and `mc_predict` see each of our dropout calls whole, as they see torch's."""

import functools
import threading
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class _Current(threading.local):
    observer: Callable[..., Any] | None = None


current = _Current()


def observable(function: Callable[P, T]) -> Callable[P, T]:
    """Hand calls to this thread's observer, if it has one, as (function, args, kwargs)."""

    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        if current.observer is None:
            return function(*args, **kwargs)
        return current.observer(function, args, kwargs)

    return wrapper
