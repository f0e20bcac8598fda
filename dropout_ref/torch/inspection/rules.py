"""What an audit looks for. Each rule yields the problems that it finds in the evidence."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import torch
from torch import nn

from dropout_ref.torch.inspection.flow import Flow
from dropout_ref.torch.inspection.rates import stored_rates
from dropout_ref.torch.inspection.report import Finding
from dropout_ref.torch.inspection.state import (
    Example,
    describe,
    is_stock,
    parent,
    unfused_attention,
)
from dropout_ref.torch.inspection.tracing import HAND_WRITTEN, OTHER, Event

Problems: TypeAlias = Iterator[tuple[bool, Finding]]
"""Each with whether it is a fault, or only worth a note."""

FAULT, NOTE = True, False
_PROBE_PASSES = 200
# Attention masks use -inf, the dtype's lowest value, or a constant from here down.
_MASKED_SCORE = -1e4


@dataclass
class Evidence:
    """Traces of one example, and the circumstances in which the caller held the model."""

    example: Example
    train: Flow
    eval: Flow
    eval_again: Flow
    modes: dict[str, bool]
    grad_enabled: bool

    def restore_modes(self) -> None:
        for path, module in self.example.modules.items():
            module.training = self.modes[path]


def _problem(fault: bool, code: str, path: str, cause: str, fix: str) -> tuple[bool, Finding]:
    return fault, Finding(code, describe(path), cause, fix)


def random_in_eval(seen: Evidence) -> Problems:
    active = [event for event in seen.eval.trace.events.values() if event.active]
    differing = (
        path
        for (path, a), (_, b) in zip(seen.eval.glimpses, seen.eval_again.glimpses, strict=False)
        if a.shape != b.shape or not torch.allclose(a, b, rtol=1e-3, atol=1e-5, equal_nan=True)
    )
    # Both passes had the same torch seed, so a difference has some other source.
    if not active and (path := next(differing, None)) is not None:
        cause = "Its output changes between calls in eval mode, without using torch's generator."
        fix = "Look for NumPy or Python random numbers, or for global state."
        yield _problem(FAULT, "random-in-eval", path, cause, fix)
    for event in active:
        if is_stock(seen.example.modules[event.path]) and event.kind != OTHER:
            cause = "It still drops after model.eval(), which never reaches it or is undone."
            fix = "Create it in __init__, and do not override train() to keep it on."
        elif event.function == "scaled_dot_product_attention":
            cause = "scaled_dot_product_attention applies dropout_p in every mode."
            fix = "Pass dropout_p=p if self.training else 0.0."
        elif event.kind in (OTHER, HAND_WRITTEN):
            cause = f"It draws random numbers with {event.function} in eval mode."
            fix = "Unless it is meant to sample, put the draw under `if self.training`."
        else:
            cause = "It drops in eval mode, so predictions change between calls."
            fix = (
                "Pass training=self.training, since F.dropout's default is True. A dropout layer "
                "must be an attribute, not made in forward or kept in a plain list."
            )
        yield _problem(FAULT, "random-in-eval", event.path, cause, fix)


def never_active(seen: Evidence) -> Problems:
    for event in seen.train.trace.events.values():
        if event.active or not event.rate:
            continue
        fault = FAULT
        if not event.has_room:
            cause = "A recurrent module drops between its layers, and this one has a single layer."
            fix = "Apply dropout to its output, or add a layer."
        elif is_stock(seen.example.modules[event.path]):
            cause = "It stays in eval mode after model.train()."
            fix = "Check for an overridden train(), or a call to eval() in forward."
            fault = not _frozen(seen, event.path)
        else:
            cause = "It is called with training=False even in training mode."
            fix = "Pass training=self.training. The default of F.alpha_dropout is False."
        yield _problem(fault, "never-active", event.path, cause, fix)

    ran = {event.path for event in seen.train.trace.events.values()}
    # Attention often borrows the rate of a dropout layer that it never calls.
    lent = {(e.path, e.rate) for e in seen.train.trace.events.values()}
    for path, module in seen.example.modules.items():
        rate = module.p if isinstance(module, nn.Dropout) else 0.0
        if rate > 0 and path not in ran and (parent(path), rate) not in lent:
            cause = "This dropout layer did not run for these inputs."
            yield _problem(NOTE, "never-called", path, cause, "Call it in forward, or remove it.")


def _frozen(seen: Evidence, path: str) -> bool:
    """Whether the nearest module around `path` that has weights trains none of them."""
    while path and next(seen.example.modules[path].parameters(), None) is None:
        path = parent(path)
    trained = [p.requires_grad for p in seen.example.modules[path].parameters()]
    return bool(trained) and not any(trained)


def placement(seen: Evidence) -> Problems:
    for event, consumers in seen.train.consumers.items():
        if not consumers:
            cause = "The result of this dropout call is never used."
            yield _problem(FAULT, "result-unused", event.path, cause, "Assign it: x = dropout(x).")
        rank = len(event.shape)
        unbatched = (event.function, rank) in (("dropout1d", 2), ("dropout3d", 4))
        if unbatched and rank not in seen.train.unbatched_ranks:
            cause = (
                f"{event.function} takes the first axis of a {rank}-axis input for channels, so it "
                "drops whole examples."
            )
            fix = f"Use {'Dropout' if rank == 2 else 'Dropout2d'}, or add a batch axis."
            yield _problem(FAULT, "drops-examples", event.path, cause, fix)
        lowest = seen.train.lowest[event]
        if lowest == -math.inf or (lowest <= _MASKED_SCORE and "softmax" in consumers):
            cause = (
                "It acts on scores that are already masked. A dropped one becomes NaN or 0, and 0 "
                "lets attention see the masked position."
            )
            yield _problem(FAULT, "before-softmax", event.path, cause, "Drop after the softmax.")
        elif {"softmax", "log_softmax"} & consumers:
            cause = "It acts on logits, where a dropped score becomes 0 and still takes a share."
            fix = "Drop before the last linear layer, or for attention after the softmax."
            yield _problem(NOTE, "before-softmax", event.path, cause, fix)
    for event in sorted(seen.train.before_batch_norm, key=lambda event: event.path):
        if event.kind not in ("path", "alpha"):
            cause = (
                "A later BatchNorm learns a variance that this inflates, and keeps it in testing."
            )
            fix = "Move dropout after the last BatchNorm, or re-estimate the statistics without it."
            yield _problem(NOTE, "before-batch-norm", event.path, cause, fix)


def rates(seen: Evidence) -> Problems:
    for event in seen.train.trace.dropout().values():
        if event.kind != HAND_WRITTEN and event.rate is not None and event.rate >= 0.8:
            cause = f"It drops {event.rate:.0%} of its input, which looks like a keep probability."
            fix = f"If you meant to keep that much, use {1 - event.rate:.3g}."
            yield _problem(
                FAULT if event.rate == 1 else NOTE, "keep-or-drop", event.path, cause, fix
            )
        holder = seen.example.modules[parent(event.path)]
        layers = [module.p for module in holder.children() if isinstance(module, nn.Dropout)]
        if event.built_in and layers and not any(layers):
            cause = (
                f"The dropout layers beside it are at rate 0, but it keeps its own, {event.rate}."
            )
            fix = "Use set_drop_rate(model, 0.0), which reaches every stored rate."
            # torch's Transformer layers are built with one rate, so theirs were edited by hand.
            yield _problem(
                is_stock(holder) and bool(event.path), "hidden-rate", event.path, cause, fix
            )


def scaling(seen: Evidence) -> Problems:
    probed, events = set(), seen.train.trace.dropout().values()
    by_hand = {event.path for event in events if event.kind == HAND_WRITTEN}
    for event in events:
        module, ratio, fault = seen.example.modules[event.path], 1.0, FAULT
        holder = event.path if event.path in seen.example.custom else parent(event.path)
        if holder not in by_hand and 0 < (keep := 1 - (event.rate or 0)) < 1:
            train, test = seen.train.constants[holder], seen.eval.constants[holder]
            one_sided = [1 / factor for factor in train - test] + list(test - train)
            if any(math.isclose(factor, keep) for factor in one_sided):
                # A factor of two could as well be the mean of two things.
                ratio, fault = 1 / keep, keep != 0.5
        if event.path not in probed and (probe := _probe(module, event)):
            probed.add(event.path)
            (ratio, dropped), fault = probe, FAULT
            for name, stored in stored_rates(module, drops=True).items():
                rate = 1 - stored if "keep" in name else stored
                if abs(dropped - (1 - rate)) < 0.05 < abs(dropped - rate) / 2:
                    cause = f"It has {name}={stored} but drops {dropped:.0%} of its input."
                    fix = "Keep an element where its random number is at least the drop rate."
                    yield _problem(FAULT, "keep-or-drop", event.path, cause, fix)
        if not math.isclose(ratio, 1, rel_tol=0.01):
            cause = f"Its mean output in training is {ratio:.2f} times that in eval mode."
            fix = "Scale exactly once. torch's dropout already divides by the keep probability."
            yield _problem(fault, "wrong-scale", event.path, cause, fix)


def _probe(module: nn.Module, event: Event) -> tuple[float, float] | None:
    """For a user's own dropout layer: its train-to-eval ratio of means, and its real rate."""
    if is_stock(module) or list(module.parameters()) or event.kind not in (HAND_WRITTEN, "element"):
        return None
    ones = torch.ones([min(n, 8) for n in event.shape])
    try:
        evaluated, doubled = (module.eval()(ones * factor) for factor in (1, 2))
        passes = torch.stack([module.train()(ones.clone()) for _ in range(_PROBE_PASSES)])
        proportional = passes.shape[1:] == ones.shape and torch.allclose(doubled, 2 * evaluated)
    except Exception:  # it is not a layer that takes one tensor of any size
        return None
    if not proportional or evaluated.std(correction=0) > 0 or not evaluated.any():
        return None
    ratios = passes.reshape(_PROBE_PASSES, -1).mean(dim=1) / evaluated.mean()
    chance = 0.03 + 5 * ratios.std() / _PROBE_PASSES**0.5
    ratio = float(ratios.mean()) if abs(ratios.mean() - 1) > chance else 1.0
    return ratio, float((passes == 0).float().mean())


def present_mode(seen: Evidence) -> Problems:
    """Faults in how the caller holds the model, as opposed to how it is written."""
    owners = dict.fromkeys(event.path for event in seen.train.trace.dropout().values())
    odd = [path for path in owners if seen.modes[path] != seen.modes[""]]
    if seen.modes[""]:
        for path in odd:
            cause = "It is in eval mode while the model is in training mode, so it drops nothing."
            fix = "Call model.train() after validating."
            yield _problem(not _frozen(seen, path), "left-in-eval", path, cause, fix)
        if owners and not seen.grad_enabled:
            cause = (
                "Gradients are off but the model is in training mode. Dropout still acts, and any "
                "BatchNorm still changes its statistics."
            )
            fix = "Call model.eval() to predict, or mc_predict to sample."
            yield _problem(NOTE, "no-grad-is-not-eval", "", cause, fix)
    elif odd and _fused_path_skips_dropout(seen):
        cause = (
            "Its dropout layers were set to training mode by hand, but without gradients torch's "
            "fused Transformer path never calls them."
        )
        yield _problem(FAULT, "fused-path", "", cause, "Sample with mc_predict.")
    elif odd:
        for path in odd:
            cause = "It is in training mode while the model is in eval mode, so it still drops."
            fix = "Call model.eval() to predict, or mc_predict to sample."
            yield _problem(NOTE, "left-in-train", path, cause, fix)
    elif owners and any(p.grad is not None for p in seen.example.model.parameters()):
        cause = "The model holds gradients but is in eval mode, where dropout is off."
        yield _problem(
            NOTE, "left-in-eval", "", cause, "Call model.train() before training goes on."
        )


def _fused_path_skips_dropout(seen: Evidence) -> bool:
    def state_after_a_pass() -> bytes:
        with seen.example.own_random_numbers():
            seen.example.run()
            return seen.example.random_state()

    seen.restore_modes()
    fused = state_after_a_pass()
    with unfused_attention():
        return state_after_a_pass() != fused


RULES = (random_in_eval, never_active, placement, rates, scaling, present_mode)
