"""From a delimited text file to named columns of text. Nothing is converted here."""

import codecs
import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd

from srm_core.errors import InputError, listing, require_one_of

SEPARATORS = "\t;|,"  # on a tie the comma loses, because it may be a decimal mark
SNIFFED_LINES, SNIFFED_CHARACTERS = 200, 100_000
NO_TARGET = ("na", "n/a", "#n/a", "nan", "null", "?")
TOTALS = re.compile(r"(grand )?totals?:?", re.IGNORECASE)

Line = tuple[int, list[str]]


@dataclass(frozen=True)
class Table:
    name: str
    cells: pd.DataFrame  # trimmed text, indexed by line number
    notes: list[str]  # on what was left out

    def column(self, name: str) -> str:
        """Return the header that `name` means, whatever its case and padding."""
        headers = list(self.cells.columns)
        matches = [header for header in headers if _folded(header) == _folded(name)]
        if len(matches) == 1:
            return str(matches[0])
        require_one_of(name, headers, "column", self.name)
        return name


def read_table(path: Path, target: str) -> Table:
    """Read a table. `target` tells the header from title rows; a row without one is blanked."""
    try:
        text = _decode(path.read_bytes(), path.name)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    separator = max(SEPARATORS, key=lambda each: _fit_of(text[:SNIFFED_CHARACTERS], each))
    lines = list(_lines(text, separator, path.name))
    start = _header_position(lines, target)
    if len(lines) < start + 2:
        raise InputError(f"{path.name} has no rows. It needs a header, then one row per example.")
    header = lines[start][1]
    _check_quotes(lines, separator, len(header), path.name)
    rows, notes = _body(lines[start + 1 :], header, path.name)
    cells = pd.DataFrame(list(rows.values()), index=list(rows), columns=header, dtype=object)
    table = Table(path.name, _named_columns(cells, path.name), notes)
    labels = table.cells[table.column(target)]
    is_marked = labels.str.casefold().isin(NO_TARGET)
    if is_marked.any():
        markers = listing(map(repr, labels[is_marked].unique()))
        notes.append(
            f"Read {markers} in {labels.name!r} as missing. If that is a class, rename it."
        )
    # Such a row may hold units or a remark, which would make numeric columns look like text.
    table.cells.loc[is_marked | (labels == "")] = ""
    return table


def _decode(content: bytes, name: str) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif b"\0" in content[:2]:
        encodings = ["utf-16-be" if content[0] == 0 else "utf-16-le"]
    else:
        encodings = ["utf-8-sig", "cp1252"]
    for encoding in encodings:
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return unicodedata.normalize("NFC", text).replace("\xa0", " ").rstrip("\x1a")
    raise InputError(f"{name} is not a text table. Save it as CSV, in UTF-8.")


def _lines(text: str, separator: str, name: str = "") -> Iterator[Line]:
    """Yield the rows that hold anything, each with the number of the line that it starts on."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:  # a cell of enormous length
        raise _open_quote(number, name) from error


def _check_quotes(lines: list[Line], separator: str, width: int, name: str) -> None:
    """Refuse a quoted cell that has swallowed whole rows."""
    for number, row in lines:
        for cell in row:
            if "\n" in cell and cell.split("\n")[1].count(separator) >= max(width - 1, 1):
                raise _open_quote(number, name)


def _open_quote(number: int, name: str) -> InputError:
    return InputError(
        f"Line {number} of {name} opens a quote that runs over the rows below. Close or remove it."
    )


def _fit_of(text: str, separator: str) -> int:
    """Count the first lines that the separator cuts into one same number of cells."""
    widths = Counter(len(row) for _, row in islice(_lines(text, separator), SNIFFED_LINES))
    return max((count for width, count in widths.items() if width > 1), default=0)


def _header_position(lines: list[Line], target: str) -> int:
    rows = [row for _, row in lines[:SNIFFED_LINES]]
    filled = [sum(map(bool, row)) for row in rows]
    wide = [position for position, count in enumerate(filled) if count > max(filled) / 2]
    named = [each for each in wide if _folded(target) in map(_folded, rows[each])]
    return (named or wide or [0])[0]


def _body(
    lines: list[Line], header: list[str], name: str
) -> tuple[dict[int, list[str]], list[str]]:
    width = len(header)
    needed = max(position for position, title in enumerate(header) if title) + 1
    notes: list[str] = []
    while len(lines) > 1:
        number, last = lines[-1]
        if not (TOTALS.fullmatch(last[0]) or (needed > 2 and not any(last[1:]))):
            break
        notes.insert(0, f"Left out line {number}, a total or a footnote.")
        lines = lines[:-1]
    rows = {}
    for number, row in lines:
        if row == header:  # files that were joined end to end repeat it
            continue
        if len(row) < needed or any(row[width:]):
            raise InputError(
                f"Line {number} of {name} has {len(row)} cells, but the header has {width}. "
                "Complete that line, or put quotes around a value that holds the separator."
            )
        rows[number] = (row + [""] * width)[:width]
    return rows, notes


def _named_columns(cells: pd.DataFrame, name: str) -> pd.DataFrame:
    # A column without a header is a saved pandas index, or comes from a trailing separator.
    cells = cells.loc[:, [not re.fullmatch(r"(Unnamed: \d+)?", title) for title in cells.columns]]
    if repeated := cells.columns[cells.columns.duplicated()].tolist():
        raise InputError(f"{name} has more than one column called {listing(repeated)}. Rename one.")
    return cells


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split()).casefold()
