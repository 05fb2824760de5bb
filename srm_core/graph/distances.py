"""The distance metrics, and what a study records for each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from srm_core.arrays import Matrix
from srm_core.graph.diffusion import diffusion_matrix
from srm_core.graph.gaussian import bures_matrix, w2_matrix
from srm_core.graph.samples import Sample, Samples, clouds, gaussians
from srm_core.graph.transport import emd_matrix


@dataclass(frozen=True)
class DistanceMeasure:
    title: str
    is_squared: bool
    inputs: Callable[[Sequence[Sample]], Sequence[Any]]
    matrix: Callable[[Sequence[Any], int], Matrix]  # of those inputs, and how many are held out

    def lengths(self, distances: Matrix) -> Matrix:
        """Return D, whether the measure reports D or D²."""
        return np.sqrt(distances) if self.is_squared else distances


DISTANCES = {  # the first is the default, and the others are optional
    "w2": DistanceMeasure("Gaussian W2²", True, gaussians, w2_matrix),
    "bures": DistanceMeasure("Full Bures W2²", True, gaussians, bures_matrix),
    "emd": DistanceMeasure("Exact EMD", False, clouds, emd_matrix),
    "diffusion": DistanceMeasure("Diffusion EMD", False, clouds, diffusion_matrix),
}


@dataclass(frozen=True)
class Distances:
    """One metric's distances for one grouping."""

    between: Matrix  # (environments, environments)
    held_out: Matrix  # (held-out environments, environments), for display only
    shuffled: Matrix  # as `between` with the rows dealt out at random: the noise floor
    seconds: float  # the time that `between` took


def measure_distances(name: str, samples: Samples) -> Distances:
    measure, count = DISTANCES[name], len(samples.held_out)
    # The noise floor goes first, so that the timed call below pays for no import.
    shuffled = measure.matrix(measure.inputs(samples.dealt), 0)

    started = perf_counter()
    between = measure.matrix(inside := measure.inputs(samples.inside), 0)
    seconds = perf_counter() - started

    outside: Matrix = np.zeros((0, len(inside)))
    if count:  # a call of its own: held-out rows must not shape the other distances
        outside = measure.matrix([*inside, *measure.inputs(samples.held_out)], count)
    return Distances(between, outside, shuffled, seconds)
