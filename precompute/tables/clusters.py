"""K-Means clusters as environments, each named in words."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from precompute.tables.encoding import Encoding, is_numeric, standardised
from srm_core.arrays import Indices, Mask
from srm_core.study.building import Categories

NOTABLE = 0.5  # standard deviations from the overall mean
MOST_TRAITS = 3

# Maps (column, "high" or "low" or a category) to words, in the order they are said.
Phrases = Mapping[tuple[str, str], str]


def cluster_rows(
    frame: pd.DataFrame,
    train: Indices,
    count: int,
    seed: int,
    described: pd.DataFrame | None = None,
    phrases: Phrases | None = None,
) -> Categories:
    """Fit clusters on the standardised training rows, and assign every row. Largest first.

    The names come from `described`: the same rows, with any columns that read well.
    """
    training = (frame if described is None else described).iloc[train]
    points = standardised(Encoding.fit(frame.iloc[train]).codes(frame), train)
    found = KMeans(count, n_init=10, random_state=seed).fit(points[train]).predict(points)
    phrases = phrases or _plain_phrases(training)
    by_size = np.argsort(-np.bincount(found[train], minlength=count), kind="stable")
    codes = np.argsort(by_size)[found]
    names: list[str] = []
    for code in range(count):
        name = ", ".join(_traits(training, codes[train] == code, phrases)) or "typical"
        names.append(f"{name} ({code + 1})" if name in names else name)
    return Categories(tuple(names), codes)


def _plain_phrases(frame: pd.DataFrame) -> Phrases:
    phrases = {}
    for name, column in frame.items():
        if is_numeric(column):
            phrases |= {(name, level): f"{level} {name}" for level in ("high", "low")}
        else:
            phrases |= {(name, value): f"{name}: {value or 'blank'}" for value in column.unique()}
    return phrases


def _traits(frame: pd.DataFrame, members: Mask, phrases: Phrases) -> list[str]:
    """Return the phrases that most set the members apart, at most one per column."""
    strengths: dict[str, float] = {}
    for name, column in frame.items():
        if is_numeric(column):
            shift = (column[members].mean() - column.mean()) / (column.std() or 1.0)
            trait = "high" if shift > 0 else "low"
        else:
            shares = column[members].value_counts(normalize=True)
            trait, overall = shares.index[0], (column == shares.index[0]).mean()
            lift = (shares.iloc[0] - overall) / (np.sqrt(overall * (1 - overall)) or 1.0)
            shift = max(lift, 0.0) if shares.iloc[0] > 0.5 else 0.0  # true of most members
        if (name, trait) in phrases and abs(shift) >= NOTABLE:
            strengths.setdefault(phrases[name, trait], abs(shift))
    strongest = sorted(strengths, key=lambda phrase: -strengths[phrase])[:MOST_TRAITS]
    # One overwhelming trait is the whole story.
    telling = [phrase for phrase in strongest if strengths[phrase] > strengths[strongest[0]] / 5]
    return sorted(telling, key=list(phrases.values()).index)
