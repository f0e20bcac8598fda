import numpy as np
import pytest
import torch

from dropout_ref import datasets


def test_mnist_has_the_published_label_counts_and_matching_pictures():
    train, validation, test = datasets.mnist()
    assert [len(part.x) for part in (train, validation, test)] == [8000, 2000, 10_000]
    counts = np.bincount(np.concatenate([train.y, validation.y]))
    assert counts.tolist() == [1001, 1127, 991, 1032, 980, 863, 1014, 1070, 944, 978]
    assert (train.x.min(), train.x.max(), train.x.dtype) == (0, 1, np.float32)
    centres = np.stack([train.x[train.y == digit].mean(axis=0) for digit in range(10)])
    for x, y in (validation, test):
        nearest = ((centres**2).sum(axis=1) - 2 * x @ centres.T).argmin(axis=1)
        assert (nearest == y).mean() > 0.75


@pytest.mark.parametrize("side", [14, 7])
def test_smaller_images_are_block_averages(side):
    full = torch.tensor(datasets.mnist().validation.x).reshape(-1, 28, 28)
    expected = torch.nn.functional.avg_pool2d(full, 28 // side).flatten(1)
    np.testing.assert_allclose(datasets.mnist(side).validation.x, expected, atol=1e-6)


def test_other_sides_are_refused():
    with pytest.raises(ValueError, match="28, 14 or 7, got 8"):
        datasets.mnist(8)


def test_moons_lie_on_two_circles():
    x, y = datasets.two_moons(100, noise=0)
    centres = np.where(y[:, None], [0.5, 0.25], [-0.5, -0.25])
    np.testing.assert_allclose(np.linalg.norm(x - centres, axis=1), 1)


def test_wave_has_the_stated_noise():
    x, y = datasets.wave(20_000, noise=0.3)
    assert (y - np.sin(np.pi * x[:, 0])).std() == pytest.approx(0.3, rel=0.03)
