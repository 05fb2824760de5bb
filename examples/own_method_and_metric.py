"""Set your own method against SRM and the baselines, in your own metric.

The bundled study `adult` predicts a high income, and holds out government workers. Its data is
from Becker and Kohavi, UCI Machine Learning Repository, 1996 (CC BY 4.0).
"""

import numpy as np

from srm_core import Study, compare


def best_three(predictions: np.ndarray, labels: np.ndarray, environments: np.ndarray) -> np.ndarray:
    """Average the three models that are most accurate on the fitting rows."""
    accuracies = (predictions.argmax(axis=2) == labels).mean(axis=1)
    weights = np.zeros(len(predictions))
    weights[np.argsort(accuracies)[-3:]] = 1 / 3
    return weights


def cost(labels: np.ndarray, prediction: np.ndarray) -> float:
    """A missed high earner costs 4 and a false alarm 1, so it pays to act from a chance of 20%."""
    acts = prediction[:, 1] > 0.2
    return np.mean(4 * (~acts & (labels == 1)) + (acts & (labels == 0)))


study = Study.open("adult")
print(compare(study, {"best three": best_three}, metric=cost, greater_is_better=False))
