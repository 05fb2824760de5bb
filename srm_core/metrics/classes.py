"""Metrics of the predicted class."""

from srm_core.arrays import Indices, Matrix
from srm_core.metrics.metric import Mean, Metric, Statistic


def predicted_class(probabilities: Matrix) -> Indices:
    """Return each row's likeliest class. Ties go to the first, and do not hinge on round-off."""
    by_class = probabilities.T.copy()  # NumPy reduces over a short last axis slowly
    return (by_class >= by_class.max(axis=0) * (1 - 1e-12)).argmax(axis=0)


def accuracy(labels: Indices, probabilities: Matrix) -> Statistic:
    return Mean(predicted_class(probabilities) == labels)


ACCURACY = Metric("accuracy", "accuracy", accuracy, greater_is_better=True, unit="points")
