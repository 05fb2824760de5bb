"""The distribution graph, as a pyvis network."""

from dataclasses import dataclass

import numpy as np
from pyvis.network import Network

from srm_core.arrays import Matrix
from srm_core.charts.style import risk_colours, wrapped
from srm_core.graph import DISTANCES, Distances, prune
from srm_core.graph.layout import place_nodes
from srm_core.graph.pruning import edge_count
from srm_core.solver import Solution
from srm_core.study import Grouping

LEAST_RADIUS, MOST_RADIUS = 4, 50
HELD_OUT_EDGES = 2


@dataclass(frozen=True)
class GraphLayout:
    """What stays put while the sliders move."""

    grouping: Grouping
    metric: str
    places: Matrix

    @property
    def distances(self) -> Distances:
        return self.grouping.distances[self.metric]

    def noise_sentence(self) -> str:
        pairs = np.triu_indices(len(self.grouping.environments), k=1)
        if not len(pairs[0]):
            return ""
        return (
            f"The median distance ({DISTANCES[self.metric].title}) is "
            f"{np.median(self.distances.between[pairs]):.3g}. Shuffled rows give "
            f"{np.median(self.distances.shuffled[pairs]):.3g}: that much is sampling noise."
        )


def lay_out_graph(grouping: Grouping, metric: str) -> GraphLayout:
    return GraphLayout(grouping, metric, place_nodes(grouping.distances[metric], metric))


def distribution_network(
    graph_layout: GraphLayout,
    solution: Solution,
    keep_edges: float,
    risk_range: tuple[float, float],
) -> Network:
    """Draw distance as layout, similarity as edge width, q as node area and risk as colour."""
    # Directed only because pyvis otherwise scans all edges for a twin on each one added.
    network = Network(directed=True)
    sizes = graph_layout.grouping.fitting_sizes
    colours = risk_colours(solution.risks, *risk_range)
    for position, name in enumerate(solution.environments):
        mixture, risk = solution.mixture[position], solution.risks[position]
        _add_node(
            network,
            graph_layout,
            position,
            name,
            size=round(float(np.sqrt(LEAST_RADIUS**2 + mixture * MOST_RADIUS**2)), 2),
            color=colours[position],
            title=f"{name}\nAdversary q: {mixture:.1%}\nPrior p: {solution.prior[position]:.1%}\n"
            f"Risk: {risk:.3f} nats\nFitting rows: {sizes[position]:,}",
        )
    _add_edges(network, graph_layout, keep_edges)
    _add_held_out(network, graph_layout)
    return network


def graph_sentence(solution: Solution, keep_edges: float) -> str:
    """Describe the graph for those who cannot see it."""
    count, heaviest = len(solution.environments), solution.mixture.argmax()
    return (
        f"A graph of {count} environments and {edge_count(count, keep_edges)} edges. "
        "The adversary puts most weight, "
        f"{solution.mixture[heaviest]:.0%}, on {solution.environments[heaviest]}."
    )


def _add_node(
    network: Network, graph_layout: GraphLayout, position: int, name: str, **options: object
) -> None:
    x, y = graph_layout.places[position].round(4).tolist()
    network.add_node(position, label="\n".join(wrapped(name, 16, 3)), x=x, y=y, **options)


def _add_edges(network: Network, graph_layout: GraphLayout, keep_edges: float) -> None:
    names, distances = graph_layout.grouping.environments, graph_layout.distances
    graph = prune(distances.between, keep_edges, graph_layout.metric)
    similarities = graph.similarities()
    pairs = np.argwhere(np.triu(graph.edges)).tolist()
    # The more edges there are, the fainter each must be for the nodes to stay legible.
    # In steps, so that pruning one edge does not restyle all the others.
    faintness = min(1.0, round((30 / max(len(pairs), 1)) ** 0.6, 1) or 0.1)
    # Half of all similarities exceed 0.6 by construction; the power spreads them out.
    strengths = ((similarities / (similarities.max() or 1.0)) ** 4).tolist()
    for first, second in pairs:
        strength = strengths[first][second]
        network.add_edge(
            first,
            second,
            id=f"{first}-{second}",
            arrows="",
            width=round(0.6 + 3.4 * strength, 2),
            color={"opacity": round(faintness * (0.3 + 0.45 * strength), 2)},
            title=f"{names[first]} ↔ {names[second]}\n"
            f"Distance: {distances.between[first, second]:.3g} "
            f"(noise floor {distances.shuffled[first, second]:.3g})\n"
            f"Similarity: {similarities[first, second]:.2f}",
        )


def _add_held_out(network: Network, graph_layout: GraphLayout) -> None:
    names = graph_layout.grouping.environments
    for offset, name in enumerate(graph_layout.grouping.held_out):
        position, away = len(names) + offset, graph_layout.distances.held_out[offset]
        nearest = np.argsort(away, kind="stable")[:HELD_OUT_EDGES].tolist()
        _add_node(
            network,
            graph_layout,
            position,
            name,
            size=13,
            ghost=True,
            title=f"{name}\nHeld out: it has no part in the prior or the weights.\n"
            f"Nearest: {names[nearest[0]]}",
        )
        for other in nearest:
            network.add_edge(
                position,
                other,
                id=f"{position}-{other}",
                arrows="",
                dashes=[3, 5],
                width=1.2,
                color={"opacity": 0.9},
                title=f"{name} ↔ {names[other]}\nDistance: {away[other]:.3g}",
            )
