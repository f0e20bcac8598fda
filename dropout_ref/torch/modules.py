"""Dropout as a torch layer."""

from collections.abc import Iterable

import torch
from torch import nn

from dropout_ref import checks, core


class Dropout(nn.Dropout):
    """[`dropout`][dropout_ref.dropout] as a layer that follows `train()` and `eval()`.

    It is an `nn.Dropout`, and keeps its rate in the attribute `p` as that does. Unlike it, it
    turns a dropped infinity or NaN into 0 and never overwrites its input.

    Args:
        drop_rate: The chance to drop an element; 0.5 if not given.
        inplace: Accepted so that calls written for `nn.Dropout` work. It has no effect.
        scaling: `"inverted"` or `"classic"`.
        shared_axes: Axes along which one decision is shared.
        p: torch's name for `drop_rate`.

    Examples:
        >>> layer, x = Dropout(0.2), torch.ones(1000)
        >>> layer(x).unique()
        tensor([0.0000, 1.2500])
        >>> layer.eval()(x).unique()
        tensor([1.])
    """

    def __init__(
        self,
        drop_rate: float | None = None,
        inplace: bool = False,
        *,
        scaling: core.Scaling = "inverted",
        shared_axes: int | Iterable[int] = (),
        p: float | None = None,
    ) -> None:
        if drop_rate is None:
            drop_rate = 0.5 if p is None else p
        elif p is not None:
            raise TypeError(f"Got drop_rate={drop_rate!r} and p={p!r}. Pass only one of them.")
        super().__init__(checks.probability("drop_rate", drop_rate), inplace)
        checks.one_of("scaling", scaling, core.SCALINGS)
        self.scaling = scaling
        self.shared_axes = (
            tuple(shared_axes) if isinstance(shared_axes, Iterable) else (shared_axes,)
        )

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return core.dropout(
            input,
            self.p,
            training=self.training,
            scaling=self.scaling,
            shared_axes=self.shared_axes,
        )

    def extra_repr(self) -> str:
        return f"drop_rate={self.p}, scaling={self.scaling!r}, shared_axes={self.shared_axes}"
