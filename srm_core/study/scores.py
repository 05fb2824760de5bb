"""How a weighted ensemble does on a split."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from srm_core.arrays import Indices, Mask, Matrix, Vector
from srm_core.study.pieces import Split, probabilities_of

COMBINATIONS = ("probabilities", "logits")


@dataclass(frozen=True)
class Scores:
    """Average and per-group scores. Accuracies are fractions; log loss is in nats."""

    accuracy: float
    log_loss: float
    worst_group: str
    worst_group_accuracy: float
    group_accuracy: dict[str, float]
    group_log_loss: dict[str, float]
    group_sizes: dict[str, int]


@dataclass(frozen=True)
class Outcomes:
    """One ensemble's result on each row of a split."""

    correct: Mask
    loss: Vector
    split: Split

    def scores(self) -> Scores:
        groups, names = self.split.groups, self.split.group_names
        sizes = np.bincount(groups)
        accuracy = np.bincount(groups, self.correct) / sizes
        loss = np.bincount(groups, self.loss) / sizes
        ranked = self.split.ranked_groups
        worst = ranked[accuracy[ranked].argmin()]
        return Scores(
            accuracy=float(self.correct.mean()),
            log_loss=float(self.loss.mean()),
            worst_group=names[worst],
            worst_group_accuracy=float(accuracy[worst]),
            group_accuracy=dict(zip(names, accuracy.tolist(), strict=True)),
            group_log_loss=dict(zip(names, loss.tolist(), strict=True)),
            group_sizes=dict(zip(names, sizes.tolist(), strict=True)),
        )


def score_rows(
    split: Split, weights: Matrix, combine: str, rows: Indices | None = None
) -> tuple[Mask, Matrix]:
    """Return correctness and log loss, each (ensembles, rows), for (ensembles, models) weights."""
    correct, loss = [], []
    for block in split.blocks(rows):
        logits, labels = split.logit_block(block), split.labels[block]
        if combine == "logits":
            combined = log_softmax(np.tensordot(weights, logits, axes=1), axis=1)
        else:
            combined = np.log(np.tensordot(weights, probabilities_of(logits), axes=1))
        # Ties go to the first class, and must not hinge on round-off.
        is_best = combined >= combined.max(axis=1, keepdims=True) - 1e-12
        correct.append(is_best.argmax(axis=1) == labels)
        loss.append(-combined[:, labels, np.arange(len(block))])
    return np.hstack(correct), np.hstack(loss)
