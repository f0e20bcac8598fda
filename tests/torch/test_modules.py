import pickle

import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

from dropout_ref.torch import Dropout


def test_follows_the_mode_and_the_rate_attribute(device):
    layer, x = Dropout(p=0.1), torch.ones(100_000, device=device)
    assert isinstance(layer, nn.Dropout)
    assert (layer(x) == 0).float().mean().item() == pytest.approx(0.1, abs=0.01)
    layer.p = 0.7
    assert (layer(x) == 0).float().mean().item() == pytest.approx(0.7, abs=0.01)
    assert torch.equal(layer.eval()(x), x)


def test_options_reach_the_function_and_survive_pickling():
    layer = pickle.loads(pickle.dumps(Dropout(0.25, scaling="classic", shared_axes=1)))
    assert set(layer(torch.ones(100, 4)).sum(dim=1).tolist()) == {0, 4}
    assert layer.eval()(torch.ones(1, 1)).item() == 0.75


def test_inplace_never_overwrites():
    x = torch.ones(100)
    Dropout(0.5, inplace=True)(x)
    assert x.eq(1).all()


@pytest.mark.parametrize("reentrant", [True, False])
def test_checkpointing_uses_one_mask_for_both_passes(device, reentrant):
    x = torch.ones(1000, device=device, requires_grad=True)
    y = checkpoint(Dropout(0.3), x, use_reentrant=reentrant)
    y.sum().backward()
    assert torch.equal(x.grad, y)


def test_function_transforms_see_the_mask():
    layer, x = Dropout(0.3), torch.ones(200)
    y, tangent = torch.func.jvp(layer, (x,), (x,))
    assert torch.equal(y, tangent)
    gradient, value = torch.func.grad_and_value(lambda v: layer(v).sum())(x)
    torch.testing.assert_close(gradient.sum(), value)
    for randomness in ("same", "different"):
        a, b = torch.func.vmap(layer, randomness=randomness)(x.expand(2, -1))
        assert torch.equal(a, b) == (randomness == "same")


def test_double_backward():
    x = torch.ones(200, requires_grad=True)
    y = Dropout(0.3)(x)
    (first,) = torch.autograd.grad((y**2).sum(), x, create_graph=True)
    torch.testing.assert_close(torch.autograd.grad(first.sum(), x)[0], 2 * y**2)


def test_compiles_as_one_graph():
    layer = torch.compile(Dropout(0.3, shared_axes=(1,)), fullgraph=True, backend="aot_eager")
    x = torch.ones(500, 3, requires_grad=True)
    y = layer(x)
    y.sum().backward()
    assert torch.equal(x.grad, y)
    assert not torch.equal(layer(x), y)


@pytest.mark.parametrize(
    "options",
    [{"drop_rate": float("nan")}, {"p": 2}, {"drop_rate": 0.1, "p": 0.2}, {"scaling": ""}],
)
def test_bad_settings_are_refused_on_construction(options):
    with pytest.raises((ValueError, TypeError), match=r"(?i)got"):
        Dropout(**options)
