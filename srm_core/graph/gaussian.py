"""Squared 2-Wasserstein distances between Gaussian fits of the environments.

Each function returns the matrix among its environments or, given `held_out`, the one from that
many last environments to the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from srm_core.arrays import Array, Matrix, Vector
from srm_core.graph.pairs import pairwise

BATCH_ROWS = 8192
THREADED_WIDTH = 100  # features; narrower matrices take less time than handing them to a thread


@dataclass(frozen=True)
class Gaussian:
    """A mean, and a covariance F·Fᵀ. F has one orthogonal column per direction that varies."""

    mean: Vector
    factor: Matrix  # (features, rank)

    @classmethod
    def from_rows(cls, rows: Array, weights: Vector | None = None) -> "Gaussian":
        if len(rows) >= rows.shape[1]:
            return Moments.from_rows(rows, weights).gaussian()
        # With fewer rows than features, the rows' Gram matrix is the smaller one to decompose.
        mean, shares = mean_and_shares(rows, weights)
        scaled = (rows - mean) * np.sqrt(shares[:, None])
        factor = scaled.T @ _directions(scaled @ scaled.T)[1]
        return cls(mean, factor[:, factor.any(axis=0)])

    @cached_property
    def trace(self) -> float:
        return float(np.vdot(self.factor, self.factor))

    def root(self) -> Matrix:
        """Return Σ^½."""
        half = self.factor / np.sqrt(np.linalg.norm(self.factor, axis=0))
        return half @ half.T


@dataclass(frozen=True)
class Moments:
    """The mean and the population covariance of one environment's features."""

    mean: Vector
    covariance: Matrix

    @classmethod
    def from_rows(cls, rows: Array, weights: Vector | None = None) -> "Moments":
        """Accumulate in float64, a batch at a time, whatever the type of `rows`."""
        mean, shares = mean_and_shares(rows, weights)
        covariance = np.zeros((len(mean), len(mean)))
        for start in range(0, len(rows), BATCH_ROWS):
            batch = slice(start, start + BATCH_ROWS)
            scaled = (rows[batch] - mean) * np.sqrt(shares[batch, None])
            covariance += scaled.T @ scaled
        return cls(mean, covariance)

    def gaussian(self) -> Gaussian:
        varies = np.diag(self.covariance) > 0  # most indicators are constant in one environment
        values, vectors = _directions(self.covariance[np.ix_(varies, varies)])
        factor = np.zeros((len(self.mean), len(values)))
        factor[varies] = vectors * np.sqrt(values)
        return Gaussian(self.mean, factor)


def mean_and_shares(rows: Array, weights: Vector | None) -> tuple[Vector, Vector]:
    if weights is None:
        return rows.mean(axis=0, dtype=np.float64), np.full(len(rows), 1 / len(rows))
    return weights @ rows / weights.sum(), weights / weights.sum()


def _directions(symmetric: Matrix) -> tuple[Vector, Matrix]:
    """Return the eigenvalues that are more than round-off, and their vectors."""
    values, vectors = np.linalg.eigh(symmetric)
    is_real = values > 1e-15 * values.max(initial=0)
    return values[is_real], vectors[:, is_real]


def w2_matrix(fits: Sequence[Gaussian], held_out: int = 0) -> Matrix:
    """Return ‖μᵢ − μⱼ‖² + ‖Σᵢ^½ − Σⱼ^½‖²_F, the commuting form in the paper's Algorithm 1."""

    def squared(first: tuple[Gaussian, Matrix], second: tuple[Gaussian, Matrix]) -> float:
        gap = first[1] - second[1]
        return _with_means(first[0], second[0], float(np.vdot(gap, gap)))

    rooted = [(each, each.root()) for each in fits]
    return pairwise(squared, rooted, held_out, len(fits[0].mean) >= THREADED_WIDTH)


def bures_matrix(fits: Sequence[Gaussian], held_out: int = 0) -> Matrix:
    """Return ‖μᵢ − μⱼ‖² + tr(Σᵢ + Σⱼ − 2(Σⱼ^½ Σᵢ Σⱼ^½)^½), the full Gaussian form."""
    return pairwise(_bures, fits, held_out, len(fits[0].mean) >= THREADED_WIDTH)


def _bures(first: Gaussian, second: Gaussian) -> float:
    # The cross term is the nuclear norm of FᵢᵀFⱼ, which is only as large as the two ranks.
    product, traces = first.factor.T @ second.factor, first.trace + second.trace
    product = product.T if len(product) > product.shape[1] else product
    # Eigenvalues are faster than singular values, but lose half the digits of the smallest.
    squares = np.linalg.eigvalsh(product @ product.T)
    spread = traces - 2 * np.sqrt(np.maximum(squares, 0)).sum()
    lost = np.sum(1e-16 * squares[-1:] / np.sqrt(np.abs(squares) + 1e-16 * squares[-1:] + 1e-300))
    if lost > 1e-8 * spread:
        spread = traces - 2 * np.linalg.svd(product, compute_uv=False).sum()
    return _with_means(first, second, spread)


def _with_means(first: Gaussian, second: Gaussian, spread: float) -> float:
    squared = float(np.sum((first.mean - second.mean) ** 2) + spread)
    # Priors depend on ratios of distances, so noise between identical environments must be 0.
    noise = sum(1e-12 * each.trace + 1e-24 * each.mean @ each.mean for each in (first, second))
    return squared if squared > noise else 0.0
