"""Loss functions for the NumPy network, each returned with its gradient."""

import numpy as np


def log_softmax(logits: np.ndarray) -> np.ndarray:
    """Log-probabilities along the last axis, safe for logits of any size."""
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def softmax(logits: np.ndarray) -> np.ndarray:
    """Probabilities along the last axis.

    Examples:
        >>> softmax(np.log([1.0, 3.0]))
        array([0.25, 0.75])
    """
    scores = np.exp(logits - logits.max(axis=-1, keepdims=True))
    scores /= scores.sum(axis=-1, keepdims=True)
    return scores


def cross_entropy(logits: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray]:
    """Mean of minus the log-probability of the right class, and its gradient."""
    log_probabilities = log_softmax(logits)
    right = np.arange(len(labels)), labels
    gradient = np.exp(log_probabilities)
    gradient[right] -= 1
    return float(-log_probabilities[right].mean()), gradient / len(labels)


def squared_error(outputs: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
    """Mean squared error over examples and outputs, and its gradient."""
    residual = outputs - targets
    return float((residual**2).mean()), 2 * residual / residual.size
