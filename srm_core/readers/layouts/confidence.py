"""One of two labels, and the confidence in that label."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from srm_core.arrays import Indices, Vector
from srm_core.readers.layouts.columns import Columns, Member, is_cut_from, model_name


def with_confidence(columns: Columns, earlier: Sequence[Member]) -> Iterator[Member]:
    if len(columns.classes) != 2 or columns.scale == "logits":
        return
    total = 100 if columns.scale == "percentages" else 1
    shares = columns.numbers / total
    confident = [
        name
        for name, column in shares.items()
        if column.min() >= 0.5 and column.max() <= 1 and column.nunique() > 1
    ]
    places = {name: place for place, name in enumerate(columns.typed)}
    votes = {name: columns.votes(name) for name in places if confident}
    # A label that repeats a whole model's prediction is not this column's.
    explained = [each.scores(columns.classes[1]) for each in earlier]
    free = {
        name: own
        for name, own in votes.items()
        if own is not None
        and not columns.is_wanted(name)
        and not any(is_cut_from(own, scores) for scores in explained)
    }
    for header in confident:
        if not free or columns.is_wanted(header):
            continue
        label = min(
            free, key=lambda each: (-len(_stem(each, header)), abs(places[each] - places[header]))
        )
        confidence = shares[header].to_numpy()
        second = np.where(free[label] == 1, confidence, 1 - confidence) + 0 * free[label]
        if _reads_better(free[label], second, confidence, columns.labels):
            del free[label]
            values = np.column_stack([1 - second, second]) * total
            how = "a label with its confidence"
            yield Member(_stem(label, header), [label, header], values, columns.classes, how)


def _stem(first: str, second: str) -> str:
    """Return the model's name: the words that both headers have."""
    words = re.split(r"[\W_]+", second)
    return model_name("_".join(each for each in re.split(r"[\W_]+", first) if each in words))


def _reads_better(votes: Vector, second: Vector, column: Vector, labels: Indices | None) -> bool:
    """The column could also be a feature, or a probability that never falls below half."""
    if is_cut_from(votes, column):
        return False
    if labels is None or (labels >= 0).sum() < 20:
        return True
    known = (labels >= 0) & np.isfinite(second)
    errors = [np.mean((each - labels)[known] ** 2) for each in (second, column)]
    return bool(
        errors[0] <= min(errors[1], 1.5 * np.var(labels[known])) or not np.ptp(labels[known])
    )
