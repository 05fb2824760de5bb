"""Decorr (Liao, Wu and Yan, 2022): cut rows into parts within which features are uncorrelated.

This follows a third party's description of the method, not the Decorr paper itself.
"""

import numpy as np
from scipy.special import expit, logit

from srm_core.arrays import Indices, Matrix, Vector

STEPS, STEP_SIZE = 300, 0.1
SIZE_PENALTY = 100


def decorr(points: Matrix, count: int, rng: np.random.Generator) -> Indices:
    """Return each row's part. Part j takes about 1/(count − j) of the rows that remain."""
    parts = np.full(len(points), count - 1)
    remaining = np.arange(len(points))
    for part in range(count - 1):
        rows = points[remaining]
        varying = rows[:, np.ptp(rows, axis=0) > 0]
        scaled = ((varying - varying.mean(axis=0)) / varying.std(axis=0)).astype(np.float32)
        chances = _row_weights(scaled, 1 / (count - part))
        luck = rng.random(len(rows)) - chances
        # At least one row joins, and one stays for each later part.
        size = np.clip((luck < 0).sum(), 1, len(rows) - (count - part - 1))
        joining, staying = np.split(np.argsort(luck), [size])
        parts[remaining[joining]] = part
        remaining = remaining[np.sort(staying)]
    return parts


def gradient(points: Matrix, weights: Vector, share: float) -> Vector:
    """Return the gradient in u of ‖R(u) − I‖² + 100·(mean(u) − share)², R the correlations."""
    total = weights.sum()
    centred = points - weights @ points / total
    covariance = (centred.T * weights) @ centred / total
    variances = np.diag(covariance) + 1e-12
    scales = np.sqrt(np.outer(variances, variances))
    excess = covariance / scales
    np.fill_diagonal(excess, 0)
    by_covariance = 2 * excess / scales - np.diag(2 * (excess**2).sum(axis=1) / variances)
    by_row = np.einsum("ij,ij->i", centred @ by_covariance, centred) / total
    return by_row + 2 * SIZE_PENALTY * (weights.mean() - share) / len(weights)


def _row_weights(points: Matrix, share: float) -> Vector:
    """Adam on the weights' logits. Written out, so that clustering does not need torch."""
    logits = np.full(len(points), logit(share), dtype=np.float32)
    mean, square = np.zeros_like(logits), np.zeros_like(logits)
    for step in range(1, STEPS + 1):
        weights = expit(logits)
        slope = gradient(points, weights, share) * weights * (1 - weights)
        mean += 0.1 * (slope - mean)
        square += 0.001 * (slope**2 - square)
        spread = np.sqrt(square / (1 - 0.999**step)) + 1e-12
        logits -= STEP_SIZE * mean / (1 - 0.9**step) / spread
    return expit(logits)
