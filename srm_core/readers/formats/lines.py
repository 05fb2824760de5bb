"""From numbered lines of cells to a table: find the header, and leave out what is not a row."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice

import pandas as pd

from srm_core import limits
from srm_core.errors import InputError, listing
from srm_core.readers.table import TEXT, Table, folded, tidied

FIRST_LINES = 200  # in which the header is looked for
MOST_TITLE_ROWS = 20
CHUNK_CELLS = 200_000
TOTALS = re.compile(r"(grand )?totals?:?", re.IGNORECASE)
NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,/:-]*")  # or a date

Line = tuple[int, list[str]]  # its number, and its cells


def table_of_lines(
    lines: Iterable[Line], name: str, unit: str, known: Collection[str], share: float
) -> Table:
    """`known` has folded headers to look for."""
    filled = filled_lines(lines)
    head = list(islice(filled, FIRST_LINES))
    start = _header_position([row for _, row in head], known)
    header, notes = head[start][1] if head else [], list[str]()
    rows = _rows(chain(head[start + 1 :], filled), header, name, unit, notes)
    chunks, count = [], 0
    while chunk := dict(islice(rows, CHUNK_CELLS // max(len(header), 1) + 1)):
        limits.check_shape(count := count + len(chunk), len(header), name, share)
        chunks.append(pd.DataFrame(list(chunk.values()), list(chunk), header, dtype=TEXT))
    return Table(name, pd.concat(chunks) if chunks else pd.DataFrame(), notes, unit)


def filled_lines(lines: Iterable[Line]) -> Iterator[Line]:
    for number, row in lines:
        if (joined := "".join(row)).strip(" \t\r\n\xa0\x1a"):
            yield number, list(map(str.strip if joined.isascii() else tidied, row))


def names_any(row: list[str], known: Collection[str]) -> bool:
    return any(folded(cell) in known for cell in row)


def _header_position(rows: list[list[str]], known: Collection[str]) -> int:
    filled = [sum(map(bool, row)) for row in rows]
    most = max(filled, default=0)
    wide = [position for position, count in enumerate(filled) if count > most / 2]
    named = next((each for each in wide if names_any(rows[each], known)), None)
    if named is not None or not wide:
        return named or 0
    # A title can fill several cells too. Then a fuller row of words stands above the numbers.
    worded = [each for each in wide if not any(map(NUMBER.fullmatch, rows[each]))]
    if worded and worded[-1] < min(MOST_TITLE_ROWS, wide[-1]):
        fullest = max(worded, key=filled.__getitem__)
        if filled[fullest] == most > filled[wide[0]] and rows[wide[0]][0]:
            return fullest
    return wide[0]


def _rows(
    lines: Iterable[Line], header: list[str], name: str, unit: str, notes: list[str]
) -> Iterator[Line]:
    width = len(header)
    needed = max((at + 1 for at, title in enumerate(header) if title), default=0)

    def whole(number: int, row: list[str]) -> Line:
        if len(row) < needed or any(row[width:]):
            raise InputError(
                f"{unit.title()} {number} of {name} has {len(row)} cells, but the header has "
                f"{width}. Complete it, or put quotes around a value that holds the separator."
            )
        return number, row if len(row) == width else (row + [""] * width)[:width]

    closing: list[Line] = []  # totals or footnotes, unless a row follows them
    for number, row in lines:
        if TOTALS.fullmatch(row[0]) or (needed > 2 and not any(row[1:])):
            closing.append((number, row))
            limits.check_shape(len(closing), width, name)
        elif row != header:  # files that were joined end to end repeat it
            yield from (whole(*line) for line in closing)
            closing.clear()
            yield whole(number, row)
    if closing:
        numbers = listing(number for number, _ in closing)
        notes.append(f"Left out {unit} {numbers}, a total or a footnote.")
