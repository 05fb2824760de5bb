"""The probabilities of a weighted ensemble, for rows that have no label."""

import numpy as np
from scipy.special import softmax

from srm_core.arrays import Array, Matrix, Vector
from srm_core.study.pieces import by_class, probabilities_of


def combined_probabilities(logits: Array, weights: Vector, combine: str) -> Matrix:
    """Return (rows, classes), combined as `Study.evaluate` combines them."""
    if combine == "logits":
        return softmax(np.tensordot(weights, by_class(logits), axes=1), axis=0).T
    mixed = np.tensordot(weights, probabilities_of(by_class(logits)), axes=1)
    return (mixed / mixed.sum(axis=0)).T
