"""The distribution graph: distances between environments, pruning and centrality priors."""

from srm_core.graph.distances import DISTANCES, Distances, measure_distances
from srm_core.graph.priors import CENTRALITIES, centrality
from srm_core.graph.pruning import Graph, prune

__all__ = [
    "CENTRALITIES",
    "DISTANCES",
    "Distances",
    "Graph",
    "centrality",
    "measure_distances",
    "prune",
]
