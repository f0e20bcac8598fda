from types import SimpleNamespace

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from dropout_ref.torch import GaussianDropout, set_drop_rate
from tests.torch.inspection.models import Custom, StochasticDepth, transformer
from tests.torch.test_modules import LAYERS

X = torch.ones(500, 3, 8)
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


class Stored(nn.Module):
    def __init__(self):
        super().__init__()
        self.p = 0.3

    def forward(self, x):
        return F.dropout(x, self.p, self.training)


class Literal(nn.Module):
    def forward(self, x):
        return F.dropout(x, 0.3, self.training)


class Configured(Stored):
    config = SimpleNamespace(hidden_dropout=0.1)

    def forward(self, x):
        return F.dropout(F.dropout(x, self.p), self.config.hidden_dropout, self.training)


@pytest.mark.parametrize("checked", [True, False])
def test_rate_zero_makes_two_training_passes_agree(checked):
    rnn = Custom(lambda s, x: s.rnn(x)[0], rnn=nn.GRU(8, 8, 2, dropout=0.3))
    model = nn.Sequential(transformer(batch_first=True), rnn, Stored(), StochasticDepth(0.2))
    assert not torch.equal(model(X), model(X))
    change = set_drop_rate(model, 0, *[X] * checked)
    assert torch.equal(model(X), model(X))
    assert (len(change.previous), change.unreached) == (11, {})
    assert change.previous["1.rnn.dropout"] == 0.3


def test_our_layers_are_reached():
    model = nn.ModuleList(make() for make in LAYERS.values())
    set_drop_rate(model, 0.15)
    assert {layer.p for layer in model} == {0.15}


def test_a_rate_can_be_raised_from_zero_and_a_keep_probability_is_converted():
    keeper = Custom(lambda s, x: F.dropout(x, 1 - s.keep_prob, s.training), keep_prob=0.9)
    for model in (nn.Dropout(0), StochasticDepth(0.0), keeper):
        set_drop_rate(model, 0.2, X)
        assert (model(X) == 0).float().mean().item() == pytest.approx(0.2, abs=0.06)


def test_numbers_that_are_not_rates_are_left_alone():
    model = Custom(lambda s, x: F.dropout(x, s.strength, s.training) * s.p, strength=0.3, p=0.5)
    model.use_dropout, model.n_dropout_samples, model.dropout_start_epoch = 1, 1, 0
    assert set_drop_rate(model, 0.1, X).previous == {"strength": 0.3}
    assert model.p == 0.5


@pytest.mark.parametrize("kind", [Literal, Configured])
@pytest.mark.parametrize("inputs", [(), (X,)])
def test_a_rate_kept_elsewhere_is_reported(kind, inputs):
    with pytest.warns(UserWarning, match="did not reach 1: "):
        change = set_drop_rate(nn.Sequential(nn.Dropout(), kind()), 0.0, *inputs)
    assert list(change.unreached) == ["1"]


def test_a_rate_of_zero_is_raised_under_any_name_and_reported_if_written_into_the_code():
    stored = Custom(lambda s, x: F.dropout(x, s.strength, s.training) + s.b, b=0.0, strength=0.0)
    assert set_drop_rate(stored, 0.2, X).previous == {"strength": 0.0}
    assert (stored.strength, stored.b) == (0.2, 0.0)
    with pytest.warns(UserWarning, match="rate is still 0"):
        set_drop_rate(Custom(lambda s, x: F.dropout(x, 0.0, s.training)), 0.2, X)


def test_attention_that_never_asked_for_dropout_is_not_reported():
    model = Custom(lambda s, x: s.drop(F.scaled_dot_product_attention(x, x, x)), drop=nn.Dropout())
    assert set_drop_rate(model, 0.2, X).unreached == {}


def test_a_single_recurrent_layer_is_reported():
    with pytest.warns(UserWarning, match="only one"):
        set_drop_rate(nn.LSTM(8, 4), 0.3)


@pytest.mark.parametrize("rate", [1, 30])
def test_a_refused_rate_changes_nothing(rate):
    model = nn.Sequential(nn.Dropout(0.1), GaussianDropout(0.2))
    with pytest.raises(ValueError, match=f"got {rate}"):
        set_drop_rate(model, rate)
    assert [layer.p for layer in model] == [0.1, 0.2]


def test_a_model_defined_by_exec():
    names = {"nn": nn}
    exec("class Net(nn.Sequential):\n def forward(self, x): return self[0](x)", names)
    model = names["Net"](nn.Dropout(0.5))
    set_drop_rate(model, 0.1)
    assert model[0].p == 0.1
