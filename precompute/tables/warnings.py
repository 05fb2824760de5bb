"""Point out what in a table would make a study's scores misleading."""

import numpy as np
import pandas as pd

from precompute.tables.encoding import Encoding
from srm_core.arrays import Indices
from srm_core.readers.features import is_numeric
from srm_core.readers.guessing import is_identifier
from srm_core.readers.labelled import LabelledTable
from srm_core.readers.layouts.columns import correlation
from srm_core.readers.options import Option
from srm_core.study.building import Categories

MOSTLY_UNSEEN = 0.9
SAMPLE_ROWS = 6000
LEAKING_CORRELATION = 0.995
LEAST_ERRORS = 10  # that guessing the commonest class must make, for the test to mean anything
SHARE_OF_ERRORS = 0.05  # what a leaking column leaves of them


def misleading_columns(
    inputs: pd.DataFrame, labels: Categories, train: Indices, held_out: Indices
) -> list[str]:
    """Return a sentence for each column that gives the target away, or can only be memorised."""
    rows = np.random.default_rng(0).permutation(train)[:SAMPLE_ROWS]
    sample = inputs.iloc[rows]
    codes = Encoding.fit(sample).codes(sample)
    notes, leak = [], _leak_of_classes if labels.names else _leak_of_values
    for position, (name, column) in enumerate(inputs.items()):
        if score := leak(codes[:, position], labels.codes[rows]):
            notes.append(
                f"Column {name!r} alone gives the target away ({score}). If it is "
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


def lone_labels(data: LabelledTable, labels: Categories) -> list[str]:
    """Return a sentence if a class has one row: a typing mistake, or a row of units or remarks."""
    if not labels.names:
        return []
    counts = np.bincount(labels.codes[labels.codes >= 0])
    if not len(lone := np.flatnonzero(counts == 1)):
        return []
    return [
        f"{data.label_at(labels, lone[0])} is the only row of its class"
        f"{f', as with {len(lone) - 1} more' if len(lone) > 1 else ''}. No model can learn such a "
        "class. If it is a mistake, correct it."
    ]


def _leak_of_values(column: np.ndarray, labels: np.ndarray) -> str | None:
    agreement = correlation(*pd.DataFrame([column, labels]).T.rank().to_numpy().T)
    is_leak = abs(agreement) > LEAKING_CORRELATION and np.isfinite(column).mean() > 0.5
    return f"rank correlation {agreement:.3f}" if is_leak else None


def _leak_of_classes(column: np.ndarray, labels: Indices) -> str | None:
    """Fit a tree to one column on half of the rows. Return its accuracy if that is near perfect."""
    from sklearn.tree import DecisionTreeClassifier  # slow to import

    half = len(labels) // 2
    guessing = len(labels[half:]) - np.bincount(labels[half:]).max()
    if guessing < LEAST_ERRORS:
        return None
    ranks = np.unique(column, return_inverse=True)[1].reshape(-1, 1)  # finite, with NaN last
    tree = DecisionTreeClassifier(min_samples_leaf=2, random_state=0)
    is_wrong = tree.fit(ranks[:half], labels[:half]).predict(ranks[half:]) != labels[half:]
    is_leak = is_wrong.sum() <= SHARE_OF_ERRORS * guessing
    return f"{1 - is_wrong.mean():.1%} right" if is_leak else None
