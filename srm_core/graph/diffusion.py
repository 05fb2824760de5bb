"""Diffusion EMD (Tong et al., 2021) between samples of the environments."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from srm_core.arrays import Matrix
from srm_core.graph.pairs import pairwise
from srm_core.graph.transport import Cloud, lengths_between, subsample

NEIGHBOURS = 10
COARSEST_SCALE = 7
DENSE_POINTS = 1000  # up to here, a dense walk takes less time than importing a sparse one


def diffusion_matrix(clouds: Sequence[Cloud], held_out: int = 0) -> Matrix:
    """Return the distances between subsamples. See `pairwise` for the shape.

    With μₖ an environment's indicator after 2ᵏ random-walk steps, this is the L1 distance
    between the stacks of 2^(−(K−k)/2)·(μₖ − μₖ₋₁) for k = 1…K, followed by μ_K.
    """
    clouds = subsample(clouds)
    # Equal rows share a vertex, so that identical environments come out at distance 0.
    stacked = np.concatenate([each.points for each in clouds])
    points, vertex = np.unique(stacked, axis=0, return_inverse=True)
    owners = np.repeat(np.arange(len(clouds)), [len(each.points) for each in clouds])
    mass = np.zeros((len(points), len(clouds)))
    np.add.at(mass, (vertex.ravel(), owners), np.concatenate([each.masses for each in clouds]))
    walk = _random_walk(points)

    current = walk @ mass
    stack = []
    for scale in range(1, COARSEST_SCALE + 1):
        finer = current
        for _ in range(2 ** (scale - 1)):
            current = walk @ current
        stack.append(2 ** (-(COARSEST_SCALE - scale) / 2) * (current - finer))
    embedded = list(np.concatenate([*stack, current]).T.copy())
    distances = pairwise(lambda a, b: np.abs(a - b).sum(), embedded, held_out, threaded=False)
    return np.where(distances > 1e-12, distances, 0.0)  # round-off between identical environments


def _random_walk(points: Matrix) -> Any:
    """Return the column-stochastic walk on the symmetric neighbour graph, loops included."""
    # Among very few points, fewer: on a complete graph one step would erase every difference.
    reach = min(NEIGHBOURS, len(points) // 3) + 1
    if len(points) <= DENSE_POINTS:
        squared = lengths_between(points, points) ** 2
        edge = np.partition(squared, reach - 1, axis=1)[:, [reach - 1]]
        is_near = squared <= edge + 1e-13 * squared.max()
        # Where neighbours tie, the distance depends on which of them scikit-learn takes.
        if (is_near.sum(axis=1) == reach).all():
            return (is_near | is_near.T) / (is_near | is_near.T).sum(axis=0)
    from scipy import sparse
    from sklearn.neighbors import kneighbors_graph

    nearest = kneighbors_graph(points, reach, include_self=True)
    linked = sparse.csr_array(nearest.maximum(nearest.T))
    return sparse.csr_array(linked @ sparse.diags_array(1 / linked.sum(axis=0)))
