"""Distances against POT and by hand; pruning and priors against networkx."""

import networkx as nx
import numpy as np
import ot
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import sqrtm
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.stats import spearmanr, wasserstein_distance

from srm_core import Study, solve
from srm_core.graph import DISTANCES, diffusion, gaussian, measure_distances, prune, transport
from srm_core.graph.gaussian import Moments, bures_matrix, w2_matrix
from srm_core.graph.layout import place_nodes
from srm_core.graph.samples import gather_samples
from tests.support.synthetic import synthetic_study


def measured(distance, inside, held_out=()):
    clouds = [*inside, *held_out]
    rows = np.split(
        np.arange(sum(map(len, clouds))), np.cumsum([len(each) for each in clouds[:-1]])
    )
    count = len(inside)
    return measure_distances(
        distance, gather_samples(np.vstack(clouds), rows[:count], rows[count:])
    )


@pytest.fixture
def samples():
    rng = np.random.default_rng(0)
    return [rng.normal(size=(60, 3)) @ rng.normal(size=(3, 3)) + shift for shift in range(3)]


def test_moments_in_batches_match_numpy(samples, monkeypatch):
    monkeypatch.setattr(gaussian, "BATCH_ROWS", 7)
    assert_allclose(Moments.from_rows(samples[0] + 1e6).covariance, np.cov(samples[0].T, ddof=0))


def test_w2_by_hand_and_by_scipy(samples):
    plain = [
        Moments(np.zeros(2), np.diag([1.0, 4])).gaussian(),
        Moments(np.array([3.0, 4]), np.diag([9.0, 0])).gaussian(),
    ]
    assert w2_matrix(plain)[0, 1] == pytest.approx(25 + (1 - 3) ** 2 + (2 - 0) ** 2)
    assert bures_matrix(plain)[0, 1] == pytest.approx(33)  # diagonal covariances commute
    first, second = map(Moments.from_rows, samples[:2])
    roots = sqrtm(first.covariance) - sqrtm(second.covariance)
    expected = np.sum((first.mean - second.mean) ** 2) + np.sum(roots**2)
    assert w2_matrix([first.gaussian(), second.gaussian()])[0, 1] == pytest.approx(expected)


def test_bures_matches_pot(samples):
    first, second = map(Moments.from_rows, samples[:2])
    expected = ot.gaussian.bures_wasserstein_distance(
        first.mean, second.mean, first.covariance, second.covariance
    )
    assert bures_matrix([first.gaussian(), second.gaussian()])[0, 1] == pytest.approx(expected**2)


def test_emd_matches_scipy_on_a_line(samples):
    first, second = samples[0][:, :1], samples[1][:45, :1]
    expected = wasserstein_distance(first.ravel(), second.ravel())
    assert measured("emd", [first, second]).between[0, 1] == pytest.approx(expected)


@given(st.integers(0, 99), st.lists(st.integers(1, 25), min_size=3, max_size=3), st.booleans())
def test_few_rows_of_indicators_match_the_plain_formulas_and_pot(seed, sizes, is_large):
    rng = np.random.default_rng(seed)
    clouds = [np.c_[rng.random((n, 12)) < 0.1, rng.normal(size=n)] for n in [sizes[0], *sizes]]
    with pytest.MonkeyPatch.context() as patch:
        if is_large:
            patch.setattr(transport, "MATCHED_ROWS", 0)
            patch.setattr(gaussian, "THREADED_WIDTH", 0)
        found = {name: measured(name, clouds[:2], clouds[2:]) for name in ("w2", "bures", "emd")}

    def root(rows):
        _, spreads, axes = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
        return (axes.T * spreads) @ axes / np.sqrt(len(rows))

    for i, j in ((1, 0), (2, 0), (2, 1), (3, 0)):
        first, second = root(clouds[i]), root(clouds[j])
        means = np.sum((clouds[i].mean(axis=0) - clouds[j].mean(axis=0)) ** 2)
        cross = np.linalg.norm(first @ second, "nuc")
        expected = {
            "w2": means + np.sum((first - second) ** 2),
            "bures": means + np.sum(first**2) + np.sum(second**2) - 2 * cross,
            "emd": ot.emd2([], [], cdist(clouds[i], clouds[j])),
        }
        for name, each in found.items():
            assert np.vstack([each.between, each.held_out])[i, j] == pytest.approx(
                expected[name], rel=1e-7
            )


@pytest.mark.parametrize("dense_points", [0, 1000])
def test_diffusion_emd_matches_dense_matrix_powers(samples, dense_points, monkeypatch):
    monkeypatch.setattr(diffusion, "DENSE_POINTS", dense_points)
    points = np.concatenate(samples)
    nearest = squareform(pdist(points)).argsort(axis=1).argsort(axis=1) <= diffusion.NEIGHBOURS
    walk = (nearest | nearest.T) / (nearest | nearest.T).sum(axis=0)
    apart = np.repeat([1, -1, 0], 60) / 60
    last = diffusion.COARSEST_SCALE
    spread = [np.linalg.matrix_power(walk, 2**k) @ apart for k in range(last + 1)]
    expected = np.abs(spread[last]).sum() + sum(
        2 ** (-(last - k) / 2) * np.abs(spread[k] - spread[k - 1]).sum() for k in range(1, last + 1)
    )
    assert measured("diffusion", samples).between[0, 1] == pytest.approx(expected)


def test_diffusion_emd_orders_shifts_as_exact_emd_does():
    rng = np.random.default_rng(0)
    clouds = [rng.normal(size=(300, 2)) + 0.4 * shift for shift in range(6)]
    exact, diffused = (squareform(measured(name, clouds).between) for name in ("emd", "diffusion"))
    assert spearmanr(exact, diffused).statistic > 0.9


@pytest.mark.parametrize("metric", DISTANCES)
def test_identical_singular_environments_are_at_distance_zero(metric):
    few_rows = np.random.default_rng(0).normal(size=(3, 10))
    between = measured(metric, [few_rows, few_rows[::-1], few_rows + 1]).between
    assert between[0, 1] == 0
    assert between[0, 2] > 0


@pytest.mark.parametrize("metric", DISTANCES)
def test_held_out_rows_leave_the_graph_alone(samples, metric):
    alone, beside = (
        measured(metric, samples[:2]),
        measured(metric, samples[:2], samples[2:]),
    )
    assert_array_equal(alone.between, beside.between)
    assert beside.held_out.shape == (1, 2)
    assert 0 < alone.shuffled[0, 1] < alone.between[0, 1]


def pruned_by_networkx(distances, share):
    complete = nx.from_numpy_array(distances)
    kept = nx.minimum_spanning_tree(complete)
    for first, second, data in sorted(
        complete.edges(data=True), key=lambda edge: edge[2]["weight"]
    ):
        if kept.number_of_edges() < round(share * complete.number_of_edges()):
            kept.add_edge(first, second, **data)
    scale = np.median(squareform(distances))
    for _, _, data in kept.edges(data=True):
        data["similarity"] = np.exp(-data["weight"] / (2 * scale))
    return kept


@pytest.mark.parametrize("share", [0, 0.35, 0.7, 1])
def test_pruning_and_priors_match_networkx(share):
    study = synthetic_study(environments=9)
    distances = study.grouping().distances["w2"].between
    graph = pruned_by_networkx(distances, share)
    assert_array_equal(prune(distances, share, "w2").edges, nx.to_numpy_array(graph) > 0)
    radius = nx.adjacency_spectrum(graph, weight="similarity").real.max()
    expected = {
        "closeness": nx.closeness_centrality(graph, distance="weight"),
        "betweenness": nx.betweenness_centrality(graph, weight="weight"),
        "katz": nx.katz_centrality_numpy(graph, 0.85 / radius, weight="similarity"),
        "laplacian": nx.laplacian_centrality(graph, weight="similarity"),
    }
    for prior, scores in expected.items():
        values = np.array([scores[node] for node in range(9)])
        assert_allclose(solve(study, prior=prior, keep_edges=share).prior, values / values.sum())


def test_a_tree_keeps_edges_of_no_length():
    distances = squareform([0.0, 5, 5])
    assert prune(distances, 0, "w2").edges[0, 1]


def test_betweenness_of_zero_falls_back_and_says_so():
    study = Study.from_arrays(probabilities=[[0.2, 0.6]], labels=[0, 1], environments=[1, 2])
    solution = solve(study, prior="betweenness")
    assert_allclose(solution.prior, 0.5)
    assert "prior is uniform" in solution.notes[0]


def test_the_layout_follows_the_distances():
    spots = np.random.default_rng(0).normal(size=(10, 1, 2))
    distances = measured("w2", list(spots))
    drawn = pdist(place_nodes(distances, "w2"))
    assert spearmanr(drawn, squareform(distances.between)).statistic > 0.9
