"""Point out what in a table would make a study's scores misleading."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from precompute.tables.encoding import Encoding
from srm_core.arrays import Indices
from srm_core.errors import listing
from srm_core.readers.features import is_numeric
from srm_core.readers.guessing import is_identifier
from srm_core.readers.options import Option
from srm_core.readers.roles import LabelledTable
from srm_core.study.building import Categories

LEAST_FITTING_ROWS = 20
MOSTLY_UNSEEN = 0.9
SAMPLE_ROWS = 6000
LEAST_ERRORS = 10  # that guessing the commonest class must make, for the test to mean anything
SHARE_OF_ERRORS = 0.05  # what a leaking column leaves of them


def misleading_columns(
    inputs: pd.DataFrame, labels: Indices, train: Indices, held_out: Indices
) -> list[str]:
    """Return a sentence for each column that gives the target away, or can only be memorised."""
    rows = np.random.default_rng(0).permutation(train)[:SAMPLE_ROWS]
    sample = inputs.iloc[rows]
    codes = Encoding.fit(sample).codes(sample)
    notes = []
    for position, (name, column) in enumerate(inputs.items()):
        if (accuracy := _leak_accuracy(codes[:, [position]], labels[rows])) is not None:
            notes.append(
                f"Column {name!r} alone gives the target away ({accuracy:.1%} right). If it is "
                f"not known at the time of a prediction, leave it out with {Option.IGNORE}."
            )
        elif is_identifier(column):
            notes.append(
                f"Column {name!r} looks like an identifier, which models can only memorise. "
                f"If it is one, leave it out with {Option.IGNORE}."
            )
        elif not is_numeric(column) and len(held_out):
            unseen = 1 - column.iloc[held_out].isin(column.iloc[train]).mean()
            if unseen > MOSTLY_UNSEEN:
                notes.append(
                    f"Column {name!r} has a value that no model saw in {unseen:.0%} of the "
                    f"held-out rows. If it is a date or a code, leave it out with {Option.IGNORE}."
                )
    return notes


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


def lone_labels(data: LabelledTable, labels: Categories) -> list[str]:
    """Return a sentence if a class has one row: a typing mistake, or a row of units or remarks."""
    counts = np.bincount(labels.codes[data.usable])
    if not len(lone := np.flatnonzero(counts == 1)):
        return []
    return [
        f"{data.label_at(labels, lone[0])} is the only row of its class"
        f"{f', as with {len(lone) - 1} more' if len(lone) > 1 else ''}. No model can learn such a "
        "class. If it is a mistake, correct it."
    ]


def _leak_accuracy(column: np.ndarray, labels: Indices) -> float | None:
    """Fit a tree to one column on half of the rows. Return its accuracy if that is near perfect."""
    half = len(labels) // 2
    guessing = len(labels[half:]) - np.bincount(labels[half:]).max()
    if guessing < LEAST_ERRORS:
        return None
    ranks = np.unique(column, return_inverse=True)[1].reshape(-1, 1)  # finite, with NaN last
    tree = DecisionTreeClassifier(min_samples_leaf=2, random_state=0)
    is_wrong = tree.fit(ranks[:half], labels[:half]).predict(ranks[half:]) != labels[half:]
    return float(1 - is_wrong.mean()) if is_wrong.sum() <= SHARE_OF_ERRORS * guessing else None
