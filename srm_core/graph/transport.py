"""Earth mover's distances between samples of the environments: exact, and by diffusion."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist, pdist, squareform

from srm_core.arrays import Array, Matrix, Vector

SAMPLE_ROWS = 4000
ROWS_PER_ENVIRONMENT = (30, 400)
MOST_THREADS = 8
NEIGHBOURS = 10
COARSEST_SCALE = 7

Weights = Sequence[Vector | None] | None  # per sample, of its rows
Cloud = tuple[Matrix, Vector]  # points, and their masses, which sum to 1


def keep_pot_from_importing_torch() -> None:
    """POT imports every array library that it finds. Only our own programs may change that."""
    for library in ("PYTORCH", "JAX", "CUPY", "TENSORFLOW"):
        os.environ.setdefault(f"POT_BACKEND_DISABLE_{library}", "1")


def emd_matrix(samples: Sequence[Array], weights: Weights = None) -> Matrix:
    """Return the exact earth mover's distances, with Euclidean cost, between subsamples."""
    import ot  # slow to import, and only needed while a study is built
    from joblib import cpu_count

    def cost(pair: tuple[Cloud, Cloud]) -> float:
        points, masses = zip(*pair, strict=True)
        return float(ot.emd2(*masses, cdist(*points), numItermax=10_000_000))

    # POT frees the GIL, and this is the slowest step in saving a study.
    with ThreadPoolExecutor(min(MOST_THREADS, cpu_count())) as threads:
        costs = list(threads.map(cost, combinations(_subsample(samples, weights), 2)))
    return squareform(np.array(costs, dtype=float))


def diffusion_matrix(samples: Sequence[Array], weights: Weights = None) -> Matrix:
    """Return Diffusion EMD (Tong et al., 2021) between subsamples.

    With μₖ an environment's indicator after 2ᵏ random-walk steps, this is the L1 distance
    between the stacks of 2^(−(K−k)/2)·(μₖ − μₖ₋₁) for k = 1…K, followed by μ_K.
    """
    subsamples, masses = zip(*_subsample(samples, weights), strict=True)
    # Equal rows share a vertex, so that identical environments come out at distance 0.
    points, vertex = np.unique(np.concatenate(subsamples), axis=0, return_inverse=True)
    sizes = np.array([len(rows) for rows in subsamples])
    mass = np.zeros((len(points), len(sizes)))
    np.add.at(
        mass, (vertex.ravel(), np.repeat(np.arange(len(sizes)), sizes)), np.concatenate(masses)
    )
    walk = _random_walk(points)

    current = walk @ mass
    stack = []
    for scale in range(1, COARSEST_SCALE + 1):
        finer = current
        for _ in range(2 ** (scale - 1)):
            current = walk @ current
        stack.append(2 ** (-(COARSEST_SCALE - scale) / 2) * (current - finer))
    return squareform(pdist(np.concatenate([*stack, current]).T, "cityblock"))


def _random_walk(points: Matrix) -> sparse.csr_array:
    """Return the column-stochastic walk on the symmetric neighbour graph, loops included."""
    from sklearn.neighbors import kneighbors_graph  # slow to import, as above

    # Among very few points, fewer: on a complete graph one step would erase every difference.
    reach = min(NEIGHBOURS, len(points) // 3) + 1
    nearest = kneighbors_graph(points, reach, include_self=True)
    linked = sparse.csr_array(nearest.maximum(nearest.T))
    return sparse.csr_array(linked @ sparse.diags_array(1 / linked.sum(axis=0)))


def _subsample(samples: Sequence[Array], weights: Weights) -> list[Cloud]:
    most = int(np.clip(SAMPLE_ROWS // len(samples), *ROWS_PER_ENVIRONMENT))
    clouds = []
    for rows, own in zip(samples, weights or [None] * len(samples), strict=True):
        # A fresh generator each time makes the draw independent of the environments' order.
        drawn = np.random.default_rng(0).permutation(len(rows))[:most]
        masses = np.ones(len(drawn)) if own is None else own[drawn]
        clouds.append((rows[drawn].astype(float), masses / masses.sum()))
    return clouds
