"""An experiment on a table: which rows do what, and how they are grouped."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from srm_core.arrays import Indices
from srm_core.readers.roles import Roles
from srm_core.study.building import Categories


@dataclass(frozen=True)
class Design:
    inputs: pd.DataFrame  # what the models see
    labels: Categories  # for regression: no names, and the values in place of codes
    train: Indices  # the pool's rows
    fit: Indices  # the weights' rows
    evaluation: Mapping[str, Indices]
    # Specialists divide the first. A column with a grouping's name stays out of its graph.
    groupings: Mapping[str, Categories]
    groups: Categories  # for worst-group scores
    held_out: Categories  # names the graph's dashed nodes, on the test-ood rows
    holdout_column: str  # stays out of every graph
    unranked_groups: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # on what was left out or may mislead; the study keeps them
    is_ordered: bool = False  # the first grouping's environments are periods
    roles: Roles | None = None  # of a user's file, so that later ones are read alike


def split_environments(
    environments: Categories, rows: Indices, seed: int
) -> tuple[Indices, Indices, Indices]:
    """Split each environment 60/20/20 into train, fit and test-id rows."""
    rng = np.random.default_rng(seed)
    pieces = []
    for code in np.unique(environments.codes[rows]):
        members = rng.permutation(rows[environments.codes[rows] == code])
        fifth = round(len(members) / 5)
        fit_size = max(1, fifth)  # an environment without a fitting row would vanish
        pieces.append(np.split(members, [fit_size, fit_size + fifth]))
    fit, test, train = (np.sort(np.concatenate(each)) for each in zip(*pieces, strict=True))
    return train, fit, test
