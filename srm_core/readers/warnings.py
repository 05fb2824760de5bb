"""Notice columns of predictions that do not mean what they were taken to mean."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from srm_core.arrays import Array, Indices, Mask
from srm_core.errors import InputError, listing
from srm_core.readers.layouts.checking import not_a_model
from srm_core.readers.layouts.columns import Member, correlation
from srm_core.readers.options import Option
from srm_core.readers.table import quoted
from srm_core.study.building import Categories
from srm_core.study.checks import SUM_TOLERANCE, Outputs, has_label
from srm_core.study.pieces import probabilities_of

LEAST_FITTING_ROWS, LEAST_ROWS = 20, 50
SAMPLED_VALUES = 1_000_000
LEVEL = 0.01  # the chance of calling one useless model backwards
CLEAR_LEVEL = 1e-6  # a model that passes this shows that there are rows enough to tell
FIRST_ROWS = 20  # enough to rule out nearly every pair of models


def expit(logits: Array) -> Array:
    """As SciPy's, whose import would be a tenth of a small run."""
    return np.exp(-np.logaddexp(0, -logits))


class Ranking:
    """How each model orders the rows of two classes."""

    def __init__(self, scores: Array, labels: Indices) -> None:
        # Mann and Whitney's test in its normal form, because scipy.stats is slow to import.
        ranks = pd.DataFrame(scores.T).rank().to_numpy().T
        agreement = np.array([correlation(each, labels) for each in ranks])
        # Near 0 for a model that runs backwards, near 1 for a useful one.
        self.pvalues = np.vectorize(NormalDist().cdf)(agreement * np.sqrt(len(labels) - 1))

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


def odd_scales(outputs: Outputs, scale: str) -> Iterator[str]:
    """Point out logits that would do as probabilities, and probabilities that are ranks."""
    flat, models = outputs.logits.reshape(len(outputs.models), -1), outputs.models
    if scale == "logits":
        is_nonnegative = (flat.min(axis=1) >= 0) & (flat.max(axis=1) <= 100)
        if is_nonnegative.any():
            yield (
                f"The logits of {_named(models, is_nonnegative)} are never negative. If they are "
                "probabilities or percentages, convert them: every model must be on one scale."
            )
    elif outputs.classes != () and outputs.logits.ndim == 2 and flat.shape[1] >= LEAST_ROWS:
        # Ranks lie far more evenly than a random sample would, even from a uniform distribution.
        values = pd.DataFrame(expit(flat).T)
        gaps = (values - values.rank(pct=True)).abs().max().to_numpy()
        is_ranks = (gaps < 0.3 / np.sqrt(len(values))) & (values.nunique() > 10).to_numpy()
        if is_ranks.any():
            yield (
                f"The values of {_named(models, is_ranks)} are evenly spread from 0 to 1, so they "
                "look like ranks. Ranks make the log loss and the weights meaningless: give "
                "probabilities."
            )


def perfect_models(outputs: Outputs, labels: Array, target: str) -> Iterator[str]:
    known = has_label(labels)
    values, labels = outputs.logits[:, known], labels[known]
    if outputs.classes == ():
        is_perfect = np.isclose(values, labels).all(axis=1)
    elif values.ndim == 2:
        is_perfect = (values * (2 * labels - 1) > 20).all(axis=1)
    else:
        is_perfect = (values.argmax(axis=2) == labels).all(axis=1)
        is_perfect &= (np.ptp(values, axis=2) > 20).all(axis=1)
    if is_perfect.any() and len(labels) >= LEAST_ROWS:
        yield (
            f"The values of {_named(outputs.models, is_perfect)} are {target!r} itself, in every "
            f"row. {not_a_model()}"
        )


def useless_models(outputs: Outputs, labels: Indices) -> Iterator[str]:
    """One-hot features sum to 1 too, and so pass for a column per class."""
    rows = np.flatnonzero(labels >= 0)
    rows = rows[:: 1 + len(rows) * outputs.class_count // SAMPLED_VALUES]
    truth = labels[rows, None] == np.arange(outputs.class_count)
    truth = (truth - truth.mean(axis=0)).ravel()
    shares = (probabilities_of(own[rows].astype(float)) for own in outputs.logits)
    agreement = np.array([correlation((own - own.mean(axis=0)).ravel(), truth) for own in shares])
    pvalues = np.vectorize(NormalDist().cdf)(-agreement * np.sqrt(len(rows)))
    if pvalues.min() < CLEAR_LEVEL and (pvalues > LEVEL).any():
        yield (
            f"The values of {_named(outputs.models, pvalues > LEVEL)} tell the labels apart no "
            f"better than chance. {not_a_model()}"
        )


def require_near_target(members: Sequence[Member], labels: Array, target: str) -> None:
    """In regression any column of numbers could pass for a model. Ask about the unlikely ones."""
    known, far = ~np.isnan(labels), []
    for member in members:
        error = np.mean((member.values - labels)[known] ** 2) / np.var(labels[known])
        is_related = correlation(member.values, labels) * np.sqrt(known.sum()) > 3
        if error > 4 or (error > 1.5 and not is_related):
            far.append(member.headers[0])
    if far := list(dict.fromkeys(far)):
        raise InputError(
            f"The values of {quoted(far)} are much further from {target!r} than its own mean is. "
            f"If they are no predictions, add {Option.IGNORE.set_to(far)}, or use "
            f"{Option.FEATURES}. If they are, name all the models in {Option.MODELS}."
        )


def thin_environments(groupings: Mapping[str, Categories], fit: Indices) -> list[str]:
    """Return a sentence for each grouping whose risks rest on a handful of rows."""
    notes = []
    for name, environments in groupings.items():
        fitted = environments.take(fit)
        sizes = zip(fitted.names, np.bincount(fitted.codes), strict=True)
        if thin := [each for each, size in sizes if size < LEAST_FITTING_ROWS]:
            notes.append(
                f"There are under {LEAST_FITTING_ROWS} fitting rows in {len(thin)} of the "
                f"{len(fitted.names)} environments by {name}: {listing(map(repr, thin), 3)}. "
                "Such a risk is mostly chance, which the adversary will chase. Merge small ones if "
                "you can."
            )
    return notes


def _named(models: Sequence[str], is_named: Any) -> str:
    return listing(map(repr, compress(models, is_named)), 5)
