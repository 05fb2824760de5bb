"""Scale a table's columns into the features that the graph is built from."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from srm_core.arrays import Indices, Matrix

MOST_INDICATORS = 50  # per text column; its rarer values get no column in the graph's features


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
    blocks = []
    for name, column in frame.items():
        if name in without:
            continue
        if is_numeric(column):
            blocks.append(standardised(column.to_numpy(float)[:, None], rows))
        else:
            common = column.iloc[rows].value_counts().sort_index().nlargest(MOST_INDICATORS)
            blocks += [(column == value).to_numpy()[:, None] for value in common.index]
    return np.hstack(blocks or [np.zeros((len(frame), 1))], dtype=np.float32)
