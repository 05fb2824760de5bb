"""Scale a table's columns into the features that the graph is built from."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from srm_core.arrays import Indices, Matrix

MOST_INDICATORS = 50  # per text column; its rarer values get no column in the graph's features

# By column: {"mean": …, "deviation": …} for numbers, or {"values": […]} for text.
Scaling = Mapping[str, Mapping[str, Any]]


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "fiu"


def standardised(values: Matrix, rows: Indices) -> Matrix:
    """Scale columns by their mean and deviation on `rows`. A missing value becomes the mean."""
    table = pd.DataFrame(values)
    reference = table.iloc[rows]
    spread = reference.std(ddof=0).where(reference.nunique() > 1, 1.0)
    return ((table - reference.mean()) / spread).fillna(0.0).to_numpy()


def graph_features(frame: pd.DataFrame, rows: Indices, without: Collection[str]) -> Matrix:
    """Return numeric columns standardised, and text as 0/1 indicators, both as fitted on `rows`.

    Standardised indicators would make the distance measure little but sample size.
    """
    return scaled(frame, fit_scaling(frame, rows, without))


def fit_scaling(frame: pd.DataFrame, rows: Indices, without: Collection[str]) -> Scaling:
    scaling: dict[str, dict[str, Any]] = {}
    for name, column in frame.iloc[rows].items():
        if name in without:
            continue
        if is_numeric(column):
            known = column.astype(float).dropna()
            deviation = float(known.std(ddof=0)) if known.nunique() > 1 else 1.0
            mean = float(known.mean()) if len(known) else None
            scaling[name] = {"mean": mean, "deviation": deviation}
        else:
            common = column.value_counts().sort_index().nlargest(MOST_INDICATORS)
            scaling[name] = {"values": common.index.tolist()}
    return scaling


def scaled(frame: pd.DataFrame, scaling: Scaling) -> Matrix:
    blocks = []
    for name, how in scaling.items():
        if "values" in how:
            blocks += [(frame[name] == value).to_numpy() for value in how["values"]]
        else:
            centred = frame[name].astype(float) - np.float64(how["mean"])
            blocks.append((centred / how["deviation"]).fillna(0.0).to_numpy())
    return np.stack(blocks or [np.zeros(len(frame))], axis=1, dtype=np.float32)
