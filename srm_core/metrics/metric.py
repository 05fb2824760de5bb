"""What a metric is, and how its values are written."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from srm_core.arrays import Array, Vector

# From (rows,) weights to a score, or from (resamples, rows) weights to one score per resample.
# The score is NaN where it is undefined.
Statistic = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class Mean:
    """The statistic that averages one value per row."""

    values: Array

    def __call__(self, weights: Array) -> Array:
        return weights @ self.values / weights.sum(axis=-1)


@dataclass(frozen=True)
class Metric:
    """A function of labels, a prediction and row weights.

    `statistic(labels, prediction)` does the work that needs no weights, once, and returns the
    rest as a function of them, which the bootstrap calls with a thousand sets.
    """

    key: str
    noun: str
    statistic: Callable[[Array, Array], Statistic]
    greater_is_better: bool
    unit: str = ""  # of a difference. A metric in "points" is a share, written in percent.
    is_worst_group: bool = False

    def __call__(
        self, labels: Array, prediction: Array, row_weights: Vector | None = None
    ) -> float:
        weights = np.ones(len(labels)) if row_weights is None else row_weights
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(self.statistic(labels, prediction)(weights))

    @property
    def overall(self) -> "Metric":
        return replace(self, key=self.key.removeprefix("worst_group_"), is_worst_group=False)

    @property
    def in_worst_group(self) -> "Metric":
        return replace(self, key=f"worst_group_{self.overall.key}", is_worst_group=True)

    @property
    def name(self) -> str:
        return f"worst-group {self.noun}" if self.is_worst_group else self.noun

    @property
    def title(self) -> str:
        return self.name[0].upper() + self.name[1:]

    @property
    def is_share(self) -> bool:
        return self.unit == "points"

    @property
    def scale(self) -> int:
        return 100 if self.is_share else 1

    def gain(self, difference: float) -> float:
        """Return a difference with its sign turned so that more is better."""
        return difference if self.greater_is_better else -difference

    def level(self, value: float) -> str:
        return f"{value:.1%}" if self.is_share else f"{value:.4f}"

    def change(self, value: float) -> str:
        digits = 2 if self.is_share else 4
        while value and not round(value * self.scale, digits) and digits < 7:
            digits += 1  # a sign must not stand before nothing but zeros
        text = f"{value * self.scale:+.{digits}f}"
        return text[1:] if value == 0 else text.replace("-", "−")

    def amount(self, value: float) -> str:
        """Write a change with its unit, if it has one."""
        return f"{self.change(value)} {self.unit}".rstrip()

    def with_unit(self, heading: str) -> str:
        return f"{heading}, {self.unit}" if self.unit else heading
