"""The bootstrap's shortcut for rows that are only right or wrong.

Such rows differ only in their group and in which ensemble got them right, so one multinomial
draw over those cells is a whole resample, however many rows there are.
"""

import numpy as np

from srm_core.arrays import Array, Indices, Matrix
from srm_core.metrics.difference import RESAMPLES, Difference, percentile_interval


def resampled_leads(first: Array, second: Array, groups: Indices, are_alike: bool) -> Matrix:
    """Return first minus second as (1 + RESAMPLES, groups). The first row is as observed.

    `first` and `second` say of each row whether it was right, or in what share of several seeds.
    """
    levels = np.union1d([0.0, 1.0], [first, second])
    shape = (groups.max() + 1, len(levels), len(levels))
    cells = np.ravel_multi_index((groups, *levels.searchsorted([first, second])), shape)
    counts = np.bincount(cells, minlength=np.prod(shape))
    cell_leads = (levels[:, None] - levels).ravel()
    # Few rows may show no disagreement by chance, and their resamples would claim certainty.
    # Half a row each way prevents that, unless the two really are one ensemble.
    chances = counts + (0 if are_alike else 0.5) * np.tile(np.abs(cell_leads) == 1, shape[0])
    draws = np.random.default_rng(0).multinomial(len(groups), chances / chances.sum(), RESAMPLES)
    drawn = np.vstack([counts, draws]).reshape(RESAMPLES + 1, shape[0], -1)
    sizes = drawn.sum(axis=2)
    leads = drawn @ cell_leads / np.maximum(sizes, 1)
    return np.where(sizes > 0, leads, leads[0])  # missing a group says nothing about it


def share_difference(first: Array, second: Array) -> Difference:
    """Return the difference in accuracy where only each row's hits were kept."""
    one_group = np.zeros(len(first), dtype=int)
    leads = resampled_leads(first, second, one_group, np.array_equal(first, second))
    return percentile_interval(leads[:, 0])
