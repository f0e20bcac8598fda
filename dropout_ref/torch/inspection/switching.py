"""Work out how to switch on a model's dropout and nothing else."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import torch

from dropout_ref.torch.inspection.calls import Interceptor, Overrides
from dropout_ref.torch.inspection.rates import stored_rates
from dropout_ref.torch.inspection.state import Example, describe, parent, tensors, unfused_attention
from dropout_ref.torch.inspection.tracing import (
    HAND_WRITTEN,
    OTHER,
    Trace,
    Tracer,
    trace_both_modes,
)


@dataclass
class Switch:
    """Evaluation mode, with exceptions."""

    in_training: set[str]
    """The modules whose own flag is set, though not their children's."""
    overrides: Overrides

    def set_modes(self, example: Example) -> None:
        example.model.eval()
        for path in self.in_training:
            example.modules[path].training = True

    def trace(self, example: Example) -> Trace:
        self.set_modes(example)
        return Tracer(example, self.overrides).run().trace

    @contextmanager
    def on(self, example: Example) -> Iterator[None]:
        self.set_modes(example)
        with unfused_attention(), ExitStack() as stack:
            if self.overrides:  # intercepting slows every call, so it is used only where needed
                stack.enter_context(Interceptor(self.overrides))
            yield


def find_switch(example: Example) -> tuple[Switch, Trace]:
    """The switch that turns on the dropout of a training pass, with a trace of its effect."""
    evaluation, training = (tracer.trace for tracer in trace_both_modes(example, Tracer))
    wanted = training.dropout()
    if not wanted:
        raise ValueError(f"The samples cannot differ: {_why_none(training)}")

    # A module of the user's may do more than drop in training mode, so its flag is a last resort.
    # Stock modules are all switched on: with other masks, an expert that was idle may be chosen.
    idle_stock = example.modules.keys() - example.custom.keys() - training.ran
    stock = {path for path in idle_stock if stored_rates(example.modules[path])}
    stock |= {event.path for event in wanted.values() if event.path not in example.custom}
    calls = {(e.kind, e.rate) for e in wanted.values() if e.path in example.custom}
    idle = {(e.kind, e.rate) for e in training.events.values() if not e.active}
    switch = Switch(set(stock), dict.fromkeys(calls - idle, True))
    if not example.custom:
        return switch, training
    while True:
        result = switch.trace(example)
        found = result.dropout()
        missing = [
            e.path for key, e in wanted.items() if key not in found or found[key].active < e.active
        ]
        # Either the site's module or one above it tests self.training before dropping.
        nearest = {_nearest_off(path, example, switch) for path in missing}
        if not (nearest := {path for path in nearest if path is not None}):
            break
        switch.in_training |= nearest
    if lost := [
        key[0]
        for key in wanted
        if key not in found and key[0] in result.ran & example.custom.keys()
    ]:
        raise ValueError(
            f"The dropout in {describe(lost[0])} acts after model.train(), but does not follow the "
            "flag of that module or of any above it. Make it depend on its own self.training."
        )
    if flagged := switch.in_training - stock:
        _require_nothing_else(example, flagged, evaluation, result)
    return switch, result


def _nearest_off(path: str, example: Example, switch: Switch) -> str | None:
    while path in switch.in_training or path not in example.custom:
        if not path:
            return None
        path = parent(path)
    return path


def _require_nothing_else(
    example: Example, flagged: set[str], evaluation: Trace, result: Trace
) -> None:
    """Check that these modules' training mode, less its dropout, is their eval mode."""
    events = result.events.values()
    by_hand = {event.path for event in events if event.kind == HAND_WRITTEN}  # can't be held off
    held_off = dict.fromkeys(((event.kind, event.rate) for event in events), False)
    ours, theirs = (
        tensors(Switch(flagged - by_hand, held_off).trace(example).output),
        tensors(evaluation.output),
    )
    same = len(ours) == len(theirs) and all(map(close, ours, theirs))
    noise = {key for key, event in result.events.items() if event.kind == OTHER}
    if not same or noise - evaluation.events.keys():
        names = ", ".join(sorted(map(describe, flagged)))
        raise ValueError(
            f"Dropout cannot be switched on alone: {names} must be in training mode for some of it "
            "to act, and then does more than drop. Call that dropout outside `if self.training`, "
            "or set its rate to 0 if it serves only an auxiliary head."
        )


def close(a: torch.Tensor, b: torch.Tensor) -> bool:
    """Whether two outputs differ by no more than another order of summation would make them."""
    if a.shape != b.shape or not b.numel():
        return a.shape == b.shape
    rounding = 0.05 if b.is_floating_point() and b.itemsize < 4 else 1e-3
    a, b = a.double(), b.double()
    # Masked logits hold a huge negative number, which says nothing of the size of the rest.
    size = b.where(b.isfinite() & (b > -1e3), 0).abs().max().item()
    near = a.isclose(b, rtol=0, atol=rounding * size, equal_nan=True)
    return bool((near | a.isclose(b, rtol=rounding, atol=0)).all())


def _why_none(training: Trace) -> str:
    events = [event for event in training.events.values() if event.kind != OTHER]
    if idle := [describe(event.path) for event in events if event.rate]:
        return f"the dropout in {', '.join(idle)} never acts, even in training. audit says why."
    if any(not event.built_in for event in events):
        return "every drop rate is 0. Sampling needs a model that was trained with dropout."
    return "this forward pass has no dropout. Sampling needs a model that was trained with it."
