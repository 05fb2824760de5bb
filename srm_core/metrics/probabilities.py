"""Metrics that reward honest probabilities."""

import numpy as np

from srm_core.arrays import Indices, Matrix
from srm_core.metrics.metric import Mean, Metric


def log_loss(labels: Indices, probabilities: Matrix) -> Mean:
    of_label = probabilities[np.arange(len(labels)), labels]
    return Mean(-np.log(np.maximum(of_label, np.finfo(float).tiny)))


LOG_LOSS = Metric("log_loss", "log loss", log_loss, greater_is_better=False, unit="nats")
