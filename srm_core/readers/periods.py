"""Dates as environments: recognise them, and round them to months or years."""

from collections.abc import Iterable

import pandas as pd

from srm_core.readers.table import TEXT

PERIODS = {"year": "Y", "quarter": "Q", "month": "M", "day": "D"}  # with pandas' names
DATE = r"\d{4}-\d\d(-\d\d([ T].*)?)?"
SERIAL_DATES = range(25_569, 54_789)  # 1970 to 2049, as a spreadsheet counts days


def is_dates(text: pd.Series) -> bool:
    values = pd.Series(text[text != ""].unique(), dtype=TEXT)
    return bool(len(values) and values.str.fullmatch(DATE).all())


def rounded(dates: pd.Series, period: str) -> pd.Series:
    """Return dates as 2024, 2024Q1, 2024-01 or 2024-01-31."""
    days = pd.to_datetime(dates.str[:10], format="ISO8601", errors="coerce")
    return days.dt.to_period(PERIODS[period]).astype(TEXT).where(days.notna(), "")


def are_serial_dates(names: Iterable[str]) -> bool:
    return all(name.isdecimal() and int(name) in SERIAL_DATES for name in names)
