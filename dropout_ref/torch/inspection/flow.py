"""A trace that also follows where the outputs of dropout go. Only an audit needs this."""

from collections import defaultdict
from typing import Any, Self

import torch
from torch import Tensor
from torch.utils.weak import WeakTensorKeyDictionary

from dropout_ref.torch.inspection.state import Example, map_tensors, tensors
from dropout_ref.torch.inspection.tracing import HAND_WRITTEN, Event, Tracer

_NORMALISE = {"batch_norm", "layer_norm", "group_norm", "instance_norm", "rms_norm"}
_REARRANGE = {"view", "reshape", "flatten", "transpose", "permute", "contiguous", "to", "float"}


class Flow(Tracer):
    """Its attributes are the evidence, filled in by `run`."""

    watches_stock_modules = True

    def __init__(self, example: Example) -> None:
        super().__init__(example)
        self.glimpses: list[tuple[str, Tensor]] = []
        """A sample of each module's output, in the order that the modules returned."""
        self.consumers: dict[Event, set[str]] = {}
        """The functions that took each dropout's output."""
        self.lowest: dict[Event, float] = {}
        """The lowest value in its input."""
        self.before_batch_norm: set[Event] = set()
        self.constants: defaultdict[str, set[float]] = defaultdict(set)
        """The numbers that each module multiplied tensors by."""
        self.unbatched_ranks: set[int] = set()
        """The ranks at which a convolution ran without a batch axis."""
        self._source, self._upstream = WeakTensorKeyDictionary(), WeakTensorKeyDictionary()

    def run(self) -> Self:
        super().run()
        map_tensors(lambda tensor: self._consume(tensor, "return"), self.trace.output)
        return self

    def returned(self, path: str, tensor: Tensor) -> None:
        if tensor.layout == torch.strided and not tensor.is_nested:
            self.glimpses.append((path, tensor.flatten()[:: tensor.numel() // 1009 + 1].clone()))

    def called(self, name: str, args: Any, kwargs: Any, output: Any, event: Event | None) -> None:
        inputs, results = tensors((args, kwargs)), tensors(output)
        if results or name in ("setitem", "item", "numpy", "tolist"):
            for tensor in inputs:
                self._consume(tensor, name)
        upstream = frozenset().union(*(self._upstream.get(tensor, ()) for tensor in inputs))
        if name == "batch_norm" and args[1] is not None:  # it has running statistics
            self.before_batch_norm |= upstream
        elif name in ("conv1d", "conv2d", "conv3d") and inputs[0].ndim == int(name[4]) + 1:
            self.unbatched_ranks.add(inputs[0].ndim)
        elif name in ("mul", "div") and len(args) == 2 and type(args[1]) is float and args[1]:
            self.constants[self.frames[-1][0]].add(args[1] if name == "mul" else 1 / args[1])
        elif name in _REARRANGE and results and args[0] in self._source:
            self._source[output] = self._source[args[0]]
        if event and event.active:
            upstream |= {event}
            elementwise = event.kind not in (HAND_WRITTEN, "attention", "recurrent", "connect")
            if elementwise and output.numel() and output.layout == torch.strided:
                self.lowest[event] = float(inputs[0].min())
                # Working in place is a use in itself.
                self.consumers[event] = {"in place"} if output is inputs[0] else set()
                self._source[output] = event
        for tensor in results:
            self._upstream[tensor] = frozenset() if name in _NORMALISE else upstream

    def _consume(self, tensor: Tensor, name: str) -> Tensor:
        if event := self._source.get(tensor):
            self.consumers[event].add(name)
        return tensor
