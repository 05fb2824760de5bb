"""The distance metrics, and what a study records for each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from srm_core.arrays import Array, Matrix
from srm_core.graph.gaussian import Moments, bures_matrix, w2_matrix
from srm_core.graph.streaming import Summary, dealt_at_random
from srm_core.graph.transport import diffusion_matrix, emd_matrix

Rows = Array | Summary  # one environment's features, in full or summarised


@dataclass(frozen=True)
class DistanceMeasure:
    title: str
    is_squared: bool
    matrix: Callable[[Sequence[Rows]], Matrix]

    def lengths(self, distances: Matrix) -> Matrix:
        """Return D, whether the metric reports D or D²."""
        return np.sqrt(distances) if self.is_squared else distances


def _on_moments(
    closed_form: Callable[[Sequence[Moments]], Matrix],
) -> Callable[[Sequence[Rows]], Matrix]:
    return lambda samples: closed_form(
        [rows.moments if isinstance(rows, Summary) else Moments.from_rows(rows) for rows in samples]
    )


def _on_samples(
    transport: Callable[[Sequence[Array]], Matrix],
) -> Callable[[Sequence[Rows]], Matrix]:
    return lambda samples: transport(
        [rows.sample if isinstance(rows, Summary) else rows for rows in samples]
    )


DISTANCES = {
    "w2": DistanceMeasure("Gaussian W2²", True, _on_moments(w2_matrix)),
    "bures": DistanceMeasure("Full Bures W2²", True, _on_moments(bures_matrix)),
    "emd": DistanceMeasure("Exact EMD", False, _on_samples(emd_matrix)),
    "diffusion": DistanceMeasure("Diffusion EMD", False, _on_samples(diffusion_matrix)),
}


@dataclass(frozen=True)
class Distances:
    """One metric's distances for one grouping."""

    between: Matrix  # (environments, environments)
    held_out: Matrix  # (held-out environments, environments), for display only
    shuffled: Matrix  # as `between` with the rows dealt out at random: the noise floor
    seconds: float  # the time that `between` took


def measure_distances(
    metric: str, samples: Sequence[Array], held_out: Sequence[Array] = ()
) -> Distances:
    """Measure distances from each environment's (rows, features) array."""
    return measure_with_floor(metric, samples, dealt_at_random(samples), held_out)


def measure_with_floor(
    metric: str, samples: Sequence[Rows], dealt: Sequence[Rows], held_out: Sequence[Rows]
) -> Distances:
    """As `measure_distances`, given the same rows `dealt` out at random."""
    matrix = DISTANCES[metric].matrix
    count = len(samples)

    # The noise floor goes first, so that the timed call below pays for no import.
    shuffled = matrix(dealt)

    started = perf_counter()
    between = matrix(samples)
    seconds = perf_counter() - started

    # A call of its own: held-out rows must not shape the training environments' distances.
    outside = matrix([*samples, *held_out])[count:, :count] if held_out else np.zeros((0, count))
    return Distances(between, outside, shuffled, seconds)
