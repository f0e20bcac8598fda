"""Train one stack for a long time, in a way that survives being stopped."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from dropout_ref.datasets import Examples
from dropout_ref.torch import Stack
from scripts.reproduction import plans
from scripts.reproduction.files import replacing
from scripts.reproduction.plans import Method, Recipe


class OutOfTime(Exception):
    """The time allowed has passed, and the training so far is saved."""


@dataclass(frozen=True)
class Trainer:
    updates: int
    device: str
    bfloat16: bool
    deadline: float
    save_every: float

    def train(
        self,
        method: Method,
        runs: list[tuple[Recipe, int]],
        data: Examples,
        rows: list[np.ndarray],
        checkpoint: Path,
        label: str,
    ) -> Stack:
        """Train one network for each recipe and seed, from the checkpoint if there is one."""
        stack = Stack(
            [data.x.shape[1], *method.hidden, 10],
            [method.member(recipe, seed) for recipe, seed in runs],
            optimizer="sgd",
            momentum=plans.MOMENTUM,
            noise=method.noise,
            device=self.device,
        )
        done = 0
        if checkpoint.exists():
            done, state = torch.load(checkpoint)
            stack.load_state_dict(state)
        l1 = torch.tensor([recipe.l1 for recipe, _ in runs], device=self.device)
        batches = stack.batches(
            *data, steps=self.updates, batch_size=plans.BATCH_SIZE, rows=rows, start=done
        )
        saved = time.monotonic()
        progress = tqdm(batches, label, self.updates, initial=done, unit="update", mininterval=2)
        for step, batch in enumerate(progress, start=done + 1):
            with torch.autocast(stack.device.type, torch.bfloat16, enabled=self.bfloat16):
                losses = stack.loss(batch.x, batch.y)
            if method.uses("late-l1") and batch.decay < plans.LATE:
                losses = losses + l1 * sum(w.abs().sum(dim=(1, 2)) for w in stack.weights)
            stack.step(losses, batch.decay * min(1, step / (plans.WARM_UP * self.updates)))
            now = time.monotonic()
            if now >= min(saved + self.save_every, self.deadline) or step == self.updates:
                with replacing(checkpoint) as path:
                    torch.save((step, stack.state_dict()), path)
                saved = time.monotonic()
                if now >= self.deadline and step < self.updates:
                    progress.close()
                    raise OutOfTime(f"{label} stopped at update {step:,} of {self.updates:,}.")
        return stack
