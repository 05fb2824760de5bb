"""Paired 95% percentile-bootstrap intervals for the difference between two ensembles.

Rows are resampled with replacement, the same rows for both ensembles. The seed is fixed, so a
shared link shows the same interval.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from srm_core.arrays import Array, Indices, Matrix, Vector
from srm_core.metrics import hits
from srm_core.metrics.difference import RESAMPLES, Difference, percentile_interval
from srm_core.metrics.metric import Mean, Metric
from srm_core.metrics.outcomes import Outcomes, group_rows
from srm_core.metrics.probabilities import log_loss

OVERLOOKED = 0.01  # the chance of ruling out the group that really is the worst
BATCH_DRAWS = 250_000

Pair = tuple[Outcomes, Outcomes]


@dataclass(frozen=True)
class _Resampled:
    leads: Matrix  # (1 + RESAMPLES, groups): first minus second, as observed and in each resample
    variances: Matrix  # (2, groups): of each ensemble's own score


def differences(pairs: Sequence[Pair], metric: Metric) -> list[Difference]:
    """Return first minus second for each pair of outcomes on the same rows."""
    found = _resample(pairs, metric, by_group=metric.is_worst_group)
    if metric.is_worst_group:
        return [_worst_group(pair, metric, each) for pair, each in zip(pairs, found, strict=True)]
    return [percentile_interval(each.leads[:, 0]) for each in found]


def group_differences(first: Outcomes, second: Outcomes, metric: Metric) -> list[Difference]:
    [found] = _resample([(first, second)], metric, by_group=True)
    return [percentile_interval(leads) for leads in found.leads.T]


def _worst_group(pair: Pair, metric: Metric, found: _Resampled) -> Difference:
    """Span the intervals of all the groups that could be the worst.

    Where more is better, the difference of the two minima is at least the difference in the first
    ensemble's worst group, and at most that in the second's. Resampling the minima themselves
    would be biased against whichever ensemble has the more even groups.
    """
    lower, upper = (
        [percentile_interval(found.leads[:, group]) for group in _could_be_worst(*each, metric)]
        for each in zip(pair, found.variances, strict=True)
    )
    if not metric.greater_is_better:
        lower, upper = upper, lower
    return Difference(
        pair[0].score(metric) - pair[1].score(metric),
        min((each.low for each in lower), default=np.nan),
        max((each.high for each in upper), default=np.nan),
    )


def _could_be_worst(outcomes: Outcomes, variances: Vector, metric: Metric) -> Indices:
    """Return the groups whose score is not clearly better than that of some other group."""
    groups = outcomes.counted_groups(metric)
    gains, variances = metric.gain(1) * outcomes.by_group(metric)[groups], variances[groups]
    margin = -ndtri(OVERLOOKED / max(len(groups), 1)) * np.sqrt(variances[:, None] + variances)
    return groups[(gains[:, None] - gains <= margin).all(axis=1)]


def _resample(pairs: Sequence[Pair], metric: Metric, by_group: bool) -> list[_Resampled]:
    if pairs and all(first.split.row_weights is None for first, _ in pairs):
        sample = pairs[0][0].statistic(metric, slice(1))
        if isinstance(sample, Mean) and sample.values.dtype == bool:
            return [_resample_hits(pair, metric, by_group) for pair in pairs]
    # Drawing the rows is much of the work, so outcomes with as many rows share their resamples.
    distinct = dict.fromkeys(each for pair in pairs for each in pair)
    scores: dict[Outcomes, Matrix] = {}
    for size in {len(each.prediction) for each in distinct}:
        alike = [each for each in distinct if len(each.prediction) == size]
        scores.update(zip(alike, _resampled_scores(alike, metric, by_group), strict=True))
    found = []
    for pair in pairs:
        both = np.ma.masked_invalid([scores[each] for each in pair])
        leads = (both[0] - both[1]).filled(0)  # an undefined score shows no difference
        leads[0] = scores[pair[0]][0] - scores[pair[1]][0]
        found.append(_Resampled(leads, both.var(axis=1).filled(np.inf)))
    return found


def _resample_hits(pair: Pair, metric: Metric, by_group: bool) -> _Resampled:
    first, second = (each.statistic(metric).values for each in pair)  # type: ignore[attr-defined]
    groups = pair[0].split.groups * by_group
    losses = (log_loss(each.split.labels, each.prediction).values for each in pair)
    are_alike = np.allclose(next(losses), next(losses), rtol=0, atol=1e-6)
    sizes = np.bincount(groups)
    smoothed = (np.array([np.bincount(groups, each) for each in (first, second)]) + 2) / (sizes + 4)
    leads = hits.resampled_leads(first, second, groups, are_alike)
    return _Resampled(leads, smoothed * (1 - smoothed) / sizes)


def _resampled_scores(outcomes: Sequence[Outcomes], metric: Metric, by_group: bool) -> list[Matrix]:
    """Return (1 + RESAMPLES, groups) scores for each. The first row is as observed."""
    parts = {each.split: group_rows(each.split) if by_group else [slice(None)] for each in outcomes}
    statistics = {
        each: [each.statistic(metric, rows) for rows in parts[each.split]] for each in outcomes
    }
    scores: dict[Outcomes, list[Array]] = {each: [] for each in outcomes}
    with np.errstate(divide="ignore", invalid="ignore"):
        for counts in _row_counts(len(outcomes[0].prediction)):
            weights = {}
            for split, part in parts.items():
                scaled = counts if split.row_weights is None else counts * split.row_weights
                weights[split] = [scaled[:, rows] for rows in part]
            for each in outcomes:
                pieces = zip(statistics[each], weights[each.split], strict=True)
                scores[each].append(np.column_stack([score(own) for score, own in pieces]))
    return [np.vstack(batches) for batches in scores.values()]


def _row_counts(rows: int) -> Iterator[Matrix]:
    """Yield how often each row is drawn, as (resamples, rows): first once each, then at random."""
    yield np.ones((1, rows))
    rng, batch = np.random.default_rng(0), max(1, BATCH_DRAWS // rows)
    for start in range(0, RESAMPLES, batch):
        drawn = rng.integers(rows, size=(min(batch, RESAMPLES - start), rows))
        yield np.array([np.bincount(each, minlength=rows) for each in drawn], dtype=float)
