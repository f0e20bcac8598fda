"""Update a stack's parameters with torch's fused optimisers, each member at its own settings."""

import math
from collections.abc import Sequence
from itertools import groupby

import torch
from torch import Tensor

from dropout_ref import checks
from dropout_ref.optimizers import check_forgetting, limit_norm
from dropout_ref.torch.members import Member

_DEFAULT_LEARNING_RATES = {"adam": 0.003, "sgd": 0.05}


class Updater:
    """Neighbouring members with equal settings are one slice, which is updated in one pass."""

    def __init__(
        self,
        weights: list[Tensor],
        biases: list[Tensor],
        members: list[Member],
        optimizer: str,
        momentum: float,
    ) -> None:
        checks.one_of("optimizer", optimizer, _DEFAULT_LEARNING_RATES)
        check_forgetting("momentum", momentum)
        self._slices = []
        groups, start = [], 0
        for (rate, decay), run in groupby((m.learning_rate, m.weight_decay) for m in members):
            rows = slice(start, start := start + len(list(run)))
            views = [parameter.detach()[rows] for parameter in weights + biases]
            self._slices.append((rows, views))
            full = {"full_lr": float(rate or _DEFAULT_LEARNING_RATES[optimizer])}
            decayed = len(weights) if decay else 0
            groups.append({"params": views[decayed:], **full})
            if decayed:
                groups.append({"params": views[:decayed], "weight_decay": float(decay), **full})
        self.optimizer = (
            torch.optim.Adam(groups, betas=(float(momentum), 0.999), fused=True)
            if optimizer == "adam"
            else torch.optim.SGD(groups, momentum=momentum, fused=True)
        )
        radii = [checks.per_layer("max_norm", m.max_norm, len(weights)) for m in members]
        self._limits = [
            (weight, weight.new_tensor([c or math.inf for c in layer]).reshape(-1, 1, 1))
            for weight, *layer in zip(weights, *radii, strict=True)
            if any(layer)
        ]

    def step(self, gradients: Sequence[Tensor], decay: float) -> None:
        """Apply the gradients of the weights and then the biases. Call it under `no_grad`."""
        for rows, views in self._slices:
            for view, gradient in zip(views, gradients, strict=True):
                view.grad = gradient[rows].contiguous()
        for group in self.optimizer.param_groups:
            group["lr"] = group["full_lr"] * decay
        self.optimizer.step()
        for weight, radii in self._limits:
            limit_norm(weight, radii)
