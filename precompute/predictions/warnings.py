"""Notice columns of predictions that do not mean what they were taken to mean."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
from scipy.special import expit
from scipy.stats import mannwhitneyu

from srm_core.arrays import Array, Mask
from srm_core.errors import InputError, listing
from srm_core.readers.options import Option
from srm_core.readers.outputs import not_a_model
from srm_core.study.checks import SUM_TOLERANCE, Outputs

LEVEL = 0.01  # the chance of calling one useless model backwards
CLEAR_LEVEL = 1e-6  # a model that passes this shows that there are rows enough to tell
FIRST_ROWS = 20  # enough to rule out nearly every pair of models


class Ranking:
    """How each model orders the rows of two classes."""

    def __init__(self, scores: Array, is_positive: Mask) -> None:
        self.pvalues = np.full(len(scores), 0.5)  # near 0 if it runs backwards, near 1 if useful
        if is_positive.any() and not is_positive.all():
            positive, negative = scores[:, is_positive], scores[:, ~is_positive]
            test = mannwhitneyu(positive, negative, alternative="less", axis=1)
            self.pvalues = np.where(np.ptp(scores, axis=1) > 0, test.pvalue, 0.5)

    @property
    def are_all_backwards(self) -> bool:
        return bool((self.pvalues <= 0.5).all() and (self.pvalues < LEVEL).any())

    def notes(self, models: Sequence[str], other: str, meant: str) -> Iterator[str]:
        is_backwards = self.pvalues < LEVEL
        if is_backwards.any():
            yield (
                f"The values of {_named(models, is_backwards)} are higher for {other!r} than for "
                f"{meant!r}, unlike the rest. Check that every model predicts {meant!r}."
            )
        is_useless = ~is_backwards & (self.pvalues < 1 - LEVEL)
        if is_useless.any() and self.pvalues.max() > 1 - CLEAR_LEVEL:
            yield (
                f"The values of {_named(models, is_useless)} tell the labels apart no better than "
                f"chance. {not_a_model()}"
            )


def require_distinct_models(outputs: Outputs, labels: Sequence[str], file: str) -> None:
    """Refuse both columns of one `predict_proba`, which would pass for two models."""

    def sum_to_one(own: Array, others: Array) -> Mask:
        return (np.abs(expit(own) + expit(others) - 1) <= SUM_TOLERANCE).all(axis=-1)

    logits, models = outputs.logits, outputs.models
    for first, own in enumerate(logits):
        if np.ptp(expit(own)) <= 5 * SUM_TOLERANCE:  # any two models near 0.5 sum to 1
            continue
        for second in np.flatnonzero(sum_to_one(own[:FIRST_ROWS], logits[:, :FIRST_ROWS])):
            if sum_to_one(own, logits[second]):
                raise InputError(
                    f"{models[first]!r} and {models[second]!r} in {file} sum to 1 in every row, so "
                    f"they are one model's two classes. Keep the one for {labels[1]!r}. The other "
                    f"can go in {Option.IGNORE}."
                )


def nonnegative_logits(outputs: Outputs) -> Iterator[str]:
    """Point out logits that would also do as probabilities or percentages."""
    flat = outputs.logits.reshape(len(outputs.models), -1)
    is_nonnegative = (flat.min(axis=1) >= 0) & (flat.max(axis=1) <= 100)
    if is_nonnegative.any():
        yield (
            f"The logits of {_named(outputs.models, is_nonnegative)} are never negative. If they "
            "are probabilities or percentages, convert them: every model must be on one scale."
        )


def _named(models: Sequence[str], is_named: Mask) -> str:
    return listing(map(repr, compress(models, is_named)), 5)
