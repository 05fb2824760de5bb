"""Places for the graph's nodes on a page."""

import numpy as np

from srm_core.arrays import Matrix
from srm_core.graph.distances import DISTANCES, Distances

SWEEPS = 200


def place_nodes(distances: Distances, metric: str) -> Matrix:
    """Return (x, y) for each environment, then each held-out one, with the long axis level.

    Stress majorisation on log(1 + 2D / median D): the logarithm keeps the order of distances,
    and stops one far environment from squeezing the rest into a dot.
    """
    inside, outside = len(distances.between), len(distances.held_out)
    count = inside + outside
    known = np.zeros((count, count))
    known[:, :inside] = np.vstack([distances.between, distances.held_out])
    known[:inside, inside:] = distances.held_out.T
    lengths = DISTANCES[metric].lengths(known)
    typical = np.median(lengths[lengths > 0]) if lengths.any() else 1.0
    # Coinciding environments still need room of their own.
    target = np.maximum(np.log1p(2 * lengths / typical), 0.05)
    weights = 1 / target**2
    weights[inside:, inside:] = 0  # distances among held-out environments are not recorded
    np.fill_diagonal(weights, 0)

    # Rows of the distance matrix are a rough embedding; the circle breaks any ties.
    angles = 2 * np.pi * np.arange(count) / count
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    points = _principal_plane(np.column_stack([target[:, :inside], 0.01 * circle]))
    inverse = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, rcond=1e-10)
    for _ in range(SWEEPS):
        apart = np.linalg.norm(points[:, None] - points, axis=2)
        pull = weights * target / np.maximum(apart, 1e-9)
        points = inverse @ (np.diag(pull.sum(axis=1)) - pull) @ points
    points = _principal_plane(points)
    # Fix the mirror image, so that the first environment (the earliest year, say) is top left.
    return points * np.where(points[0] > 0, -1, 1)


def _principal_plane(points: Matrix) -> Matrix:
    centred = points - points.mean(axis=0)
    return centred @ np.linalg.svd(centred)[2][:2].T
