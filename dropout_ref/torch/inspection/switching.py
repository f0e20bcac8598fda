"""Work out how to switch on a model's dropout and nothing else."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from dropout_ref.torch.inspection.calls import Interceptor
from dropout_ref.torch.inspection.state import Example, describe, is_stock, unfused_attention
from dropout_ref.torch.inspection.tracing import OTHER, Trace, trace


@dataclass
class Switch:
    """Evaluation mode, with exceptions."""

    in_training: set[str]
    """The modules whose own flag is set, though not their children's."""
    forced: set[tuple[str, float]]
    """The (kind, rate) of functional calls to make in training mode."""

    def set_modes(self, example: Example) -> None:
        example.model.eval()
        for path in self.in_training:
            example.modules[path].training = True

    def trace(self, example: Example) -> Trace:
        self.set_modes(example)
        return trace(example, self.forced)

    @contextmanager
    def on(self, example: Example) -> Iterator[None]:
        self.set_modes(example)
        with unfused_attention(), ExitStack() as stack:
            if self.forced:  # intercepting slows every call, so it is used only where needed
                stack.enter_context(Interceptor(self.forced))
            yield


def find_switch(example: Example) -> tuple[Switch, Trace]:
    """The switch that turns on the dropout of a training pass, with a trace of its effect."""
    example.train_without_statistics()
    training = trace(example)
    wanted = training.dropout()
    if not wanted:
        raise ValueError(f"The samples cannot differ: {_why_none(training)}")

    # A module of the user's may do more than drop in training mode, so its flag is a last resort.
    stock = {event.path for event in wanted.values() if is_stock(example.modules[event.path])}
    calls = {(e.kind, e.rate or 0) for e in wanted.values() if e.path not in stock}
    idle = {(e.kind, e.rate) for e in training.events.values() if not e.active}
    switch = Switch(set(stock), {call for call in calls if call not in idle})
    while missing := wanted.keys() - (result := switch.trace(example)).dropout().keys():
        # Either the site's module or one above it tests self.training before dropping.
        nearest = {_nearest_off(path, switch.in_training) for path, _, _ in missing} - {None}
        if not nearest:
            break  # the site runs only for some masks
        switch.in_training |= {path for path in nearest if path is not None}

    for path in switch.in_training - stock:
        noisy = any(e.path == path and e.kind == OTHER for e in result.events.values())
        if path in result.updates_statistics or (noisy and not _noisy_in_eval(example, path)):
            raise ValueError(
                f"Dropout cannot be switched on alone: in training mode {describe(path)} also adds "
                "other noise or uses batch statistics. Move its dropout into a module of its own."
            )
    return switch, result


def _nearest_off(path: str, in_training: set[str]) -> str | None:
    while path in in_training:
        if not path:
            return None
        path = path.rpartition(".")[0]
    return path


def _noisy_in_eval(example: Example, path: str) -> bool:
    events = Switch(set(), set()).trace(example).events.values()
    return any(event.path == path and event.kind == OTHER for event in events)


def _why_none(training: Trace) -> str:
    events = [event for event in training.events.values() if event.kind != OTHER]
    if idle := [describe(event.path) for event in events if event.rate]:
        return f"the dropout in {', '.join(idle)} never acts, even in training. audit says why."
    if any(event.kind not in ("attention", "recurrent") for event in events):
        return "every drop rate is 0. Sampling needs a model that was trained with dropout."
    return "this forward pass has no dropout. Sampling needs a model that was trained with it."
