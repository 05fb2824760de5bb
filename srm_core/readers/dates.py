"""Spell dates as 2024-01-31, so that they sort, and take ranges, however they were saved."""

import re

import pandas as pd

LIKE_A_DATE = (
    r"\d{1,4}([./-])\d\d?\1\d{1,4}|\d\d?[ -][A-Za-z]{3,9}[ -]\d{4}|[A-Za-z]{3,9} \d\d?, \d{4}"
)
FORMATS = [
    *(order.replace("/", mark) for order in ("%d/%m/%Y", "%Y/%m/%d") for mark in "/.-"),
    *("%m/%d/%Y", "%m-%d-%Y", "%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
]


def with_iso_dates(cells: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Respell each column of dates. One that could be day or month first stays as it is."""
    respelt = {}
    for name, column in cells.items():
        if not re.fullmatch(LIKE_A_DATE, column.max()):
            continue
        values = pd.Index(column[column != ""].unique(), dtype=object)
        parsed = (pd.to_datetime(values, format=each, errors="coerce") for each in FORMATS)
        readings = {tuple(dates.strftime("%Y-%m-%d")) for dates in parsed if not dates.hasnans}
        if len(readings) == 1:
            spelling = {"": "", **dict(zip(values, readings.pop(), strict=True))}
            respelt[name] = column.map(spelling).astype(column.dtype)
        elif readings:
            notes.append(
                f"The dates in column {name!r} could be day or month first, so they are read as "
                "text. Write them as 2024-01-31 to put them in order."
            )
    return pd.DataFrame({**cells, **respelt}, cells.index) if respelt else cells
