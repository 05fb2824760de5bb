"""Paired 95% percentile-bootstrap intervals for the difference between two ensembles.

Rows are resampled with replacement, the same rows for both ensembles. The seed is fixed, so a
shared link shows the same interval.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from srm_core.arrays import Indices, Mask, Vector
from srm_core.metrics.table import ACCURACY, LOG_LOSS, WORST_GROUP, Metric
from srm_core.study.scores import Outcomes

RESAMPLES = 1000
TAILS = (0.025, 0.975)
OVERLOOKED = 0.01  # the chance of ruling out the group that really is the worst
SMALL_GROUP = 100  # with fewer rows, an accuracy can be off by more than 10 points
BATCH_DRAWS = 1_000_000
ROUND_OFF = 1e-7  # solutions agree no more closely than the solver's gap


@dataclass(frozen=True)
class Difference:
    """One ensemble's score minus another's."""

    estimate: float
    low: float
    high: float

    @classmethod
    def of(cls, estimate: float, draws: Vector) -> "Difference":
        values = np.array([estimate, *np.quantile(draws, TAILS)])
        return cls(*np.where(np.abs(values) < ROUND_OFF, 0.0, values).tolist())

    def sign(self, metric: Metric) -> int:
        """Return 1 if the first is detectably better, −1 if the second is, else 0."""
        gains = [metric.gain(value) for value in (self.low, self.estimate, self.high)]
        return int(min(gains) > 0) - int(max(gains) < 0)

    def span(self, metric: Metric) -> str:
        return f"{metric.change(self.low)} to {metric.change(self.high)}"

    def text(self, metric: Metric) -> str:
        return f"{metric.change(self.estimate)} ({self.span(metric)})"


class AccuracyBootstrap:
    """Resamples of two ensembles' hits and misses.

    Rows differ only in their group and in which ensemble got them right, so one multinomial
    draw over those cells is a whole resample, however many rows there are.
    """

    def __init__(self, first: Outcomes, second: Outcomes) -> None:
        self._split = split = first.split
        cells = split.groups * 4 + first.correct * 2 + second.correct
        self._counts = np.bincount(cells, minlength=4 * len(split.group_names)).reshape(-1, 4)
        # Few rows may show no disagreement by chance, and their resamples would claim certainty.
        # Half a row each way prevents that, unless the two really are one ensemble.
        self._doubt = 0.0 if np.allclose(first.loss, second.loss, rtol=0, atol=1e-6) else 0.5

    def _resample(self, counts: Indices) -> tuple[Indices, Indices, Indices]:
        """Return each ensemble's hits and the rows, as (draws, groups). Draw 0 is as observed."""
        chances = (counts + self._doubt * np.array([0, 1, 1, 0])).ravel()
        rng = np.random.default_rng(0)
        draws = rng.multinomial(len(self._split), chances / chances.sum(), RESAMPLES)
        cells = np.vstack([counts.ravel(), draws]).reshape(RESAMPLES + 1, -1, 4)
        neither, second_only, first_only, both = cells.transpose(2, 0, 1)
        return first_only + both, second_only + both, neither + second_only + first_only + both

    def average(self) -> Difference:
        first, second, sizes = self._resample(self._counts.sum(axis=0))
        leads = ((first - second) / sizes).ravel()
        return Difference.of(leads[0], leads[1:])

    def worst_group(self) -> Difference:
        """Span the intervals of all the groups that could be the worst.

        The difference of the two minima is at least the difference in the first ensemble's worst
        group, and at most that in the second's. Resampling the minima themselves would be biased
        against whichever ensemble has the more even groups.
        """
        ranked = self._split.ranked_groups
        counts, per_group = self._counts[ranked], self.per_group()
        sizes = counts.sum(axis=1)
        first, second = counts[:, 2] + counts[:, 3], counts[:, 1] + counts[:, 3]
        return Difference(
            float((first / sizes).min() - (second / sizes).min()),
            min(per_group[group].low for group in ranked[_could_be_worst(first, sizes)]),
            max(per_group[group].high for group in ranked[_could_be_worst(second, sizes)]),
        )

    def per_group(self) -> list[Difference]:
        first, second, sizes = self._resample(self._counts)
        # A resample that misses a group altogether says nothing about it.
        leads = np.where(sizes > 0, first - second, first[0] - second[0]) / np.where(
            sizes > 0, sizes, sizes[0]
        )
        lows, highs = np.quantile(leads[1:], TAILS, axis=0).tolist()
        return list(map(Difference, leads[0].tolist(), lows, highs))


def _could_be_worst(hits: Indices, sizes: Indices) -> Mask:
    """Mark the groups whose accuracy is not clearly above that of some other group."""
    smoothed = (hits + 2) / (sizes + 4)
    variances = smoothed * (1 - smoothed) / sizes
    margin = -ndtri(OVERLOOKED / len(sizes)) * np.sqrt(variances[:, None] + variances)
    accuracies = hits / sizes
    return (accuracies[:, None] - accuracies <= margin).all(axis=1)


def differences(pairs: Sequence[tuple[Outcomes, Outcomes]], metric: Metric) -> list[Difference]:
    """Return first minus second for each pair."""
    if metric is LOG_LOSS:
        return _loss_differences([first.loss - second.loss for first, second in pairs])
    statistic = {ACCURACY: AccuracyBootstrap.average, WORST_GROUP: AccuracyBootstrap.worst_group}
    return [statistic[metric](AccuracyBootstrap(*pair)) for pair in pairs]


def mean_interval(per_row: Vector) -> Difference:
    """Return the mean of values that take few levels, such as shares of three seeds."""
    levels, counts = np.unique(per_row.round(9), return_counts=True)
    draws = np.random.default_rng(0).multinomial(len(per_row), counts / len(per_row), RESAMPLES)
    return Difference.of(per_row.mean(), draws @ levels / len(per_row))


def trial_interval(leads: Vector) -> Difference:
    """Return the mean of paired differences over two or more trials, with its t interval."""
    mean, error = leads.mean(), leads.std(ddof=1) / np.sqrt(len(leads))
    reach = stdtrit(len(leads) - 1, TAILS[1]) * error
    return Difference(float(mean), float(mean - reach), float(mean + reach))


def _loss_differences(per_row: list[Vector]) -> list[Difference]:
    """Drawing the rows is most of the work, so pairs with as many rows share their resamples."""
    found = {}
    for rows in {len(values) for values in per_row}:
        positions = [each for each, values in enumerate(per_row) if len(values) == rows]
        stacked = np.column_stack([per_row[each] for each in positions])
        rng, batch = np.random.default_rng(0), max(1, BATCH_DRAWS // rows)
        means = []
        for start in range(0, RESAMPLES, batch):
            drawn = rng.integers(rows, size=(min(batch, RESAMPLES - start), rows))
            counts = np.array([np.bincount(each, minlength=rows) for each in drawn], dtype=float)
            means.append(counts @ stacked / rows)
        for position, draws in zip(positions, np.vstack(means).T, strict=True):
            found[position] = Difference.of(per_row[position].mean(), draws)
    return [found[position] for position in range(len(per_row))]
