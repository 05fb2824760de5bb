"""Guess what a table's columns are for. A guess is shown to the user, never applied silently."""

import re

import numpy as np
import pandas as pd

IDENTIFIER_WORDS = {"id", "uuid", "guid", "key", "index", "idx", "row", "rownames", "rowid"}
LEAST_ROWS = 20


def words_of(header: str) -> set[str]:
    """Return the words of a header such as customerID or order_year."""
    return set(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).casefold()))


def is_identifier(column: pd.Series) -> bool:
    """Say whether a typed column names its rows rather than describing them."""
    is_number = column.dtype.kind == "f"
    values = column.dropna() if is_number else column[column != ""]
    if len(values) < LEAST_ROWS or (is_number and (values % 1 != 0).any()):
        return False
    distinct = values.nunique()
    if words_of(str(column.name)) & IDENTIFIER_WORDS and distinct > len(values) / 2:
        return True
    if not is_number:
        return bool(distinct > 0.95 * len(values))
    # Amounts can all differ too, but they neither count upwards nor fill their range.
    is_counter = values.is_monotonic_increasing or np.ptp(values) < 1.1 * len(values)
    return bool(distinct == len(values) and is_counter)
