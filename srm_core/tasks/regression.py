"""Regression: a prediction is (rows,) values, and the loss is the squared error."""

import numpy as np

from srm_core.arrays import Array, Indices, Matrix, Vector
from srm_core.tasks.links import Identity
from srm_core.tasks.task import Risk, RiskAt, Task


class Regression(Task):
    link = Identity()
    loss_name, loss_unit = "squared error", "label variances"
    combinations = ("probabilities",)  # the default's name: the outputs are mixed as they are
    metrics = ("rmse", "worst_group_rmse", "mae")

    def combine(self, predictions: Array, weights: Vector, how: str = "probabilities") -> Array:
        return np.tensordot(weights, np.asarray(predictions, dtype=float), axes=1)

    def loss(self, labels: Array, prediction: Array) -> Vector:
        return self.loss_inputs(labels, prediction) ** 2

    def loss_inputs(self, labels: Array, predictions: Array) -> Matrix:
        # The weights sum to 1, so they mix the errors too. Errors stay exact under any offset.
        return np.subtract(predictions, labels, dtype=float)

    def risk(
        self, labels: Array, inputs: Matrix, counts: Indices, row_weights: Vector | None = None
    ) -> Risk:
        """Return the mean squared errors over the labels' variance, so that λ has no unit."""
        row_weights = np.ones(len(labels)) if row_weights is None else row_weights
        spread = labels - np.average(labels, weights=row_weights)
        variance = np.average(spread**2, weights=row_weights) if np.ptp(labels) else 1.0
        ends = np.cumsum(counts)
        sizes = np.add.reduceat(row_weights, ends - counts)
        blocks = np.split(inputs * np.sqrt(row_weights / variance), ends[:-1], axis=1)
        forms = np.array([block @ block.T for block in blocks]) / sizes[:, None, None]
        return QuadraticRisk(forms, sizes, inputs)


class QuadraticRisk:
    """R_e(w) = wᵀ·A_e·w, with A_e the mean product of the models' errors. No row is read again."""

    def __init__(self, forms: Array, sizes: Vector, errors: Matrix) -> None:
        self.forms, self.sizes, self._errors = forms, sizes, errors
        self.model_count = len(errors)

    def at(self, weights: Vector) -> RiskAt:
        return _MixedValues(self.forms, weights)

    def signatures(self) -> list[Matrix]:
        return [self._errors]


class _MixedValues:
    def __init__(self, forms: Array, weights: Vector) -> None:
        self._forms = forms
        self._jacobian = forms @ (2 * weights)
        self.weights = weights
        self.risks: Vector = self._jacobian @ weights / 2

    def gradient(self, mixture: Vector) -> Vector:
        return mixture @ self._jacobian

    def derivatives(self, mixture: Vector) -> tuple[Matrix, Matrix]:
        return self._jacobian, self._forms.T @ (2 * mixture)
