"""Run a model once, and record each place that draws random numbers or asks for dropout."""

from collections import Counter
from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.utils.weak import WeakTensorKeyDictionary

from dropout_ref.torch.inspection.calls import Interceptor, Request
from dropout_ref.torch.inspection.state import Example, tensors, unfused_attention

Key: TypeAlias = tuple[str, str, int]

HAND_WRITTEN, OTHER = "hand-written", "other randomness"
# Attention masks use -inf, the dtype's lowest value, or a constant from here down.
_MASKED_SCORE = -1e4
_APPLY_NOISE = {"mul", "multiply", "where", "masked_fill"}
_SHAPE_NOISE = {"gt", "ge", "lt", "le", "to", "type_as", "expand_as", "view_as", "reshape_as"}
_NORMALISE = {"batch_norm", "layer_norm", "group_norm", "instance_norm", "rms_norm"}


@dataclass(eq=False)
class Event:
    """One call to a dropout function, or one other random draw."""

    path: str
    function: str
    kind: str
    rate: float | None = None
    active: bool = True
    has_room: bool = True
    shape: tuple[int, ...] = ()
    """The shape of its input."""
    draws: int = 0
    """In proportion to the number of random decisions."""
    lowest: float = 0.0
    """The lowest value in its input."""
    scale: float = 1.0
    """The product of the constants that its output is at once multiplied by."""
    consumers: set[str] | None = None
    """The functions that take its output, where that is tracked."""
    feeds_batch_norm: bool = False

    @property
    def drops_masked_scores(self) -> bool:
        """Whether it was applied to attention scores that had already been masked."""
        into_softmax = "softmax" in (self.consumers or ())
        return self.lowest == -torch.inf or (self.lowest <= _MASKED_SCORE and into_softmax)


@dataclass
class Trace:
    """What one forward pass did."""

    events: dict[Key, Event] = field(default_factory=dict)
    """By module path, kind, and how many of that kind came before in that call of the module."""
    glimpses: list[tuple[str, Tensor]] = field(default_factory=list)
    """A sample of each module's output, in the order that the modules returned."""
    unbatched_ranks: set[int] = field(default_factory=set)
    """The ranks at which a convolution ran without a batch axis."""
    updates_statistics: set[str] = field(default_factory=set)
    largest: int = 1
    """The most elements in any tensor that a module returned."""
    output: Any = None

    def dropout(self) -> dict[Key, Event]:
        """The events in which dropout acted."""
        return {key: e for key, e in self.events.items() if e.active and e.kind != OTHER}


def trace(example: Example, forced: Collection[tuple[str, float]] = ()) -> Trace:
    """Run the example in its present modes, leaving the random stream where it was."""
    tracer = _Tracer(example, forced)
    with ExitStack() as stack:
        for path, module in example.modules.items():
            # First and last, so that the module's own hooks count as part of it.
            entering = partial(tracer.enter, path)
            stack.enter_context(module.register_forward_pre_hook(entering, prepend=True))
            stack.enter_context(module.register_forward_hook(tracer.leave))
        for context in (example.own_random_numbers(), unfused_attention(), tracer):
            stack.enter_context(context)
        tracer.trace.output = example.run()
    tracer.consume(tensors(tracer.trace.output), "return")
    return tracer.finish()


class _Tracer(Interceptor):
    def __init__(self, example: Example, forced: Collection[tuple[str, float]]) -> None:
        super().__init__(forced)
        self.example, self.trace = example, Trace()
        self.frames: list[tuple[str, list[Event]]] = [("", [])]
        self.finished: list[list[Event]] = []
        self.order: dict[Event, int] = {}
        self.draws = 0
        # Which event each tensor is the raw noise of, is the output of, or is downstream of.
        self.noise, self.outputs, self.downstream = (WeakTensorKeyDictionary() for _ in range(3))

    def enter(self, path: str, *_: Any) -> None:
        self.frames.append((path, []))

    def leave(self, module: Any, args: Any, output: Any) -> None:
        path, events = self.frames.pop()
        self.finished.append(events)
        with torch._C.DisableTorchFunction():
            for tensor in tensors(output):
                if tensor.layout == torch.strided and not tensor.is_nested:
                    flat = tensor.flatten()
                    self.trace.largest = max(self.trace.largest, len(flat))
                    self.trace.glimpses.append((path, flat[:: len(flat) // 1009 + 1].clone()))

    def finish(self) -> Trace:
        # A hand-written mask's kind is known only once it has been used, so keys are made last.
        keys = {}
        for events in self.finished:
            seen: Counter[str] = Counter()
            for event in events:
                keys[event] = event.path, event.kind, seen[event.kind]
                seen[event.kind] += 1
        for event in sorted(keys, key=self.order.__getitem__):
            first = self.trace.events.setdefault(keys[event], event)
            if first is not event:  # a module that is called more than once
                first.active |= event.active
                first.feeds_batch_norm |= event.feeds_batch_norm
                if event.drops_masked_scores:
                    first.lowest, first.consumers = event.lowest, event.consumers
        return self.trace

    def handle(
        self, function: Callable[..., Any], args: Any, kwargs: Any, request: Request | None
    ) -> Any:
        name = getattr(function, "__name__", "").strip("_")
        if name == "get" or (self.inside_ours and not request):  # "get" reads an attribute
            output = function(*args, **kwargs)
            if name in ("rand", "randn"):
                self.draws += output.numel()
            elif name == "get" and isinstance(output, Tensor):
                self._follow(name, args, kwargs, output)
            return output
        if request:
            return self._dropout(name, partial(function, *args, **kwargs), request, (args, kwargs))
        before = self.example.random_state()
        output = function(*args, **kwargs)
        if self.example.random_state() != before or kwargs.get("generator") is not None:
            event = self._record(name, OTHER)
            for tensor in tensors(output):
                self.noise[tensor], event.draws = event, tensor.numel()
        else:
            self._follow_noise(name, tensors((args, kwargs)), output)
        self._follow(name, args, kwargs, output)
        return output

    def _record(self, function: str, kind: str, **details: Any) -> Event:
        path, events = self.frames[-1]
        events.append(Event(path, function, kind, **details))
        self.order[events[-1]] = len(self.order)
        return events[-1]

    def _dropout(self, name: str, call: Callable[[], Any], request: Request, arguments: Any) -> Any:
        x = request.input
        if not isinstance(x, Tensor):  # our function, on a NumPy array
            return call()
        active = bool(request.training and request.rate > 0 and request.has_room)
        event = self._record(name, request.kind, rate=request.rate, active=active)
        event.has_room, event.shape, self.draws = request.has_room, tuple(x.shape), 0
        fused = request.kind in ("attention", "recurrent", "connect")
        if not fused and x.numel() and x.is_floating_point():
            event.lowest, event.consumers = float(x.min()), set()
        output = call()
        event.draws = self.draws if self.inside_ours else x.numel()
        if output is x:
            if active:
                event.consumers = None  # it worked in place, so the result need not be used
            output = x.view_as(x)  # tells uses of the output from other uses of the input
        self._follow(name, arguments[0], arguments[1], output)
        for tensor in tensors(output):
            self.outputs[tensor] = event
            if active:
                self.downstream[tensor] = self.downstream.get(tensor, frozenset()) | {event}
        return output

    def consume(self, inputs: list[Tensor], name: str) -> None:
        for tensor in inputs:
            if (event := self.outputs.get(tensor)) and event.consumers is not None:
                event.consumers.add(name)

    def _follow(self, name: str, args: Any, kwargs: Any, output: Any) -> None:
        """Track where the outputs of dropout go."""
        inputs, results = tensors((args, kwargs)), tensors(output)
        if results or name in ("setitem", "item", "numpy", "tolist"):
            self.consume(inputs, name)
        if not (inputs and results):
            return
        upstream = frozenset().union(*(self.downstream.get(t, ()) for t in inputs))
        if name == "batch_norm" and args[1] is not None:  # it has running statistics
            for event in upstream:
                event.feeds_batch_norm = True
            if kwargs.get("training"):
                self.trace.updates_statistics.add(self.frames[-1][0])
        for tensor in results:
            self.downstream[tensor] = frozenset() if name in _NORMALISE else upstream
        if name in ("conv1d", "conv2d", "conv3d") and inputs[0].ndim == int(name[4]) + 1:
            self.trace.unbatched_ranks.add(inputs[0].ndim)
        by_constant = len(args) == 2 and isinstance(args[1], int | float) and args[1] != 0
        if name in ("mul", "div") and by_constant and (event := self.outputs.get(args[0])):
            event.scale *= args[1] if name == "mul" else 1 / args[1]
            self.outputs[output] = event

    def _follow_noise(self, name: str, inputs: list[Tensor], output: Any) -> None:
        """Track raw random numbers until they meet the data, which shows what they are for."""
        noisy = [tensor for tensor in inputs if tensor in self.noise]
        if not noisy or not isinstance(output, Tensor):
            return
        event = self.noise[noisy[0]]
        data = [tensor for tensor in inputs if tensor not in self.noise and tensor.numel() > 1]
        if not data or name in _SHAPE_NOISE:
            self.noise[output] = event
            return
        self.noise.pop(output, None)
        if name not in _APPLY_NOISE:
            return
        noise = noisy[0].float()
        is_mask = bool(((noise == 0) | (noise == noise.max())).all()) and noise.min() >= 0
        # Multiplying by noise of mean 1 is dropout. Noise of mean 0 is a sample, as in a VAE.
        centred_on_one = noise.mean() > 0.5 and event.function != "rand"
        if is_mask or centred_on_one:
            event.kind, event.shape = HAND_WRITTEN, tuple(output.shape)
            if is_mask:
                kept = (output != 0).sum() / (data[-1] != 0).expand_as(output).sum().clamp(min=1)
                event.rate = max(0.0, 1 - float(kept))
            else:
                event.rate = float(noise.var() / (1 + noise.var()))
            self.downstream[noisy[0]] = frozenset([event])
