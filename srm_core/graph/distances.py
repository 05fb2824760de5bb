"""The distance metrics, and what a study records for each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from srm_core.arrays import Array, Matrix, Vector
from srm_core.graph.gaussian import bures_matrix, w2_matrix
from srm_core.graph.samples import Sample, Samples
from srm_core.graph.transport import diffusion_matrix, emd_matrix


@dataclass(frozen=True)
class DistanceMeasure:
    title: str
    is_squared: bool
    matrix: Callable[[Sequence[Sample]], Matrix]

    def lengths(self, distances: Matrix) -> Matrix:
        """Return D, whether the measure reports D or D²."""
        return np.sqrt(distances) if self.is_squared else distances


def _clouds(samples: Sequence[Sample]) -> tuple[list[Array], list[Vector | None]]:
    return [each.points for each in samples], [each.weights for each in samples]


DISTANCES = {
    "w2": DistanceMeasure(
        "Gaussian W2²", True, lambda each: w2_matrix([one.moments for one in each])
    ),
    "bures": DistanceMeasure(
        "Full Bures W2²", True, lambda each: bures_matrix([one.moments for one in each])
    ),
    "emd": DistanceMeasure("Exact EMD", False, lambda each: emd_matrix(*_clouds(each))),
    "diffusion": DistanceMeasure(
        "Diffusion EMD", False, lambda each: diffusion_matrix(*_clouds(each))
    ),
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
