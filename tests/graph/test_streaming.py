import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from srm_core.graph.streaming import Summary
from srm_core.study import building
from srm_core.study.building import Categories, make_grouping, stream_grouping


@given(st.integers(0, 2**32), st.integers(1, 900), st.integers(1, 300))
def test_running_moments_match_numpy_however_the_rows_arrive(seed, count, step):
    random = np.random.default_rng(seed)
    features = 1e6 + random.normal(size=(1000, 3))  # far from 0, where raw sums would cancel
    own = random.permutation(1000)[:count]
    summary = Summary(own)
    for rows in np.split(np.arange(1000), range(step, 1000, step)):
        summary.add(rows, features[rows])
    assert len(summary) == count and len(summary.sample) == min(count, 400)
    assert np.allclose(summary.moments.mean, features[own].mean(axis=0), rtol=1e-12)
    assert np.allclose(summary.moments.covariance, np.cov(features[own].T, bias=True), atol=1e-8)


def test_a_streamed_grouping_equals_one_made_in_memory(monkeypatch):
    monkeypatch.setattr(building, "STREAMED_ROWS", 37)
    random = np.random.default_rng(0)
    places = Categories.from_values(random.integers(4, size=300))
    features = random.normal(size=(300, 5)) + places.codes[:, None]
    known, outside = np.flatnonzero(places.codes < 3), np.flatnonzero(places.codes == 3)
    whole = make_grouping(places, features, known[::4], known, {"3": features[outside]})
    streamed = stream_grouping(places, features.__getitem__, known[::4], known, {"3": outside})
    for name in ("codes", "sizes", "means", "variances"):
        assert np.allclose(getattr(streamed, name), getattr(whole, name))
    for metric, distances in whole.distances.items():
        for name in ("between", "shuffled", "held_out"):
            assert np.allclose(getattr(streamed.distances[metric], name), getattr(distances, name))
