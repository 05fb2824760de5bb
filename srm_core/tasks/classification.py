"""Classification: a prediction is (rows, classes) probabilities, and the loss is log loss."""

import numpy as np
from scipy.special import softmax

from srm_core.arrays import Array, Indices, Matrix, Vector
from srm_core.tasks.task import Risk, RiskAt, Task

PROBABILITY_FLOOR = 1e-12  # applied before mixing: afterwards the risk would not be convex


class Classification(Task):
    loss_name, loss_unit = "log loss", "nats"
    combinations = ("probabilities", "logits")
    metrics = ("accuracy", "worst_group_accuracy", "log_loss")

    def combine(self, predictions: Array, weights: Vector, how: str = "probabilities") -> Array:
        floored = np.maximum(predictions, PROBABILITY_FLOOR, dtype=float)
        if how == "logits":
            return softmax(np.tensordot(weights, np.log(floored), axes=1), axis=-1)
        mixed = np.tensordot(weights, floored, axes=1)
        return mixed / mixed.sum(axis=-1, keepdims=True)

    def loss(self, labels: Array, prediction: Array) -> Vector:
        return -np.log(self.loss_inputs(labels, prediction))

    def loss_inputs(self, labels: Array, predictions: Array) -> Matrix:
        of_label = predictions[..., np.arange(len(labels)), labels]
        return np.maximum(of_label, PROBABILITY_FLOOR, dtype=float, order="C")

    def risk(self, labels: Array, inputs: Matrix, sizes: Indices) -> Risk:
        return ProbabilityRisk(inputs, sizes)


class ProbabilityRisk:
    """R_e(w) = mean of −log Σᵢ wᵢ·pᵢ, with pᵢ model i's probability of the row's label."""

    def __init__(self, probabilities: Matrix, sizes: Indices) -> None:
        self.probabilities = probabilities
        self.sizes = sizes
        self.starts = np.cumsum(sizes) - sizes
        self.model_count = len(probabilities)
        # Reused by every step, because touching fresh memory costs as much as the arithmetic.
        self.scratch = np.empty(probabilities.shape)

    def at(self, weights: Vector) -> RiskAt:
        return _MixedProbabilities(self, weights)

    def signatures(self) -> list[Matrix]:
        return [self.probabilities]


class _MixedProbabilities:
    def __init__(self, risk: ProbabilityRisk, weights: Vector) -> None:
        self._risk = risk
        self._mixed = weights @ risk.probabilities
        self.weights = weights
        self.risks: Vector = np.add.reduceat(np.log(self._mixed), risk.starts) / -risk.sizes

    def gradient(self, mixture: Vector) -> Vector:
        risk = self._risk
        return risk.probabilities @ (np.repeat(-mixture / risk.sizes, risk.sizes) / self._mixed)

    def derivatives(self, mixture: Vector) -> tuple[Matrix, Matrix]:
        risk = self._risk
        # One scaled copy serves both: its Gram matrix is the Hessian, its sums the Jacobian.
        roots = np.sqrt(np.maximum(mixture, 1e-100) / risk.sizes)
        factors = np.repeat(roots, risk.sizes) / self._mixed
        scaled = np.multiply(risk.probabilities, factors, out=risk.scratch)
        jacobian = np.add.reduceat(scaled, risk.starts, axis=1) / (-roots * risk.sizes)
        return jacobian.T, scaled @ scaled.T
