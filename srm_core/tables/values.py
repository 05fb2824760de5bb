"""Tell numbers from text in a table's columns, without guessing where a guess could be wrong."""

import re
import unicodedata

import numpy as np
import pandas as pd

from srm_core.errors import InputError
from srm_core.tables.reading import Table

# Missing only among numbers: as text, NA may be North America.
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "–", "—", "."}
SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
DECORATION = re.compile(r"[\s'’$€£¥%]")
FORMS = {
    mark: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}(\{other}\d{{2,3}})*\{other}\d{{3}})(\{mark}\d*)?|\{mark}\d+)"
        r"([eE][+-]?\d+)?|[+-]?[iI]nf"
    )
    for mark, other in (".,", ",.")
}
MOSTLY = 0.9


def typed_columns(table: Table, decimal: str | None = None) -> tuple[pd.DataFrame, list[str]]:
    """Return the table with its numeric columns as floats, and notes on doubtful columns."""
    bare = {name: _bare_values(column) for name, column in table.cells.items()}
    readings = {name: _readings(values) for name, values in bare.items()}
    # A column that reads one way only shows which decimal mark the whole file uses.
    certain = {next(iter(each)) for each in readings.values() if len(each) == 1}
    file_mark = decimal or (certain.pop() if len(certain) == 1 else None)

    typed, notes = table.cells.copy(), []
    for name, column in table.cells.items():
        options = readings[name]
        if not options:
            notes += _stray_text(column, bare[name], table.name)
            continue
        mark = file_mark if file_mark in options else next(iter(options))
        if file_mark is None and len(options) == 2:
            _require_clear(column, options, table.name)
        typed[name] = column.map(options[mark]).astype(float).replace([np.inf, -np.inf], np.nan)
    return typed, notes


def category_names(text: pd.Series, typed: pd.Series) -> pd.Series:
    """Return a column as names, "" where missing. 1 and 1.0 are one name; so are Yes and yes."""
    if typed.dtype.kind == "f":
        # As spelt, because months 2023.1 and 2023.10 differ and a code such as 04 has its zero.
        return text.str.replace(r"^(-?\d+)[.,]0{1,2}$", r"\1", regex=True).where(typed.notna(), "")
    folded = text.str.casefold()
    usual_spelling = {name.casefold(): name for name in text.value_counts().index[::-1]}
    return folded.map(usual_spelling)


def _bare_values(column: pd.Series) -> dict[str, str]:
    """Map each distinct value that is not missing to itself without units and spacing."""
    bare = {}
    for value in column.unique():
        if value.casefold() not in MISSING and not SPREADSHEET_ERROR.fullmatch(value):
            plain = DECORATION.sub("", unicodedata.normalize("NFKC", value)).replace("−", "-")
            bare[value] = re.sub(r"^\((.+)\)$|^([\d.,]+)-$", r"-\1\2", plain)
    return bare


def _readings(values: dict[str, str]) -> dict[str, dict[str, float]]:
    """Return the numbers that the values mean, under each decimal mark that fits them all."""
    return {
        mark: {
            value: float(plain.replace("," if mark == "." else ".", "").replace(",", "."))
            for value, plain in values.items()
        }
        for mark, form in FORMS.items()
        if values and all(form.fullmatch(plain) for plain in values.values())
    }


def _require_clear(column: pd.Series, options: dict[str, dict[str, float]], file: str) -> None:
    doubtful = [value for value, number in options["."].items() if number != options[","][value]]
    # Three decimals on every value is ordinary. Next to bare integers they may be thousands.
    if doubtful and ("," in doubtful[0] or len(doubtful) < len(options["."])):
        value = doubtful[0]
        raise InputError(
            f"{value!r} in column {column.name!r}, line {(column == value).idxmax()} of {file}, "
            f"could be {options['.'][value]:g} or {options[','][value]:g}. "
            "Name the decimal mark with --decimal . or --decimal ,"
        )


def _stray_text(column: pd.Series, values: dict[str, str], file: str) -> list[str]:
    stray = min(
        (
            [value for value in values if not form.fullmatch(values[value])]
            for form in FORMS.values()
        ),
        key=len,
    )
    if not stray or len(stray) > (1 - MOSTLY) * len(values):
        return []
    return [
        f"Column {column.name!r} is mostly numbers but is read as text, because line "
        f"{(column == stray[0]).idxmax()} of {file} has {stray[0]!r}."
    ]
