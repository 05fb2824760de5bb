"""Metrics for regression."""

import numpy as np

from srm_core.arrays import Array, Vector
from srm_core.metrics.metric import TARGET_UNIT, Metric
from srm_core.metrics.statistics import Mean, Statistic


def rmse(labels: Vector, values: Vector) -> Mean:
    return Mean((values - labels) ** 2, then=np.sqrt)


def mae(labels: Vector, values: Vector) -> Mean:
    return Mean(np.abs(values - labels))


def r2(labels: Vector, values: Vector) -> Statistic:
    centred = labels - np.median(labels)  # or a large offset would swallow the variance
    errors, squares, mean = Mean((values - labels) ** 2), Mean(centred**2), Mean(centred)

    def statistic(weights: Array) -> Array:
        square = squares(weights)
        variance = square - mean(weights) ** 2
        return np.where(variance > 1e-12 * square, 1 - errors(weights) / variance, np.nan)

    return statistic


RMSE = Metric(
    "rmse", "RMSE", "The root of the mean squared error.", rmse, False, TARGET_UNIT, "regression"
)
MAE = Metric("mae", "MAE", "The mean absolute error.", mae, False, TARGET_UNIT, "regression")
R2 = Metric(
    "r2", "R²", "The share of the labels' variance that is explained.", r2, True, task="regression"
)
