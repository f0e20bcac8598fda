"""The outcome of a sweep: a table, a verdict, plots and a CSV file."""

import csv
import math
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from dropout_ref.mlp import Score
from dropout_ref.stats import Estimate, estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _surviving(runs: np.ndarray) -> Estimate:
    finite = runs[np.isfinite(runs)]
    return estimate(finite) if len(finite) else Estimate(math.nan, math.nan)


@dataclass(frozen=True, eq=False)
class SweepResult:
    """What [`sweep`][dropout_ref.torch.sweep] returns. Print it for a table.

    Scores are taken with dropout off, and are NaN for a run that diverged. Intervals are 95%
    Student intervals over the seeds that did not. They show how far more seeds could move a mean
    **on this data set**; a fresh data set would move it further.
    """

    drop_rates: list[float]
    """The rates, in the order given."""
    seeds: list[int]
    """The seeds, which all rates share."""
    train: Score[np.ndarray]
    """Final scores on the training rows, of shape (rates, seeds)."""
    history: Score[np.ndarray]
    """Validation scores during training, of shape (steps, rates, seeds)."""
    steps: list[int]
    """The steps at which `history` was taken."""
    classes: list[Any] | None
    """The names of the classes, or None for regression."""
    metric: str
    """`"error"` or `"loss"`: the score that ranks the rates."""
    method: str
    """How the runs were validated, in words."""

    @property
    def validation(self) -> Score[np.ndarray]:
        """Final validation scores, of shape (rates, seeds)."""
        return Score(self.history.loss[-1], self.history.error[-1])

    @property
    def diverged(self) -> np.ndarray:
        """Booleans of shape (rates, seeds)."""
        return ~np.isfinite(self.validation.loss)

    @property
    def best_rate(self) -> float:
        """The rate with the lowest mean validation score, among those that diverged least.

        A tie goes to the lower loss.

        Raises:
            FloatingPointError: If every run diverged.
        """
        if self.diverged.all():
            raise FloatingPointError(_ALL_DIVERGED)
        scores = getattr(self.validation, self.metric), self.validation.loss

        def rank(row: int) -> tuple[float, ...]:
            # Rounding keeps the order of a floating-point sum from breaking a real tie.
            means = (float(f"{_surviving(score[row]).mean:.10g}") for score in scores)
            return self.diverged[row].sum(), *means

        return self.drop_rates[min(range(len(self.drop_rates)), key=rank)]

    @property
    def differences(self) -> dict[float, Estimate]:
        """For each other rate, its validation score minus the best rate's, paired by seed."""
        scores, best = getattr(self.validation, self.metric), self.drop_rates.index(self.best_rate)
        return {
            rate: _surviving(scores[row] - scores[best])
            for row, rate in enumerate(self.drop_rates)
            if row != best
        }

    def __repr__(self) -> str:
        if self.diverged.all():
            return _ALL_DIVERGED
        unit, name = self._display_unit()
        train, validation = (getattr(s, self.metric) * unit for s in (self.train, self.validation))
        # Enough decimals for three significant figures of the best score.
        smallest = validation[self.drop_rates.index(self.best_rate)]
        digits = max(0, 2 - math.floor(math.log10(_surviving(smallest).mean or 1)))
        differences = self.differences
        lines = [["rate", "training", "validation", "above best", ""]]
        for row, rate in enumerate(self.drop_rates):
            gap, lost = differences.get(rate), self.diverged[row].sum()
            lines.append(
                [
                    f"{rate:g}",
                    f"{_surviving(train[row]).mean:.{digits}f}",
                    f"{_surviving(validation[row]):.{digits}f}",
                    "best" if gap is None else f"{_scaled(gap, unit):+.{digits}f}",
                    f"{lost} of {len(self.seeds)} seeds diverged" if lost else "",
                ]
            )
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        table = ["  ".join(map(str.rjust, line, widths)).rstrip() for line in lines]
        task = "Regression" if self.classes is None else f"{len(self.classes)} classes"
        heading = [
            f"{task}, {self.method}.",
            f"{name}: mean ± 95% interval over {len(self.seeds)} paired seeds.",
        ]
        verdict = f"Best rate: {self.best_rate:g}."
        if close := [f"{rate:g}" for rate, gap in differences.items() if gap.low <= 0]:
            verdict += f" Not clearly worse: {', '.join(close)}."
        return "\n".join([*heading, "", *table, "", verdict])

    def to_csv(self, path: str | PathLike[str]) -> None:
        """Write one row per rate and seed. Error is a fraction; a diverged run has no scores."""
        names = [f"{part}_{score}" for part in ("train", "validation") for score in Score._fields]
        with open(path, "w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(["drop_rate", "seed", *names, "diverged"])
            for (row, column), lost in np.ndenumerate(self.diverged):
                scores = ["" if lost else s[row, column] for s in (*self.train, *self.validation)]
                writer.writerow([self.drop_rates[row], self.seeds[column], *scores, lost])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw training and validation scores against the rate. Needs the `plot` extra."""
        from dropout_ref import plotting

        unit, name = self._display_unit()
        ax = ax or plotting.panel()
        order = np.argsort(self.drop_rates)
        for label, score in (("training", self.train), ("validation", self.validation)):
            runs = getattr(score, self.metric)[order] * unit
            self._band(ax, np.array(self.drop_rates)[order], runs, label=label, marker="o")
        ax.set(xlabel="Drop rate", ylabel=name)
        ax.legend()
        return ax

    def plot_history(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each rate's validation score during training. Needs the `plot` extra."""
        from dropout_ref import plotting

        unit, name = self._display_unit()
        ax = ax or plotting.panel()
        for row, rate in enumerate(self.drop_rates):
            runs = getattr(self.history, self.metric)[:, row] * unit
            self._band(ax, self.steps, runs, label=f"{rate:g}")
        ax.set(xlabel="Training step", ylabel=name)
        ax.legend(
            title="Validation, by drop rate", loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3
        )
        return ax

    @staticmethod
    def _band(ax: "Axes", x: Any, runs: np.ndarray, **style: Any) -> None:
        from dropout_ref import plotting

        plotting.band(ax, x, [_surviving(point) for point in runs], **style)

    def _display_unit(self) -> tuple[float, str]:
        if self.classes is None:
            return 1, "Root mean squared error" if self.metric == "error" else "Mean squared error"
        return (100, "Error (%)") if self.metric == "error" else (1, "Cross-entropy")


def _scaled(value: Estimate, unit: float) -> Estimate:
    return Estimate(value.mean * unit, value.margin * unit)


_ALL_DIVERGED = "Every run diverged. Lower learning_rate, set max_norm, or use standardize=True."
