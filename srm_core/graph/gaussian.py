"""Squared 2-Wasserstein distances between Gaussian fits of the environments."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.spatial.distance import pdist, squareform

from srm_core.arrays import Array, Matrix, Vector

BATCH_ROWS = 8192


@dataclass(frozen=True)
class Moments:
    """The mean and the population covariance of one environment's features."""

    mean: Vector
    covariance: Matrix

    @classmethod
    def from_rows(cls, rows: Array, weights: Vector | None = None) -> "Moments":
        """Accumulate in float64, a batch at a time, whatever the type of `rows`."""
        shares = np.full(len(rows), 1 / len(rows)) if weights is None else weights / weights.sum()
        mean = rows.mean(axis=0, dtype=np.float64) if weights is None else shares @ rows
        covariance = np.zeros((len(mean), len(mean)))
        for start in range(0, len(rows), BATCH_ROWS):
            batch = slice(start, start + BATCH_ROWS)
            scaled = (rows[batch] - mean) * np.sqrt(shares[batch, None])
            covariance += scaled.T @ scaled
        return cls(mean, covariance)

    def root(self) -> Matrix:
        """Return Σ^½. Singular covariances are normal, so round-off below zero is clipped."""
        values, vectors = np.linalg.eigh(self.covariance)
        half = vectors * np.maximum(values, 0) ** 0.25
        return half @ half.T


def w2_matrix(moments: Sequence[Moments]) -> Matrix:
    """Return ‖μᵢ − μⱼ‖² + ‖Σᵢ^½ − Σⱼ^½‖²_F, the commuting form in the paper's Algorithm 1."""
    points = [np.concatenate([each.mean, each.root().ravel()]) for each in moments]
    return _without_round_off(squareform(pdist(points, "sqeuclidean")), moments)


def bures_matrix(moments: Sequence[Moments]) -> Matrix:
    """Return ‖μᵢ − μⱼ‖² + tr(Σᵢ + Σⱼ − 2(Σⱼ^½ Σᵢ Σⱼ^½)^½), the full Gaussian form."""
    roots = [each.root() for each in moments]
    traces = [np.sum(root**2) for root in roots]
    squared = squareform(pdist([each.mean for each in moments], "sqeuclidean"))
    for i, j in combinations(range(len(moments)), 2):
        # The cross term is a nuclear norm, which needs no second matrix square root.
        cross = np.linalg.svd(roots[i] @ roots[j], compute_uv=False).sum()
        squared[i, j] = squared[j, i] = squared[i, j] + traces[i] + traces[j] - 2 * cross
    return _without_round_off(squared, moments)


def _without_round_off(squared: Matrix, moments: Sequence[Moments]) -> Matrix:
    # Priors depend on ratios of distances, so noise between identical environments must be 0.
    noise = np.array(
        [1e-12 * np.trace(each.covariance) + 1e-24 * each.mean @ each.mean for each in moments]
    )
    return np.where(squared > noise[:, None] + noise, squared, 0.0)
