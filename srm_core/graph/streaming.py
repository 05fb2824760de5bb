"""Summarise features that arrive in batches, in memory that does not grow with their number."""

from collections.abc import Sequence

import numpy as np

from srm_core.arrays import Array, Indices
from srm_core.graph.gaussian import Moments
from srm_core.graph.transport import ROWS_PER_ENVIRONMENT


class Summary:
    """One environment's running moments, and a seeded sample of its rows for the transports."""

    def __init__(self, rows: Indices) -> None:
        self._rows = rows
        self._sampled = np.random.default_rng(0).permutation(rows)[: max(ROWS_PER_ENVIRONMENT)]
        self._pieces: list[Array] = []
        self._count = 0
        self._mean: Array = np.zeros(())
        self._scatter: Array = np.zeros(())

    def __len__(self) -> int:
        return self._count

    def add(self, rows: Indices, features: Array) -> None:
        """Take this environment's rows from a batch, by Chan, Golub and LeVeque's update."""
        own = features[np.isin(rows, self._rows)]
        if not len(own):
            return
        self._pieces.append(features[np.isin(rows, self._sampled)])
        batch, total = Moments.from_rows(own), self._count + len(own)
        shift = batch.mean - self._mean
        between = np.outer(shift, shift) * (self._count / total)
        self._scatter = self._scatter + len(own) * (batch.covariance + between)
        self._mean = self._mean + shift * (len(own) / total)
        self._count = total

    @property
    def moments(self) -> Moments:
        return Moments(self._mean, self._scatter / self._count)

    @property
    def sample(self) -> Array:
        return np.concatenate(self._pieces)


def dealt_at_random(environments: Sequence[Array]) -> list[Array]:
    """Deal the rows out again into environments of the same sizes, for the noise floor."""
    dealt = np.random.default_rng(0).permutation(np.concatenate(environments))
    return np.split(dealt, np.cumsum([len(rows) for rows in environments])[:-1])
