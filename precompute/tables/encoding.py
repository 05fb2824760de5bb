"""Turn a table's columns into the numbers that trees take."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from srm_core.arrays import Matrix
from srm_core.readers.features import is_numeric


@dataclass(frozen=True)
class Encoding:
    """Each column's categories in order of their codes, or None for a numeric column."""

    categories: dict[str, list[str] | None]

    @classmethod
    def fit(cls, training: pd.DataFrame) -> "Encoding":
        return cls(
            {
                name: None if is_numeric(column) else sorted(column.unique())
                for name, column in training.items()
            }
        )

    def codes(self, frame: pd.DataFrame) -> Matrix:
        """Return numbers as they are and text as ordinal codes. Unseen text is missing."""
        columns = [
            frame[name]
            if known is None
            else frame[name].map({value: code for code, value in enumerate(known)})
            for name, known in self.categories.items()
        ]
        limit = np.finfo(np.float32).max  # XGBoost works in float32
        return np.clip(np.column_stack(columns).astype(float), -limit, limit)
