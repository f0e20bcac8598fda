"""The experiments of Srivastava et al. (2014), and the settings that we try for each."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

from dropout_ref.torch import Member

# From the paper's appendix B.1, and from its first author's code.
MOMENTUM, BATCH_SIZE = 0.95, 100
# Our own: the fraction of the updates over which the learning rate rises, and that at the end in
# which the L1 penalty of Table 9 acts.
WARM_UP, LATE = 0.02, 0.2


@dataclass(frozen=True)
class Recipe:
    """The settings that are tuned. A radius is in the paper's classic scaling."""

    learning_rate: float
    radius: float | None
    weight_decay: float
    l1: float


@dataclass(frozen=True)
class Method:
    """One row of a table, or one point of a figure. Its name lists its regularisers."""

    name: str
    hidden: tuple[int, ...]
    drop_rate: float = 0.0
    input_drop_rate: float = 0.0
    train_size: int | None = None

    def uses(self, regulariser: str) -> bool:
        return regulariser in self.name.split("+")

    @property
    def noise(self) -> Literal["bernoulli", "gaussian"]:
        return "gaussian" if self.uses("gaussian") else "bernoulli"

    def recipes(self) -> list[Recipe]:
        """The candidates for tuning. The first is the recipe of an untuned run.

        The first author's code starts at a learning rate of 1 with momentum 0.5. Inverted scaling
        at q = 0.5 divides that by 4, and momentum 0.95 takes steps 10 times as long: so 0.025.
        """
        choices = product(
            (0.025, 0.01, 0.06),
            (2.0, 3.0, 4.0) if self.uses("max-norm") else (None,),
            (1e-4, 1e-5, 5e-4) if self.uses("l2") else (0.0,),
            (1e-6, 1e-5) if self.uses("late-l1") else (0.0,),
        )
        return [Recipe(*choice) for choice in choices]

    def member(self, recipe: Recipe, seed: int) -> Member:
        # Inverted weights are q times the classic ones, so the radius shrinks alike.
        rates = [self.input_drop_rate] + [self.drop_rate] * len(self.hidden)
        radii = tuple(recipe.radius and recipe.radius * (1 - rate) for rate in rates)
        return Member(
            self.drop_rate,
            self.input_drop_rate,
            seed,
            recipe.learning_rate,
            recipe.weight_decay,
            radii,
        )


def _methods(hidden: tuple[int, ...], *names: str) -> list[Method]:
    noisy = ("dropout", "gaussian")
    return [
        Method(name, hidden, 0.5, 0.2) if name.startswith(noisy) else Method(name, hidden)
        for name in names
    ]


_WIDENING = (1024, 1024, 2048)
_RATES = [tenths / 10 for tenths in range(10)]

# In the order in which they run. Figure 11 is computed from the networks of Table 2.
EXPERIMENTS = {
    "table2": _methods((1024, 1024, 1024), "dropout+max-norm", "none", "dropout"),
    "figure10": [
        replace(method, train_size=size)
        for size in (100, 500, 1_000, 5_000, 10_000, 50_000)
        for method in _methods(_WIDENING, "none", "dropout")
    ],
    "table10": _methods((1024, 1024), "dropout+max-norm", "gaussian+max-norm"),
    "table9": _methods(_WIDENING, "l2", "l2+late-l1", "max-norm", "dropout+l2", "dropout+max-norm"),
    "figure9a": [Method("dropout+max-norm", (2048, 2048, 2048), rate) for rate in _RATES],
    "figure9b": [
        Method("dropout+max-norm", tuple(round(n / (1 - rate)) for n in (256, 256, 512)), rate)
        for rate in _RATES
    ],
}
