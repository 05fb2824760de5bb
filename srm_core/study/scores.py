"""How an ensemble does on a split."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import softmax

from srm_core.arrays import Array, Indices, Vector
from srm_core.metrics import ACCURACY, LOG_LOSS, METRICS, WORST_GROUP, Metric, Outcomes
from srm_core.study.pieces import Split, by_class, probabilities_of
from srm_core.tasks import TASKS

COMBINATIONS = ("probabilities", "logits")

Predictor = Callable[[Array], Array]  # from a pool's predictions to one prediction


@dataclass(frozen=True)
class Scores:
    """What `Study.evaluate` returns. Accuracies are fractions; log loss is in nats.

    Attributes:
        accuracy, log_loss: Over all rows.
        worst_group, worst_group_accuracy: The least accurate group's name, and its accuracy.
        group_accuracy, group_log_loss, group_sizes: By each group's name.
        metrics: Every score, by its metric's key.

    >>> from srm_core import Study
    >>> study = Study.from_arrays(
    ...     probabilities=[[0.9, 0.2, 0.8, 0.3]], labels=[1, 0, 1, 1], environments=list("aabb")
    ... )
    >>> scores = study.evaluate([1.0], split="fit")
    >>> scores.accuracy, scores.worst_group, scores.metrics["worst_group_accuracy"]
    (0.75, 'b', 0.5)
    """

    accuracy: float
    log_loss: float
    worst_group: str
    worst_group_accuracy: float
    group_accuracy: dict[str, float]
    group_log_loss: dict[str, float]
    group_sizes: dict[str, int]
    metrics: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Weighted:
    """The predictor that is only a weighted mix of the pool."""

    weights: Vector  # one per model of the study
    combine: str = "probabilities"
    task: str = "classification"

    def __call__(self, predictions: Array) -> Array:
        return TASKS[self.task].combine(predictions, self.weights, self.combine)


def predict(split: Split, predictor: Predictor, rows: Indices | None = None) -> Array:
    """Return the prediction for a split's rows, reading a few megabytes at a time."""
    return np.concatenate([_predict_block(split, predictor, each) for each in split.blocks(rows)])


def _predict_block(split: Split, predictor: Predictor, rows: Indices) -> Array:
    if not isinstance(predictor, Weighted):
        return predictor(probabilities_of(split.logit_block(rows)).transpose(0, 2, 1))
    # Mixing the stored logits is faster, and keeps those that the probability floor would cut.
    used = np.flatnonzero(predictor.weights)
    weights, logits = predictor.weights[used], by_class(split.stored_logits[np.ix_(used, rows)])
    if predictor.combine == "logits":
        return softmax(np.tensordot(weights, logits, axes=1), axis=0).T
    return np.tensordot(weights, probabilities_of(logits), axes=1).T


def summarise(outcomes: Outcomes[Split], metrics: Iterable[Metric] = METRICS.values()) -> Scores:
    names = outcomes.split.group_names

    def by_name(values: Array) -> dict:
        return dict(zip(names, values.tolist(), strict=True))

    return Scores(
        accuracy=outcomes.score(ACCURACY),
        log_loss=outcomes.score(LOG_LOSS),
        worst_group=names[outcomes.worst_group(ACCURACY) or 0],
        worst_group_accuracy=outcomes.score(WORST_GROUP),
        group_accuracy=by_name(outcomes.by_group(ACCURACY)),
        group_log_loss=by_name(outcomes.by_group(LOG_LOSS)),
        group_sizes=by_name(np.bincount(outcomes.split.groups)),
        metrics={metric.key: outcomes.score(metric) for metric in metrics},
    )


def evaluate(split: Split, predictor: Predictor) -> Scores:
    return summarise(Outcomes(split, predict(split, predictor)))
