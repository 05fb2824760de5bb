"""Predict the destination's biases from the sources' own, with a Gaussian process.

How much environments differ is not known, so each covariance on a small grid is weighted by its
marginal likelihood. A trend is followed only as far as the sources give evidence of one.
"""

from itertools import product

import numpy as np

from srm_core.aiming.recalibration import OwnBiases
from srm_core.arrays import Array, Vector

# Standard deviations, in log probabilities or in standard deviations of the label.
STEPS = np.array([0.01, 0.03, 0.1, 0.3])
PLACE_SPREADS = np.array([0.02, 0.05, 0.1, 0.2, 0.4, 0.8])


def period_covariances(times: Vector) -> Array:
    """A level, plus a trend, a random walk and each period's own noise. The target comes last."""
    centred = times - times[:-1].mean()
    apart = np.abs(centred[:, None] - centred)
    walk = (np.abs(centred)[:, None] + np.abs(centred) - apart) / 2
    parts = [np.outer(centred, centred), walk, np.eye(len(times))]
    return 1 + np.tensordot(np.array(list(product(STEPS**2, repeat=3))), parts, axes=1)


def place_covariances(sources: int) -> Array:
    """A small common level, plus each place's own."""
    return 0.02 + PLACE_SPREADS[:, None, None] ** 2 * np.eye(sources + 1)


def forecast_biases(own: OwnBiases, sizes: Vector, covariances: Array) -> tuple[Vector, float]:
    """Return the mean of the last environment's biases, and their variance."""
    # Scaled by √n, an output's noise is the same in every source, so one eigenbasis serves all.
    roots, outputs = np.sqrt(sizes), len(own.values)
    signal, basis = np.linalg.eigh(covariances[:, :-1, :-1] * roots[:, None] * roots)
    observed = (own.values * roots) @ basis
    shared = (covariances[:, -1:, :-1] * roots) @ basis
    totals = signal[:, None] + own.row_variances[:, None]

    free_share = (outputs - 1) / outputs or 1.0  # the classes' biases sum to 0
    evidence = -free_share * (observed**2 / totals + np.log(totals)).sum(axis=(1, 2)) / 2
    chances = np.exp(evidence - evidence.max())
    chances /= chances.sum()

    means = (shared * observed / totals).sum(axis=2)
    variances = covariances[:, -1, -1, None] - (shared**2 / totals).sum(axis=2)
    mean = chances @ means
    return mean, float((chances @ (variances + (means - mean) ** 2)).mean())
