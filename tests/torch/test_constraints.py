import pytest
import torch
from torch import nn

from dropout_ref.torch import constrain_max_norm


@pytest.mark.parametrize("kind", [torch.optim.SGD, torch.optim.AdamW, torch.optim.LBFGS])
def test_matches_renorm_after_each_step(device, kind):
    def train(constrained):
        torch.manual_seed(0)
        layer, x = nn.Linear(6, 8).to(device), torch.randn(20, 6).to(device)
        optimizer = kind(layer.parameters(), lr=0.05)
        if constrained:
            constrain_max_norm(optimizer, layer, 0.5)

        def closure():
            optimizer.zero_grad()
            loss = (layer(x)[:, :4] - 3 * x[:, :4]).square().mean()
            loss.backward()
            return loss

        for _ in range(3):
            optimizer.step(closure)
            if not constrained:
                layer.weight.data.renorm_(2, 0, 0.5)
        return layer.state_dict()

    torch.testing.assert_close(train(True), train(False), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.Conv2d(4, 6, 3, bias=False).to(memory_format=torch.channels_last),
        lambda: nn.Conv2d(4, 6, 3, groups=2, bias=False),
        lambda: nn.ConvTranspose2d(4, 6, 3, padding=2, bias=False),
        lambda: nn.ConvTranspose2d(4, 6, 3, padding=2, groups=2, bias=False),
    ],
)
def test_the_vector_is_the_one_that_enters_each_output_channel(make):
    layer = make()
    layer.weight.data *= 100
    optimizer = torch.optim.SGD(layer.parameters())
    constrain_max_norm(optimizer, layer, 2)
    optimizer.step()
    incoming = torch.autograd.functional.jacobian(layer, torch.zeros(4, 3, 3))
    torch.testing.assert_close(incoming.flatten(1).norm(dim=1), torch.full((6,), 2.0))


def test_what_is_constrained_and_what_is_left_alone():
    layers = [nn.Embedding(5, 8), nn.TransformerEncoderLayer(8, 2, 8), nn.LSTM(8, 8)]
    model = nn.ModuleList([*layers, nn.Linear(8, 8).requires_grad_(False), nn.Linear(8, 8)])
    optimizer = torch.optim.SGD(model[:4].parameters())
    before = {name: p.clone() for name, p in model.named_parameters()}
    handle = constrain_max_norm(optimizer, model, 0.01)
    optimizer.step()
    changed = [name for name, p in model.named_parameters() if not torch.equal(p, before[name])]
    assert changed == [
        "1.self_attn.in_proj_weight",
        "1.self_attn.out_proj.weight",
        "1.linear1.weight",
        "1.linear2.weight",
        "2.weight_ih_l0",
        "2.weight_hh_l0",
    ]
    handle.remove()
    model[2].weight_ih_l0.data.fill_(1)
    optimizer.step()
    assert model[2].weight_ih_l0.eq(1).all()


def test_another_models_optimiser_is_refused():
    with pytest.raises(ValueError, match="Pass the model whose parameters"):
        constrain_max_norm(torch.optim.SGD(nn.Linear(2, 2).parameters()), nn.Linear(2, 2), 1)
