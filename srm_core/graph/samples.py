"""What the distances need of each environment's features: moments, and a sample of rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from srm_core.arrays import Array, Indices, Vector
from srm_core.graph.gaussian import THREADED_WIDTH, Gaussian, Moments, mean_and_shares
from srm_core.graph.pairs import map_over
from srm_core.graph.transport import ROWS_PER_ENVIRONMENT, Cloud

STREAMED_ROWS = 1024

Features = Array | Callable[[Indices], Array]  # (rows, features), or a reader of some of its rows


@dataclass
class InMemory:
    """One environment's rows of an array."""

    features: Array
    rows: Indices
    weights: Vector | None = None  # of those rows
    gaussian: Gaussian | None = None  # once it is fitted

    @property
    def points(self) -> Array:
        return self.features[self.rows]

    @cached_property
    def mean(self) -> Vector:
        return mean_and_shares(self.points, self.weights)[0]

    @property
    def variances(self) -> Vector:
        return np.average((self.points - self.mean) ** 2, axis=0, weights=self.weights)

    def fit(self) -> Gaussian:
        return Gaussian.from_rows(self.points, self.weights)


class Streamed:
    """One environment's running moments and a seeded sample, in memory that does not grow."""

    weights = None
    gaussian: Gaussian | None = None

    def __init__(self, rows: Indices) -> None:
        self._rows = rows
        self._sampled = np.random.default_rng(0).permutation(rows)[: max(ROWS_PER_ENVIRONMENT)]
        self._pieces: list[Array] = []
        self._count = 0
        self._scatter: Array = np.zeros(())
        self.mean: Vector = np.zeros(())

    def add(self, rows: Indices, features: Array) -> None:
        """Take this environment's rows from a batch, by Chan, Golub and LeVeque's update."""
        own = features[np.isin(rows, self._rows)]
        if not len(own):
            return
        self._pieces.append(features[np.isin(rows, self._sampled)])
        batch, total = Moments.from_rows(own), self._count + len(own)
        shift = batch.mean - self.mean
        between = np.outer(shift, shift) * (self._count / total)
        self._scatter = self._scatter + len(own) * (batch.covariance + between)
        self.mean = self.mean + shift * (len(own) / total)
        self._count = total

    @property
    def points(self) -> Array:
        return np.concatenate(self._pieces)

    @property
    def variances(self) -> Vector:
        return np.diag(self._scatter) / self._count

    @property
    def moments(self) -> Moments:
        return Moments(self.mean, self._scatter / self._count)

    def fit(self) -> Gaussian:
        return self.moments.gaussian()


Sample = InMemory | Streamed


def gaussians(samples: Sequence[Sample]) -> list[Gaussian]:
    """Fit each sample once, however many distances ask."""

    def fitted(sample: Sample) -> Gaussian:
        sample.gaussian = sample.gaussian or sample.fit()
        return sample.gaussian

    return map_over(fitted, samples, len(samples[0].mean) >= THREADED_WIDTH)


def clouds(samples: Sequence[Sample]) -> list[Cloud]:
    return [Cloud(each.points, each.weights) for each in samples]


@dataclass(frozen=True)
class Samples:
    inside: Sequence[Sample]
    dealt: Sequence[Sample]  # the same rows dealt out at random in the same sizes: the noise floor
    held_out: Sequence[Sample]


def gather_samples(
    features: Features,
    inside: Sequence[Indices],
    held_out: Sequence[Indices] = (),
    weights: Vector | None = None,
) -> Samples:
    """Given each environment's rows, refer to an array, or read the features once in batches.

    `weights` has one number for each row of an array.
    """
    shuffled = np.random.default_rng(0).permutation(np.concatenate(inside))
    dealt = np.split(shuffled, np.cumsum([len(rows) for rows in inside])[:-1])
    kinds = inside, dealt, held_out
    if not callable(features):
        return Samples(
            *(
                [
                    InMemory(features, rows, None if weights is None else weights[rows])
                    for rows in each
                ]
                for each in kinds
            )
        )
    streamed = [[Streamed(rows) for rows in each] for each in kinds]
    everything = np.unique(np.concatenate([*inside, *held_out]))
    for start in range(0, len(everything), STREAMED_ROWS):
        batch = features(rows := everything[start : start + STREAMED_ROWS])
        for sample in (sample for each in streamed for sample in each):
            sample.add(rows, batch)
    return Samples(*streamed)
