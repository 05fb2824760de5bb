"""Delimited text: find its encoding and its separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice

import chardet
import clevercsv

from srm_core.errors import InputError
from srm_core.readers.lines import (
    FORMATS,
    SNIFFED_LINES,
    Line,
    Source,
    tidied,
)

SEPARATORS = ["\t", ";", "|", ","]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
SNIFFED_CHARACTERS = 100_000


def open_delimited(content: bytes, name: str) -> Source:
    encoding = _encoding(content)
    if encoding is None:
        raise _not_a_table(name)
    text = io.TextIOWrapper(io.BytesIO(content), encoding, newline="")
    with _decoding(name):
        head = "".join(islice(text.readlines(SNIFFED_CHARACTERS), SNIFFED_LINES))
    if "\0" in head:
        raise _not_a_table(name)
    text.seek(0)
    is_guess = encoding.casefold().endswith("1252")
    notes = [f"Read {name} as Windows-1252. If names look wrong, save it in UTF-8."] * is_guess
    separator = _separator(head)
    return Source(tidied(_text_lines(text, separator, name)), notes=notes, separator=separator)


def _encoding(content: bytes) -> str | None:
    telling = re.search(rb"[\0\x80-\xff]", content)
    if telling is None:
        return "utf-8"
    if telling[0] == b"\0" and telling.start() < 2:  # chardet can mistake the order of bytes
        return ("utf-16-be", "utf-16-le")[telling.start()]
    # chardet reads only so much, so it starts where the bytes stop being plain ASCII.
    start = telling.start() if telling.start() > SNIFFED_CHARACTERS else 0
    sample = content[start : start + 2 * SNIFFED_CHARACTERS]
    return chardet.detect(sample, include_encodings=ENCODINGS)["encoding"]


def _separator(head: str) -> str:
    if declared := re.match(r'"?sep=(.)"?\s', head):  # Excel's convention
        return declared[1]
    head = head[:SNIFFED_CHARACTERS]
    # CleverCSV alone misjudges some short files, so it chooses among those that cut evenly.
    even = {each: _evenly_cut(head, each) for each in SEPARATORS}
    if not any(even.values()) and _is_cut_by_spaces(head):
        return " "
    plausible = [each for each, lines in even.items() if lines == max(even.values())]
    dialect = clevercsv.Detector().detect(head, delimiters=plausible)
    return dialect.delimiter if dialect and dialect.delimiter in plausible else plausible[0]


def _is_cut_by_spaces(text: str) -> bool:
    """Tell what R and NumPy write by default from one column of words."""
    rows = csv.reader(text.splitlines(), delimiter=" ", skipinitialspace=True)
    widths = {len(row) for row in islice(rows, SNIFFED_LINES // 10) if row}
    return len(widths) == 1 and widths.pop() > 2


def _evenly_cut(text: str, separator: str) -> int:
    """Count the lines that a separator cuts into one same number of cells."""
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _text_lines(text: Iterable[str], separator: str, name: str) -> Iterator[Line]:
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        with _decoding(name):
            for row in reader:
                if reader.line_num > number and _swallows_rows(row, separator):
                    raise csv.Error
                yield number, row
                number = reader.line_num + 1
    except csv.Error as error:  # also a cell of enormous length
        raise InputError(
            f"Line {number} of {name} opens a quote that runs over the rows below. "
            "Close or remove it."
        ) from error


def _swallows_rows(row: list[str], separator: str) -> bool:
    second_lines = [cell.splitlines()[1:2] for cell in row]
    return any(line.count(separator) >= max(len(row) - 1, 1) for line in chain(*second_lines))


@contextmanager
def _decoding(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"{name} is not a text table in one encoding. {FORMATS}") from error


def _not_a_table(name: str) -> InputError:
    return InputError(f"{name} is not a text table. {FORMATS}")
