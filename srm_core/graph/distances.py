"""The distance metrics, and what a study records for each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from srm_core.arrays import Matrix
from srm_core.graph.gaussian import bures_matrix, w2_matrix
from srm_core.graph.samples import Sample, Samples
from srm_core.graph.transport import diffusion_matrix, emd_matrix


@dataclass(frozen=True)
class DistanceMeasure:
    title: str
    is_squared: bool
    between: Callable[[Sequence[Any]], Matrix]  # of moments if it is squared, else of points

    def matrix(self, samples: Sequence[Sample]) -> Matrix:
        return self.between([each.moments if self.is_squared else each.points for each in samples])

    def lengths(self, distances: Matrix) -> Matrix:
        """Return D, whether the measure reports D or D²."""
        return np.sqrt(distances) if self.is_squared else distances


DISTANCES = {
    "w2": DistanceMeasure("Gaussian W2²", True, w2_matrix),
    "bures": DistanceMeasure("Full Bures W2²", True, bures_matrix),
    "emd": DistanceMeasure("Exact EMD", False, emd_matrix),
    "diffusion": DistanceMeasure("Diffusion EMD", False, diffusion_matrix),
}


@dataclass(frozen=True)
class Distances:
    """One metric's distances for one grouping."""

    between: Matrix  # (environments, environments)
    held_out: Matrix  # (held-out environments, environments), for display only
    shuffled: Matrix  # as `between` with the rows dealt out at random: the noise floor
    seconds: float  # the time that `between` took


def measure_distances(name: str, samples: Samples) -> Distances:
    matrix, count = DISTANCES[name].matrix, len(samples.inside)
    # The noise floor goes first, so that the timed call below pays for no import.
    shuffled = matrix(samples.dealt)

    started = perf_counter()
    between = matrix(samples.inside)
    seconds = perf_counter() - started

    # A call of its own: held-out rows must not shape the training environments' distances.
    everything = [*samples.inside, *samples.held_out]
    outside = matrix(everything)[count:, :count] if samples.held_out else np.zeros((0, count))
    return Distances(between, outside, shuffled, seconds)
