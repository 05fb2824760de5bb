"""Delimited text, workbooks and Parquet, each as numbered lines of text cells."""

import csv
import io
import re
import unicodedata
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, time
from itertools import chain, islice
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import chardet
import clevercsv
import pyarrow as pa
from pyarrow import parquet

from srm_core import limits
from srm_core.errors import InputError, listing

SEPARATORS = ["\t", ";", "|", ","]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
SNIFFED_LINES, SNIFFED_CHARACTERS = 200, 100_000
FORMATS = "Save it as CSV in UTF-8, as xlsx or as Parquet."

Line = tuple[int, list[str]]  # its number, and its cells
Rank = Callable[[list[Line]], tuple[bool, int]]


@dataclass(frozen=True)
class Source:
    lines: Iterator[Line]  # those that hold anything
    unit: str = "line"  # what the numbers count
    has_numbers: bool = False  # the format stores them as such, so they come with a point
    notes: list[str] = field(default_factory=list)


def read_bytes(path: Path) -> bytes:
    try:
        limits.check_bytes(path.stat().st_size, path.name)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def open_source(content: bytes, name: str, rank: Rank) -> Source:
    """Tell the format from the content. `rank` scores a worksheet by its first lines."""
    if content.startswith(b"PAR1"):
        notes: list[str] = []
        return Source(_tidied(_parquet_lines(content, name, notes)), "row", True, notes)
    if content.startswith(b"PK\3\4"):
        return _workbook(content, name, rank)
    return _delimited(content, name)


def _tidied(lines: Iterable[Line]) -> Iterator[Line]:
    for number, row in lines:
        if not (joined := "".join(row)).isascii():
            row = [unicodedata.normalize("NFC", cell).replace("\xa0", " ") for cell in row]
        if joined.strip(" \t\r\n\xa0\x1a"):
            yield number, [cell.strip() for cell in row]


def _delimited(content: bytes, name: str) -> Source:
    # The detector reads only so much, so it starts where the bytes stop being plain ASCII.
    telling = re.search(rb"[\0\x80-\xff]", content)
    start = telling.start() if telling and telling.start() > SNIFFED_CHARACTERS else 0
    sample = content[start : start + 2 * SNIFFED_CHARACTERS]
    encoding = (
        chardet.detect(sample, include_encodings=ENCODINGS)["encoding"] if telling else "utf-8"
    )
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
    return Source(_tidied(_text_lines(text, _separator(head), name)), notes=notes)


def _separator(head: str) -> str:
    if declared := re.match(r'"?sep=(.)"?\s', head):  # Excel's convention
        return declared[1]
    dialect = clevercsv.Detector().detect(head[:SNIFFED_CHARACTERS], delimiters=SEPARATORS)
    return (dialect and dialect.delimiter) or max(SEPARATORS, key=head.count)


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


@contextmanager
def reporting_damage(name: str, advice: str) -> Iterator[None]:
    """Turn whatever a library raises on a broken binary file into one message."""
    try:
        yield
    except InputError:
        raise
    except (
        *(BadZipFile, zlib.error, pa.ArrowException, OSError, EOFError, MemoryError),
        *(ValueError, LookupError, TypeError, SyntaxError, RuntimeError),
    ) as error:
        raise InputError(f"{name} {advice}") from error


def _not_a_table(name: str) -> InputError:
    return InputError(f"{name} is not a text table. {FORMATS}")


def _workbook(content: bytes, name: str, rank: Rank) -> Source:
    from openpyxl import load_workbook  # slow to import

    advice = f"is not a text table or a whole workbook. {FORMATS}"
    with reporting_damage(name, advice), warnings.catch_warnings(action="ignore"):
        limits.check_archive(ZipFile(io.BytesIO(content)), name)
        book = load_workbook(io.BytesIO(content), read_only=True, data_only=True)

    def lines_of(title: str) -> Iterator[Line]:
        with reporting_damage(name, advice):
            book[title].reset_dimensions()  # some writers state them wrongly
            rows = book[title].iter_rows(values_only=True)
            width = 0  # empty cells at a row's end are not stored
            for number, row in enumerate(rows, 1):
                limits.check_shape(number, width := max(width, len(row)), name)
                yield number, [*map(_as_text, row), *[""] * (width - len(row))]

    heads = {
        sheet.title: list(islice(_tidied(lines_of(sheet.title)), SNIFFED_LINES))
        for sheet in book.worksheets
        if sheet.sheet_state == "visible"
    }
    if not heads:
        return Source(iter([]))
    chosen = max(heads, key=lambda title: rank(heads[title]))
    others = [repr(title) for title, head in heads.items() if head and title != chosen]
    notes = [f"Read the sheet {chosen!r}, and left out {listing(others)}."] if others else []
    return Source(_tidied(lines_of(chosen)), "row", True, notes)


def _parquet_lines(content: bytes, name: str, notes: list[str]) -> Iterator[Line]:
    with reporting_damage(name, "is a damaged Parquet file. Write it again."):
        file = parquet.ParquetFile(pa.BufferReader(content))
        limits.check_shape(file.metadata.num_rows, file.metadata.num_columns, name)
        fields = [each for each in file.schema_arrow if not each.name.startswith("__index_level_")]
        if nested := [repr(each.name) for each in fields if pa.types.is_nested(each.type)]:
            notes.append(f"Left out {listing(nested)}: a cell cannot hold a list or a record.")
        header = [each.name for each in fields if not pa.types.is_nested(each.type)]
        yield 0, header
        number, size = 1, 0
        for batch in file.iter_batches(max(1, 100_000 // max(len(header), 1)), columns=header):
            limits.check_bytes(size := size + batch.nbytes, name, "bytes once unpacked")
            rows = zip(*(map(_as_text, each.to_pylist()) for each in batch.columns), strict=True)
            yield from enumerate(map(list, rows), number)
            number += batch.num_rows


def _as_text(value: object) -> str:
    """Return a stored value as a CSV file would spell it."""
    if value is None or value != value:
        return ""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
