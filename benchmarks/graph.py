"""The w2 matrix for 16 synthetic environments of 512 features, against POT's Bures distances."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from ot.gaussian import bures_wasserstein_distance

from benchmarks.measure import Check, side_by_side, speed_up
from srm_core.graph.gaussian import Moments, w2_matrix


def run() -> Iterator[Check]:
    rng = np.random.default_rng(0)
    moments = [
        Moments.from_rows(rng.normal(size=(2000, 512)) * rng.uniform(0.5, 2, 512))
        for _ in range(16)
    ]
    means = np.array([each.mean for each in moments])
    covariances = np.array([each.covariance for each in moments])

    def pot() -> list[float]:
        return [
            bures_wasserstein_distance(means[i], means[j], covariances[i], covariances[j])
            for i, j in combinations(range(len(moments)), 2)
        ]

    yield speed_up(
        "times faster",
        side_by_side(lambda: w2_matrix([each.gaussian() for each in moments]), pot, 2, repeats=2),
        5,
    )
