import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from srm_core.graph import DISTANCES, measure_distances, samples
from srm_core.graph.samples import Streamed, gather_samples


@given(st.integers(0, 2**32), st.integers(1, 900), st.integers(1, 300))
def test_running_moments_match_numpy_however_the_rows_arrive(seed, count, step):
    random = np.random.default_rng(seed)
    features = 1e6 + random.normal(size=(1000, 3))  # far from 0, where raw sums would cancel
    own = random.permutation(1000)[:count]
    summary = Streamed(own)
    for rows in np.split(np.arange(1000), range(step, 1000, step)):
        summary.add(rows, features[rows])
    assert len(summary.points) == min(count, 400)
    assert np.allclose(summary.moments.mean, features[own].mean(axis=0), rtol=1e-12)
    assert np.allclose(summary.moments.covariance, np.cov(features[own].T, bias=True), atol=1e-8)


def test_streamed_features_give_what_an_array_gives(monkeypatch):
    monkeypatch.setattr(samples, "STREAMED_ROWS", 37)
    random = np.random.default_rng(0)
    places = random.integers(4, size=300)
    features = random.normal(size=(300, 5)) + places[:, None]
    *inside, outside = (np.flatnonzero(places == place) for place in range(4))
    both = [gather_samples(each, inside, [outside]) for each in (features, features.__getitem__)]
    for name in ("mean", "variances"):
        assert np.allclose(*([getattr(sample, name) for sample in each.inside] for each in both))
    for distance in DISTANCES:
        measured = [measure_distances(distance, each) for each in both]
        for name in ("between", "shuffled", "held_out"):
            assert np.allclose(*(getattr(each, name) for each in measured))
