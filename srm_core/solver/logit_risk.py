"""The risks when logits are combined. They need every class, so a large study is read in blocks."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from srm_core.arrays import Array, Indices, Matrix, Vector
from srm_core.study import Split
from srm_core.tasks import RiskAt

CACHED_LOGITS = 20_000_000  # values; more than this are read again on every pass


class LogitRisk:
    """R_e(w) = mean of log Σ_c exp(Σᵢ wᵢ·zᵢ_c), with z the logits less that of the label."""

    def __init__(
        self,
        split: Split,
        rows: Indices,
        models: Sequence[int],
        counts: Indices,
        row_weights: Vector | None,
    ) -> None:
        """Take the rows, and their weights, in order of environment."""
        row_weights = np.ones(len(rows)) if row_weights is None else row_weights
        ends = np.cumsum(counts)
        self.sizes = np.add.reduceat(row_weights, ends - counts)
        self.model_count = len(models)
        self._split, self._models = split, list(models)
        self._shares = np.zeros(len(split))  # of a row in its environment
        self._shares[rows] = row_weights / np.repeat(self.sizes, counts)
        self._pieces = [
            (environment, block)
            for environment, members in enumerate(np.split(rows, ends[:-1]))
            for block in split.blocks(members)
        ]
        self._cache = list(self._read()) if split.stored_logits.size <= CACHED_LOGITS else None

    def margins(self) -> Iterator[tuple[int, Array, Vector]]:
        """Yield an environment's position, a (models, classes, rows) block of z, and shares."""
        return self._read() if self._cache is None else iter(self._cache)

    def _read(self) -> Iterator[tuple[int, Array, Vector]]:
        for environment, rows in self._pieces:
            logits = self._split.logit_block(rows)[self._models]
            of_label = logits[:, self._split.labels[rows], np.arange(len(rows))]
            yield environment, np.ascontiguousarray(logits - of_label[:, None]), self._shares[rows]

    def at(self, weights: Vector) -> RiskAt:
        return _MixedLogits(self, weights)

    def signatures(self) -> Iterator[Matrix]:
        return (_flat(block) for _, block, _ in self.margins())


class _MixedLogits:
    def __init__(self, risk: LogitRisk, weights: Vector) -> None:
        self._risk = risk
        self.weights = weights
        self.risks: Vector = np.zeros(len(risk.sizes))
        self._jacobian = np.zeros((len(risk.sizes), len(weights)))
        for environment, margins, shares in risk.margins():
            losses, probabilities = self._predict(margins)
            self.risks[environment] += losses @ shares
            self._jacobian[environment] += _flat(margins) @ (probabilities * shares).ravel()

    def _predict(self, margins: Array) -> tuple[Vector, Matrix]:
        """Return a block's losses and its (classes, rows) probabilities."""
        combined = (self.weights @ _flat(margins)).reshape(margins.shape[1:])
        largest = combined.max(axis=0)
        odds = np.exp(combined - largest)
        totals = odds.sum(axis=0)
        return largest + np.log(totals), odds / totals

    @cached_property
    def _hessians(self) -> Array:
        """Per environment, the mean covariance of z under the predicted class."""
        count = len(self.weights)
        hessians = np.zeros((len(self.risks), count, count))
        for environment, margins, shares in self._risk.margins():
            probabilities = self._predict(margins)[1]
            expected = (margins * probabilities).sum(axis=1, keepdims=True)
            scaled = _flat((margins - expected) * np.sqrt(probabilities * shares))
            hessians[environment] += scaled @ scaled.T
        return hessians

    def gradient(self, mixture: Vector) -> Vector:
        return mixture @ self._jacobian

    def derivatives(self, mixture: Vector) -> tuple[Matrix, Matrix]:
        return self._jacobian, np.tensordot(mixture, self._hessians, axes=1)


def _flat(block: Array) -> Matrix:
    return block.reshape(len(block), -1)
