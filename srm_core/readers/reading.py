"""From a file to named columns of text: find the header, and leave out what is not a row."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from srm_core import limits
from srm_core.errors import InputError, listing, require_one_of
from srm_core.readers.binary import open_parquet, open_workbook
from srm_core.readers.dates import with_iso_dates
from srm_core.readers.delimited import open_delimited
from srm_core.readers.lines import SNIFFED_LINES, Line, read_bytes

NO_TARGET = ("na", "n/a", "#n/a", "nan", "null", "?")
TOTALS = re.compile(r"(grand )?totals?:?", re.IGNORECASE)
NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,/:-]*")  # or a date
MOST_TITLE_ROWS = 20
TEXT = "string[pyarrow]"  # a tenth of the memory of Python's strings
CHUNK_CELLS = 200_000


@dataclass(frozen=True)
class Table:
    name: str
    cells: pd.DataFrame  # trimmed text, indexed by line number
    notes: list[str]  # on what was left out
    unit: str = "line"  # what the index counts
    has_numbers: bool = False  # the format stores them as such, so a point is a decimal mark
    separator: str = ","

    def find(self, name: str) -> str | None:
        """Return the header that `name` means, whatever its case and padding."""
        if name in self.cells:
            return name
        matches = [header for header in self.cells if folded(header) == folded(name)]
        return matches[0] if len(matches) == 1 else None

    def column(self, name: str) -> str:
        header = self.find(name) or name
        require_one_of(header, list(self.cells), "column", self.name)
        return header

    def columns(self, names: Iterable[str]) -> list[str]:
        """Return the headers that the names mean. A name may list several, with commas."""
        listed = chain(*([name] if self.find(name) else name.split(",") for name in names))
        return list(dict.fromkeys(map(self.column, listed)))

    def place(self, is_wrong: pd.Series) -> str:
        """Say where the first marked cell of a column is."""
        return f"column {is_wrong.name!r}, {self.unit} {is_wrong.idxmax()} of {self.name}"


def read_table(path: Path, target: str | None = None, expected: Collection[str] = ()) -> Table:
    """Read a table. A row without a `target` is blanked.

    The target and the `expected` columns tell the header from title rows.
    """
    known = {folded(name) for name in [*expected, *([] if target is None else [target])]}
    table = parse_table(read_bytes(path), path.name, known)
    if target is not None:
        _blank_unlabelled(table, table.column(target))
    return table


def parse_table(content: bytes, name: str, known: Collection[str] = (), share: float = 1) -> Table:
    """Read a file's content, whatever its name says, within a `share` of the limits.

    `known` has folded headers to look for.
    """

    def rank(head: list[Line]) -> tuple[bool, int]:
        return any(_names_any(row, known) for _, row in head), sum(len(row) for _, row in head)

    if content.startswith(b"PAR1"):
        source = open_parquet(content, name, share)
    elif content.startswith(b"PK\3\4"):
        source = open_workbook(content, name, rank, share)
    else:
        source = open_delimited(content, name)
    head = list(islice(source.lines, SNIFFED_LINES))
    start = _header_position([row for _, row in head], known)
    body = _Body(head[start][1] if head else [], name, source.unit)
    cells = body.read(chain(head[start + 1 :], source.lines), share)
    notes = [*source.notes, *body.notes]
    cells = with_iso_dates(_named_columns(cells, name, notes), notes)
    return Table(name, cells, notes, source.unit, source.has_numbers, source.separator)


def _blank_unlabelled(table: Table, target: str) -> None:
    labels = table.cells[target]
    is_marked = labels.str.lower().isin(NO_TARGET)
    if is_marked.any():
        markers = listing(map(repr, labels[is_marked].unique()))
        table.notes.append(
            f"Read {markers} in {target!r} as missing. If that is a class, rename it."
        )
    # Such a row may hold units or a remark, which would make numeric columns look like text.
    # The target's own name is there if its header is merged over two rows.
    is_header = labels == target
    is_header &= bool(is_header.iloc[0] and is_header.sum() == 1)
    if (is_unlabelled := is_marked | (labels == "") | is_header).any():
        table.cells.loc[is_unlabelled] = ""


def _names_any(row: list[str], known: Collection[str]) -> bool:
    return any(folded(cell) in known for cell in row)


def _header_position(rows: list[list[str]], known: Collection[str]) -> int:
    filled = [sum(map(bool, row)) for row in rows]
    wide = [position for position, count in enumerate(filled) if count > max(filled) / 2]
    named = [each for each in wide if _names_any(rows[each], known)]
    if named or not wide:
        return (named or [0])[0]
    # A title can fill several cells too. Then a fuller row of words stands above the numbers.
    worded = [each for each in wide if not any(map(NUMBER.fullmatch, rows[each]))]
    if worded and worded[-1] < min(MOST_TITLE_ROWS, wide[-1]):
        fullest = max(worded, key=filled.__getitem__)
        if filled[fullest] == max(filled) > filled[wide[0]] and rows[wide[0]][0]:
            return fullest
    return wide[0]


class _Body:
    """The lines under a header."""

    def __init__(self, header: list[str], name: str, unit: str) -> None:
        self.header, self.name, self.unit = header, name, unit
        self.needed = max((at + 1 for at, title in enumerate(header) if title), default=0)
        self.notes: list[str] = []

    def read(self, lines: Iterable[Line], share: float) -> pd.DataFrame:
        rows, width = self._rows(lines), len(self.header)
        chunks, count = [], 0
        while chunk := dict(islice(rows, CHUNK_CELLS // max(width, 1) + 1)):
            limits.check_shape(count := count + len(chunk), width, self.name, share)
            chunks.append(pd.DataFrame(list(chunk.values()), index=list(chunk), dtype=TEXT))
        if not chunks:
            raise InputError(
                f"{self.name} has no rows. It needs a header, then one row per example."
            )
        return pd.concat(chunks).set_axis(self.header, axis="columns")

    def _rows(self, lines: Iterable[Line]) -> Iterator[Line]:
        closing: list[Line] = []  # totals or footnotes, unless a row follows them
        for number, row in lines:
            if TOTALS.fullmatch(row[0]) or (self.needed > 2 and not any(row[1:])):
                closing.append((number, row))
                limits.check_shape(len(closing), len(self.header), self.name)
            elif row != self.header:  # files that were joined end to end repeat it
                yield from (self._whole(*line) for line in closing)
                closing.clear()
                yield self._whole(number, row)
        if closing:
            numbers = listing(number for number, _ in closing)
            self.notes.append(f"Left out {self.unit} {numbers}, a total or a footnote.")

    def _whole(self, number: int, row: list[str]) -> Line:
        width = len(self.header)
        if len(row) == width:
            return number, row
        if len(row) < self.needed or any(row[width:]):
            raise InputError(
                f"{self.unit.title()} {number} of {self.name} has {len(row)} cells, but the header "
                f"has {width}. Complete it, or put quotes around a value that holds the separator."
            )
        return number, (row + [""] * width)[:width]


def _named_columns(cells: pd.DataFrame, name: str, notes: list[str]) -> pd.DataFrame:
    # A column without a header is a saved pandas index, or comes from a trailing separator.
    is_named = [not re.fullmatch(r"(Unnamed: \d+(\.\d+)?)?", title) for title in cells.columns]
    for position in range(1, len(is_named)):
        if not is_named[position] and (cells.iloc[:, position] != "").any():
            notes.append(f"Left out column {position + 1} of {name}, which has no header.")
    cells = cells.loc[:, is_named]
    if repeated := cells.columns[cells.columns.duplicated()].tolist():
        raise InputError(f"{name} has more than one column called {listing(repeated)}. Rename one.")
    return cells


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split()).casefold()
