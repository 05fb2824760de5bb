"""Notice fitting rows that the models seem to have trained on."""

import numpy as np

from srm_core.arrays import Mask
from srm_core.errors import listing
from srm_core.study.contents import Contents
from srm_core.study.pieces import Split

LEAST_ROWS = 100  # on fewer, held-out rows show the same signs by chance
MOST_ROWS = 5000  # that are looked at


def training_rows_warning(study: Contents) -> str | None:
    """Name the models that fit better than new rows would allow. This is a hint, not a proof."""
    fit = study.fit
    if len(fit) < LEAST_ROWS:
        return None
    is_too_good = _too_close(fit) if study.task == "regression" else _too_accurate(fit)
    if not is_too_good.any():
        return None
    names = listing(repr(study.pool.models[each]) for each in np.flatnonzero(is_too_good))
    return (
        f"The fitting rows look like training rows of {names}, to judge by the errors. "
        "Weights fitted on training rows go to whichever model overfits most: "
        "use held-out or cross-validated predictions."
    )


def _too_accurate(fit: Split) -> Mask:
    """Mark models that almost never err, if the rest err far more often or nobody errs at all."""
    rows = np.arange(0, len(fit), len(fit) // MOST_ROWS + 1)
    errors = sum(
        (fit.logit_block(block).argmax(axis=1) != fit.labels[block]).sum(axis=1)
        for block in fit.blocks(rows)
    )
    ranked = np.sort(errors)
    if not ranked.any():
        return np.full(len(ranked), len(rows) - np.bincount(fit.labels[rows]).max() >= 20)
    before_gap = ranked[:-1][
        (ranked[1:] >= 5 * (ranked[:-1] + 2)) & (ranked[:-1] <= 0.02 * len(rows))
    ]
    return errors <= before_gap.max(initial=-1)


def _too_close(fit: Split) -> Mask:
    """Mark models whose errors show one of three signs of least squares on these very rows."""
    errors = fit.predictions() - fit.labels
    products = errors @ errors.T / len(fit)
    own = np.diag(products)[:, None]
    is_exact = own[:, 0] < 1e-6 * fit.labels.var()
    # On new rows a mean error is about one standard error from 0.
    is_balanced = np.abs(errors.mean(axis=1)) < 1e-4 * np.sqrt(own[:, 0] / len(fit))
    # A forest moves each training row most of the way to its label, which leaves a small copy of
    # another model's errors. On new rows the correlation below stayed under 0.65 in trials.
    added = np.maximum(own.T - 2 * products + own, 0)
    least = 0.65 + 0.6 / np.sqrt(len(fit))
    is_copy = (products - own > least * np.sqrt(own * added)) & (3 * own < own.T)
    return is_exact | is_balanced | is_copy.any(axis=1)
