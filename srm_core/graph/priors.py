"""Centrality measures. Normalised to sum to 1, each is a prior over environments (Eq. 6)."""

from collections.abc import Callable

import numpy as np

from srm_core.arrays import Vector
from srm_core.graph.pruning import Graph

KATZ_DAMPING = 0.85  # α as a share of its upper limit, 1 / spectral radius


def closeness(graph: Graph) -> Vector:
    """Return 1 / (the sum of shortest-path lengths); 0 where all environments coincide."""
    paths = np.where(graph.edges, graph.distances, np.inf)
    np.fill_diagonal(paths, 0)
    # Floyd–Warshall. At this size SciPy's input checks cost more than the algorithm.
    for via in range(len(paths)):
        np.minimum(paths, paths[:, via, None] + paths[via], out=paths)
    totals = paths.sum(axis=1)
    return 1 / totals if totals.all() else np.zeros(len(paths))


def katz(graph: Graph) -> Vector:
    """Return (I − αA)⁻¹·1 for the similarities A."""
    similarities = graph.similarities()
    radius = np.linalg.eigvalsh(similarities)[-1]
    alpha = KATZ_DAMPING / radius if radius > 0 else 0.0
    count = len(similarities)
    return np.linalg.solve(np.eye(count) - alpha * similarities, np.ones(count))


def laplacian(graph: Graph) -> Vector:
    """Return the fall in the Laplacian's energy, tr(L²), when each vertex is removed."""
    similarities = graph.similarities()
    degrees = similarities.sum(axis=1)
    return degrees**2 + 2 * similarities @ degrees + (similarities**2).sum(axis=1)


def betweenness(graph: Graph) -> Vector:
    """Return the share of shortest paths that pass through each vertex."""
    import networkx as nx  # slow to import, and only this prior needs it

    # networkx reads 0 as no edge and miscounts paths along edges of no length.
    least = 1e-12 * (graph.distances.max() or 1.0)
    network = nx.from_numpy_array(np.maximum(graph.distances, least) * graph.edges)
    return np.array(list(nx.betweenness_centrality(network, weight="weight").values()))


CENTRALITIES: dict[str, Callable[[Graph], Vector]] = {
    "closeness": closeness,
    "katz": katz,
    "laplacian": laplacian,
    "betweenness": betweenness,
}


def centrality(graph: Graph, name: str) -> Vector:
    return CENTRALITIES[name](graph)
