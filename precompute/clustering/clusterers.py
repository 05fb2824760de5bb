"""Four ways to cluster. Each fits on the training rows, and returns a number for every row."""

from collections.abc import Callable

import numpy as np
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.metrics import pairwise_distances_argmin, pairwise_distances_argmin_min
from sklearn.neighbors import NearestNeighbors

from precompute.clustering.decorr import decorr
from srm_core.arrays import Indices, Matrix

SUBSAMPLE = 4000  # hierarchical clustering and DBSCAN need memory in the square of this
CORE_NEIGHBOURS = 5
NOISE = -1


def _kmeans(points: Matrix, train: Indices, count: int, seed: int) -> Indices:
    return KMeans(count, n_init=10, random_state=seed).fit(points[train]).predict(points)


def _hierarchical(points: Matrix, train: Indices, count: int, seed: int) -> Indices:
    sample = _subsample(points, train, seed)
    return AgglomerativeClustering(count).fit_predict(sample)[
        pairwise_distances_argmin(points, sample)
    ]


def _dbscan(points: Matrix, train: Indices, count: int, seed: int) -> Indices:
    """DBSCAN has a radius and no k, so try radii: keep the k − 1 largest clusters, and noise."""
    sample = _subsample(points, train, seed)
    neighbours = NearestNeighbors(n_neighbors=min(CORE_NEIGHBOURS, len(sample))).fit(sample)
    reaches = neighbours.kneighbors(sample)[0][:, -1]
    radii = np.unique(np.maximum(np.quantile(reaches, np.linspace(0.05, 0.9, 18)), 1e-6))
    fits = [DBSCAN(radius, min_samples=CORE_NEIGHBOURS).fit(sample) for radius in radii]

    def largest(fit: DBSCAN) -> Indices:
        sizes = np.bincount(fit.labels_[fit.labels_ != NOISE])
        return np.argsort(-sizes, kind="stable")[: count - 1]

    best = max(fits, key=lambda fit: (len(largest(fit)), np.isin(fit.labels_, largest(fit)).sum()))
    cores = best.core_sample_indices_
    cores = cores[np.isin(best.labels_[cores], largest(best))]
    if not len(cores):
        return np.full(len(points), NOISE)
    nearest, distances = pairwise_distances_argmin_min(points, sample[cores])
    return np.where(distances <= best.eps, best.labels_[cores][nearest], NOISE)


def _decorr(points: Matrix, train: Indices, count: int, seed: int) -> Indices:
    """Decorr has no rule for a new row, so that goes with its nearest training row."""
    found = np.zeros(len(points), dtype=np.intp)
    found[train] = decorr(points[train], count, np.random.default_rng(seed))
    if len(others := np.setdiff1d(np.arange(len(points)), train)):
        found[others] = found[train][pairwise_distances_argmin(points[others], points[train])]
    return found


def _subsample(points: Matrix, train: Indices, seed: int) -> Matrix:
    return points[np.random.default_rng(seed).permutation(train)[:SUBSAMPLE]]


CLUSTERERS: dict[str, Callable[[Matrix, Indices, int, int], Indices]] = {
    "kmeans": _kmeans,
    "hierarchical": _hierarchical,
    "dbscan": _dbscan,
    "decorr": _decorr,
}
