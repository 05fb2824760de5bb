"""Metrics that reward honest probabilities."""

import numpy as np

from srm_core.arrays import Indices, Mask, Matrix, Vector
from srm_core.metrics.classes import predicted_class
from srm_core.metrics.metric import Metric
from srm_core.metrics.statistics import Mean, Statistic, totals_by

BINS = 10


def log_loss(labels: Indices, probabilities: Matrix) -> Mean:
    of_label = probabilities[np.arange(len(labels)), labels]
    return Mean(-np.log(np.maximum(of_label, np.finfo(float).tiny)))


def brier(labels: Indices, probabilities: Matrix) -> Mean:
    count = probabilities.shape[1]
    squares = ((probabilities - (labels[:, None] == np.arange(count))) ** 2).sum(axis=1)
    return Mean(squares / 2 if count == 2 else squares)  # two classes count one error twice


def binned_forecasts(labels: Indices, probabilities: Matrix) -> tuple[Indices, Vector, Mask]:
    """Return each row's bin, its forecast, and whether that came true.

    The forecast is the probability of the second of two classes, or of the likeliest of more.
    """
    is_binary = probabilities.shape[1] == 2
    classes = np.ones_like(labels) if is_binary else predicted_class(probabilities)
    forecasts = probabilities[np.arange(len(labels)), classes]
    return np.linspace(0, 1, BINS + 1)[1:-1].searchsorted(forecasts), forecasts, classes == labels


def calibration_error(labels: Indices, probabilities: Matrix) -> Statistic:
    bins, forecasts, came_true = binned_forecasts(labels, probabilities)
    gaps = totals_by(bins, BINS, forecasts - came_true)
    return lambda weights: np.abs(gaps(weights)).sum(axis=0) / weights.sum(axis=-1)


LOG_LOSS = Metric(
    "log_loss",
    "log loss",
    "How surprised the probabilities are by the true class.",
    log_loss,
    greater_is_better=False,
    unit="nats",
)
BRIER = Metric("brier", "Brier score", "The squared error of the probabilities.", brier, False)
CALIBRATION_ERROR = Metric(
    "calibration_error",
    "calibration error",
    f"The mean gap between a probability and how often it comes true, in {BINS} equal bins.",
    calibration_error,
    greater_is_better=False,
    unit="points",
)
