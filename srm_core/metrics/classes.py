"""Metrics of the predicted class.

With two classes, precision, recall and F1 are those of the second. With more, they are the mean
over the classes that occur or are predicted.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from srm_core.arrays import Array, Indices, Matrix
from srm_core.metrics.metric import Metric
from srm_core.metrics.statistics import Mean, Statistic, defined_mean, totals_by

SAME = 1 - 1e-12  # probabilities in a closer ratio than this are tied


def predicted_class(probabilities: Matrix) -> Indices:
    """Return each row's likeliest class. Ties go to the first, and do not hinge on round-off."""
    if probabilities.shape[1] == 2:  # the same, several times faster
        return (probabilities[:, 0] < probabilities[:, 1] * SAME).astype(int)
    by_class = probabilities.T.copy()  # NumPy reduces over a short last axis slowly
    return (by_class >= by_class.max(axis=0) * SAME).argmax(axis=0)


def accuracy(labels: Indices, probabilities: Matrix) -> Mean:
    return Mean(predicted_class(probabilities) == labels)


def balanced_accuracy(labels: Indices, probabilities: Matrix) -> Statistic:
    count = probabilities.shape[1]
    hits = totals_by(labels, count, accuracy(labels, probabilities).values)
    actual = totals_by(labels, count)
    return lambda weights: defined_mean(hits(weights) / actual(weights))


def _per_class(formula: Callable[..., Array], labels: Indices, probabilities: Matrix) -> Statistic:
    count, chosen = probabilities.shape[1], predicted_class(probabilities)
    totals = [totals_by(labels, count, chosen == labels)]
    totals += [totals_by(codes, count) for codes in (labels, chosen)]

    def statistic(weights: Array) -> Array:
        hits, actual, predicted = (total(weights) for total in totals)
        scores = np.nan_to_num(formula(hits, actual, predicted))
        if count == 2:
            return np.where(actual[1] > 0, scores[1], np.nan)
        return defined_mean(np.where(actual + predicted > 0, scores, np.nan))

    return statistic


def _at_threshold(key: str, noun: str, about: str, formula: Callable[..., Array]) -> Metric:
    statistic = partial(_per_class, formula)
    return Metric(key, noun, about, statistic, True, "points", needs_threshold=True)


ACCURACY = Metric(
    "accuracy", "accuracy", "The share of rows that are right.", accuracy, True, "points"
)
BALANCED_ACCURACY = Metric(
    "balanced_accuracy",
    "balanced accuracy",
    "The mean of each class's own accuracy, so that a rare class counts fully.",
    balanced_accuracy,
    greater_is_better=True,
    unit="points",
)
PRECISION = _at_threshold(
    "precision",
    "precision",
    "The share of the rows predicted as a class that are of it.",
    lambda hits, actual, predicted: hits / predicted,
)
RECALL = _at_threshold(
    "recall",
    "recall",
    "The share of a class's rows that are found.",
    lambda hits, actual, predicted: hits / actual,
)
F1 = _at_threshold(
    "f1",
    "F1",
    "The harmonic mean of precision and recall.",
    lambda hits, actual, predicted: 2 * hits / (actual + predicted),
)
