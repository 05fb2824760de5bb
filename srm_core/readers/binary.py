"""Workbooks and Parquet files, with each value spelt as a CSV file would have it."""

import io
import re
import warnings
from collections.abc import Iterator
from datetime import datetime, time
from itertools import islice
from typing import Any
from zipfile import ZipFile

import pyarrow as pa
from pyarrow import parquet

from srm_core import limits
from srm_core.errors import listing
from srm_core.readers.lines import (
    FORMATS,
    SNIFFED_LINES,
    Line,
    Rank,
    Source,
    reporting_damage,
    tidied,
)

MERGED_RANGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d+):[A-Z]{1,3}(\d+)["']""")


def open_workbook(content: bytes, name: str, rank: Rank, share: float) -> Source:
    from openpyxl import load_workbook  # slow to import

    advice = f"is not a text table or a whole workbook. {FORMATS}"
    with reporting_damage(name, advice), warnings.catch_warnings(action="ignore"):
        limits.check_archive(ZipFile(io.BytesIO(content)), name, share)
        book = load_workbook(io.BytesIO(content), read_only=True, data_only=True)

    def lines_of(title: str) -> Iterator[Line]:
        with reporting_damage(name, advice):
            book[title].reset_dimensions()  # some writers state them wrongly
            rows = book[title].iter_rows(values_only=True)
            width = 0  # empty cells at a row's end are not stored
            for number, row in enumerate(rows, 1):
                limits.check_shape(number, width := max(width, len(row)), name, share)
                yield number, [*map(_as_text, row), *[""] * (width - len(row))]

    heads = {
        sheet.title: list(islice(tidied(lines_of(sheet.title)), SNIFFED_LINES))
        for sheet in book.worksheets
        if sheet.sheet_state == "visible"
    }
    if not heads:
        return Source(iter([]))
    chosen = max(heads, key=lambda title: rank(heads[title]))
    others = [repr(title) for title, head in heads.items() if head and title != chosen]
    notes = [f"Read the sheet {chosen!r}, and left out {listing(others)}."] if others else []
    with reporting_damage(name, advice):
        merged = _merged_downwards(book[chosen])
    return Source(tidied(_unmerged(lines_of(chosen), merged)), "row", True, notes)


def _merged_downwards(sheet: Any) -> dict[int, dict[int, int]]:
    """Return the last row of each merged cell, by its first row and its column's position."""
    from openpyxl.utils import column_index_from_string

    # openpyxl lists merged cells only if it holds the whole sheet, at 50 times the file's size.
    merged: dict[int, dict[int, int]] = {}
    with sheet._get_source() as source:
        text = b""
        while piece := source.read(10**6):
            text = text[-100:] + piece
            for letters, first, last in MERGED_RANGE.findall(text):
                position = column_index_from_string(letters.decode()) - 1
                merged.setdefault(int(first), {})[position] = int(last)
    return merged


def _unmerged(lines: Iterator[Line], merged: dict[int, dict[int, int]]) -> Iterator[Line]:
    """Give a merged cell's value to all of its rows. The file stores it in the first alone."""
    carried: dict[int, tuple[int, str]] = {}
    for number, row in lines:
        carried = {at: each for at, each in carried.items() if each[0] >= number}
        for at, (_, value) in carried.items() if any(row) else ():
            row[at] = value
        starting = merged.get(number, {}).items()
        carried |= {at: (last, row[at]) for at, last in starting if at < len(row)}
        yield number, row


def open_parquet(content: bytes, name: str, share: float) -> Source:
    notes: list[str] = []
    return Source(tidied(_parquet_lines(content, name, notes, share)), "row", True, notes)


def _parquet_lines(content: bytes, name: str, notes: list[str], share: float) -> Iterator[Line]:
    with reporting_damage(name, "is a damaged Parquet file. Write it again."):
        file = parquet.ParquetFile(pa.BufferReader(content))
        limits.check_shape(file.metadata.num_rows, file.metadata.num_columns, name, share)
        fields = [each for each in file.schema_arrow if not each.name.startswith("__index_level_")]
        if nested := [repr(each.name) for each in fields if pa.types.is_nested(each.type)]:
            notes.append(f"Left out {listing(nested)}: a cell cannot hold a list or a record.")
        header = [each.name for each in fields if not pa.types.is_nested(each.type)]
        yield 0, header
        number, size = 1, 0
        for batch in file.iter_batches(max(1, 100_000 // max(len(header), 1)), columns=header):
            limits.check_bytes(size := size + batch.nbytes, name, "bytes once unpacked", share)
            rows = zip(*(map(_as_text, each.to_pylist()) for each in batch.columns), strict=True)
            yield from enumerate(map(list, rows), number)
            number += batch.num_rows


def _as_text(value: object) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
