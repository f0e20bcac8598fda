"""On a GPU if there is one, and otherwise in Triton's interpreter."""

import pytest
import torch
from scipy import stats
from torch.utils.checkpoint import checkpoint

import dropout_ref as dr
from tests.conftest import needs_cuda

kernel = pytest.importorskip("dropout_ref.torch.kernel", reason="needs Triton")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def drop(x, rate=0.3):
    return kernel.seeded_dropout(x, rate, training=True)


@pytest.mark.parametrize("rate", [0.001, 0.3, 0.5, 0.8])
def test_rate_and_independence(rate):
    first, second = (drop(torch.ones(2**16, device=DEVICE), rate) == 0 for _ in range(2))
    pairs = [first.view(-1, 2, gap).all(dim=1) for gap in (1, 2, 4, 256, 1024)]
    for events, chance in [(first, rate), *((both, rate**2) for both in [first & second, *pairs])]:
        assert stats.binomtest(int(events.sum()), events.numel(), chance).pvalue > 1e-5


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
@pytest.mark.parametrize("view", [lambda a: a, lambda a: a.T, lambda a: a[:, ::2]])
def test_agrees_with_the_plain_path_given_its_mask(dtype, view):
    x, upstream = (torch.randn(37, 61, device=DEVICE).to(dtype) for _ in range(2))
    x[0], x[1], upstream[2] = torch.inf, torch.nan, -torch.inf
    x, upstream = view(x).requires_grad_(), view(upstream).contiguous()
    y = drop(x)
    assert "Seeded" in y.grad_fn.name()
    expected = dr.dropout(x, 0.3, training=True, mask=y != 0)
    assert y.stride() == expected.stride()
    gradients = [torch.autograd.grad(result, x, upstream) for result in (y, expected)]
    torch.testing.assert_close((y, gradients[0]), (expected, gradients[1]), equal_nan=True)
    assert not y[:, 0].isnan().all() and (y == 0).any()


def test_saves_only_its_seed_and_differentiates_twice():
    x = torch.ones(3000, device=DEVICE, requires_grad=True)
    y = drop(x)
    assert [saved.nbytes for saved in y.grad_fn.saved_tensors] == [8]
    (first,) = torch.autograd.grad(y.square().sum(), x, create_graph=True)
    torch.testing.assert_close(torch.autograd.grad(first.sum(), x)[0], 2 * y**2)


@pytest.mark.parametrize("reentrant", [True, False])
def test_checkpointing(reentrant):
    x = torch.ones(3000, device=DEVICE, requires_grad=True)
    y = checkpoint(drop, x, use_reentrant=reentrant)
    y.sum().backward()
    assert torch.equal(x.grad, y)


def test_what_it_cannot_do_goes_to_the_plain_path():
    x = torch.ones(100, device=DEVICE)
    assert drop(x, 0) is x
    assert kernel.seeded_dropout(x, 0.3, training=False) is x
    assert not drop(x, 1).any()
    assert drop(x.double()).max().item() == 1 / 0.7
    assert torch.equal(*torch.func.jvp(drop, (x,), (x,)))


@needs_cuda
def test_a_cuda_graph_draws_a_new_mask_at_each_replay():
    x, graph = torch.ones(3000, device="cuda"), torch.cuda.CUDAGraph()
    drop(x)  # compiles
    with torch.cuda.graph(graph):
        y = drop(x)
    graph.replay()
    first = y.clone()
    graph.replay()
    assert not torch.equal(first, y)
