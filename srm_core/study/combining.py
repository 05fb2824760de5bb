"""The probabilities of a weighted ensemble, for rows that have no label."""

import numpy as np
from scipy.special import softmax

from srm_core.arrays import Array, Matrix, Vector
from srm_core.study.pieces import probabilities_of


def by_class(logits: Array) -> Array:
    """Turn (models, rows, classes), or (models, rows) of log-odds, into (models, classes, rows)."""
    if logits.ndim == 2:
        return np.stack([np.zeros(logits.shape), logits], axis=1)
    return logits.transpose(0, 2, 1).astype(np.float64)


def combined_probabilities(logits: Array, weights: Vector, combine: str) -> Matrix:
    """Return (rows, classes), combined as `Study.evaluate` combines them."""
    if combine == "logits":
        return softmax(np.tensordot(weights, by_class(logits), axes=1), axis=0).T
    mixed = np.tensordot(weights, probabilities_of(by_class(logits)), axes=1)
    return (mixed / mixed.sum(axis=0)).T
