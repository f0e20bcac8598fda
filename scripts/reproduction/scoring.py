"""What is measured on a trained stack. Each function gives rows for every member."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from dropout_ref.datasets import Examples
from dropout_ref.torch import Stack

MASK_COUNTS = (1, 3, 5, 7, 11, 21, 31, 51, 101)


def scores(
    stack: Stack, train: Examples, rows: list[np.ndarray], test: Examples, *, mistakes: bool
) -> Iterator[dict[str, Any]]:
    """Errors with weight scaling. The `mistakes` are the numbers of the misread test images."""
    on_train, on_test = stack.evaluate(*train, rows), stack.evaluate(*test)
    wrong = stack.predict(test.x).argmax(axis=2) != test.y
    for i in range(len(stack.members)):
        norms = [weights[i].detach().norm(dim=0).mean() for weights in stack.weights]
        yield {
            "test_error_percent": round(100 * on_test.error[i], 4),
            "test_loss": round(on_test.loss[i], 5),
            "train_error_percent": round(100 * on_train.error[i], 4),
            "mean_norms": " ".join(f"{norm:.3f}" for norm in norms),
            "mistakes": " ".join(map(str, np.flatnonzero(wrong[i]))) if mistakes else "",
        }


@torch.no_grad()
def monte_carlo(stack: Stack, test: Examples) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each member's index and its scores, when the predictions of sampled masks are averaged."""
    images, labels = (torch.tensor(part, device=stack.device) for part in test)
    total = torch.zeros(len(stack.members), len(labels), 10, device=stack.device).double()
    for count in range(1, max(MASK_COUNTS) + 1):
        logits = [stack.forward(part, stack.draw_masks(len(part))) for part in images.split(500)]
        total += torch.cat(logits, dim=1).double().softmax(dim=2)
        if count not in MASK_COUNTS:
            continue
        for i, mean in enumerate(total / count):
            loss = torch.nn.functional.nll_loss(mean.log(), labels).item()
            error = (mean.argmax(dim=1) != labels).double().mean().item()
            error, loss = (np.nan, np.nan) if stack.diverged[i] else (error, loss)
            row = {"test_error_percent": round(100 * error, 4), "test_loss": round(loss, 5)}
            yield i, {"masks": count, **row}
