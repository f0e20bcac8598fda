import itertools
import tracemalloc

import numpy as np
import pytest
from scipy.special import softmax

import dropout_ref as dr
from dropout_ref import ensemble


def brute_force(net, x):
    rates = np.repeat(net.drop_rates, net.sizes[:-1])
    arithmetic, product = 0, 1
    for kept in map(np.array, itertools.product([0, 1], repeat=len(rates))):
        if (weight := np.where(kept, 1 - rates, rates).prod()) == 0:
            continue
        noise = kept / np.maximum(1 - rates, 1e-9) if net.scaling == "inverted" else kept
        h = x
        for layer, part in enumerate(np.split(noise, np.cumsum(net.sizes[:-2]))):
            h = ((np.maximum(h, 0) if layer else h) * part) @ net.weights[layer] + net.biases[layer]
        arithmetic = arithmetic + weight * softmax(h, axis=1)
        product = product * softmax(h, axis=1) ** weight
    return arithmetic, product / product.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("rates", [(0.2, 0.3, 0.7), (0, 0.3, 0), (0.4, 1, 0.1), (0, 0, 0)])
@pytest.mark.parametrize("scaling", ["inverted", "classic"])
@pytest.mark.parametrize("block", [100, 2**17])
def test_matches_a_plain_loop_over_masks(rng, monkeypatch, rates, scaling, block):
    monkeypatch.setattr(ensemble, "_BLOCK_ELEMENTS", block)
    net = dr.MLP([2, 4, 3, 3], rates[1:], rates[0], scaling=scaling)
    net.biases = [rng.normal(size=b.shape) for b in net.biases]
    x = rng.normal(size=(5, 2))
    np.testing.assert_allclose(dr.exact_average(net, x), brute_force(net, x), atol=1e-12)


def test_a_deep_linear_network_averages_to_weight_scaling(rng):
    net = dr.MLP([3, 4, 4, 2], 0.3, 0.1, task="regression", activation="linear")
    x = rng.normal(size=(4, 3))
    np.testing.assert_allclose(dr.exact_average(net, x), [net.predict(x)] * 2)


@pytest.mark.parametrize("rate", [0, 0.3])
def test_samples_converge_on_the_exact_average(rng, rate):
    net, x = dr.MLP([3, 5, 5, 3], rate), rng.normal(size=(4, 3))
    sampled = dr.sampled_average(net, x, 50_000, rng=rng)
    np.testing.assert_allclose(sampled, dr.exact_average(net, x), atol=0.01)


def test_samples_are_separate_for_each_example(rng):
    average = dr.sampled_average(dr.MLP([3, 99, 2], 0.3), np.ones((5, 3)), 1, rng=rng)
    assert len(np.unique(average.arithmetic[:, 0])) == 5


def test_memory_does_not_grow_with_the_number_of_masks(rng):
    tracemalloc.start()
    dr.exact_average(dr.MLP([4, 9, 9, 3], 0.3), rng.normal(size=(16, 4)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # one layer of all the masks at once would take 300 MB


def test_too_many_units_are_refused_before_any_work():
    with pytest.raises(ValueError, match=r"25 droppable units.*24.*sampled_average"):
        dr.subnetworks(dr.MLP([5, 20, 2], 0.5, 0.1), np.ones((1, 5)))
    assert next(dr.subnetworks(dr.MLP([784, 24, 2], 0.5), np.ones((1, 784)))).masks[0] is None
