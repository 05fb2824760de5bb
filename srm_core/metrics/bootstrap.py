"""Paired 95% percentile-bootstrap intervals for the difference between two ensembles.

Rows are resampled with replacement, the same rows for both ensembles. The seed is fixed, so a
shared link shows the same interval.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import cast

import numpy as np
import scipy  # loads a submodule at first use

from srm_core.arrays import Array, Indices, Matrix, Vector
from srm_core.metrics import hits
from srm_core.metrics.difference import RESAMPLES, ROUND_OFF, Difference, percentile_intervals
from srm_core.metrics.metric import TARGET_UNIT, Metric
from srm_core.metrics.outcomes import Outcomes, group_rows
from srm_core.metrics.probabilities import log_loss
from srm_core.metrics.statistics import Mean, Statistic

OVERLOOKED = 0.01  # the chance of ruling out the group that really is the worst
BATCH_DRAWS = 250_000
MOST_KEPT_ROWS = 25_000  # the resamples of so many rows take 25 MB

Pair = tuple[Outcomes, Outcomes]


@dataclass(frozen=True)
class _Resampled:
    leads: Matrix  # (1 + RESAMPLES, groups): first minus second, as observed and in each resample
    variances: Matrix  # (2, groups): of each ensemble's own score
    size: float = 1.0  # what round-off is relative to

    def intervals(self) -> list[Difference]:
        return percentile_intervals(self.leads, self.size)


def differences(pairs: Sequence[Pair], metric: Metric) -> list[Difference]:
    """Return first minus second for each pair of outcomes on the same rows."""
    found = _resample(pairs, metric, by_group=metric.is_worst_group)
    if metric.is_worst_group:
        return [_worst_group(pair, metric, each) for pair, each in zip(pairs, found, strict=True)]
    return [each.intervals()[0] for each in found]


def group_differences(first: Outcomes, second: Outcomes, metric: Metric) -> list[Difference]:
    [found] = _resample([(first, second)], metric, by_group=True)
    return found.intervals()


def _worst_group(pair: Pair, metric: Metric, found: _Resampled) -> Difference:
    """Span the intervals of all the groups that could be the worst.

    Where more is better, the difference of the two minima is at least the difference in the first
    ensemble's worst group, and at most that in the second's. Resampling the minima themselves
    would be biased against whichever ensemble has the more even groups.
    """
    intervals = found.intervals()
    lower, upper = (
        [intervals[group] for group in _could_be_worst(*each, metric)]
        for each in zip(pair, found.variances, strict=True)
    )
    if not metric.greater_is_better:
        lower, upper = upper, lower
    estimate = pair[0].score(metric) - pair[1].score(metric)
    return Difference(
        0.0 if abs(estimate) < ROUND_OFF * found.size else estimate,
        min((each.low for each in lower), default=np.nan),
        max((each.high for each in upper), default=np.nan),
    )


def _could_be_worst(outcomes: Outcomes, variances: Vector, metric: Metric) -> Indices:
    """Return the groups whose score is not clearly better than that of some other group."""
    groups = outcomes.counted_groups(metric)
    gains, variances = metric.gain(1) * outcomes.by_group(metric)[groups], variances[groups]
    margin = -scipy.special.ndtri(OVERLOOKED / max(len(groups), 1)) * np.sqrt(
        variances[:, None] + variances
    )
    return groups[(gains[:, None] - gains <= margin).all(axis=1)]


def _resample(pairs: Sequence[Pair], metric: Metric, by_group: bool) -> list[_Resampled]:
    if pairs and all(first.split.row_weights is None for first, _ in pairs):
        sample = pairs[0][0].statistic(metric, slice(1))
        if isinstance(sample, Mean) and sample.values.dtype == bool:
            return [_resample_hits(pair, metric, by_group) for pair in pairs]
    distinct = dict.fromkeys(each for pair in pairs for each in pair)
    scores: dict[Outcomes, Matrix] = {}
    for split in {each.split for each in distinct}:
        alike = [each for each in distinct if each.split is split]
        scores.update(zip(alike, _resampled_scores(alike, metric, by_group), strict=True))
    found = []
    for first, second in pairs:
        both = np.array([scores[first], scores[second]])
        leads = both[0] - both[1]
        leads[1:] = np.nan_to_num(leads[1:])  # an undefined score shows no difference
        variances = np.nan_to_num(both - both[:, :1]).var(axis=1)
        size = np.nanmax(both[:, 0]) if metric.unit == TARGET_UNIT else 1.0
        found.append(_Resampled(leads, variances, size))
    return found


def _resample_hits(pair: Pair, metric: Metric, by_group: bool) -> _Resampled:
    first, second = (cast(Mean, each.statistic(metric)).values for each in pair)
    groups = pair[0].split.groups * by_group
    losses = (log_loss(each.split.labels, each.prediction).values for each in pair)
    are_alike = np.allclose(next(losses), next(losses), rtol=0, atol=1e-6)
    sizes = np.bincount(groups)
    smoothed = (np.array([np.bincount(groups, each) for each in (first, second)]) + 2) / (sizes + 4)
    leads = hits.resampled_leads(first, second, groups, are_alike)
    return _Resampled(leads, smoothed * (1 - smoothed) / sizes)


def _resampled_scores(outcomes: Sequence[Outcomes], metric: Metric, by_group: bool) -> Array:
    """Return (outcomes, 1 + RESAMPLES, groups) scores on one split, first as observed."""
    split = outcomes[0].split
    parts: Sequence[Indices | slice] = group_rows(split) if by_group else [slice(None)]
    statistics = [_together([each.statistic(metric, rows) for each in outcomes]) for rows in parts]
    batches = []
    with np.errstate(divide="ignore", invalid="ignore"):
        for counts in row_counts(len(split.labels)):
            weights = counts * (1.0 if split.row_weights is None else split.row_weights[:, None])
            pieces = zip(statistics, parts, strict=True)
            batches.append(np.stack([score(weights[rows].T) for score, rows in pieces], axis=-1))
    return np.concatenate(batches, axis=1)


def _together(statistics: Sequence[Statistic]) -> Statistic:
    """Return the function that gives (statistics, resamples). Means share one matrix product."""
    means = [each for each in statistics if isinstance(each, Mean)]
    if not means:
        return lambda weights: np.array([each(weights) for each in statistics])
    values = np.array([*(each.values for each in means), np.ones(len(means[0].values))])

    def statistic(weights: Array) -> Array:
        totals = values @ weights.T
        return means[0].then(totals[:-1] / totals[-1])

    return statistic


def row_counts(rows: int) -> Iterable[Indices]:
    """Return how often each row is drawn, as (rows, resamples) batches: first once each."""
    return _kept_counts(rows) if rows <= MOST_KEPT_ROWS else _draw_counts(rows)


@lru_cache(4)  # drawing is most of the work
def _kept_counts(rows: int) -> list[Indices]:
    return list(_draw_counts(rows))


def _draw_counts(rows: int) -> Iterator[Indices]:
    yield np.ones((rows, 1), dtype=np.uint8)
    rng, batch = np.random.default_rng(0), max(8, BATCH_DRAWS // rows)
    for start in range(0, RESAMPLES, batch):
        drawn = rng.integers(rows, size=(min(batch, RESAMPLES - start), rows))
        counts = np.array([np.bincount(each, minlength=rows) for each in drawn], dtype=np.uint8)
        yield counts.T.copy()
