"""Workbooks and Parquet files, with each value spelt as a CSV file would have it."""

import io
import warnings
from collections.abc import Iterator
from datetime import datetime, time
from itertools import islice
from zipfile import ZipFile

import pyarrow as pa
from pyarrow import parquet

from srm_core import limits
from srm_core.errors import listing
from srm_core.tables.lines import (
    FORMATS,
    SNIFFED_LINES,
    Line,
    Rank,
    Source,
    reporting_damage,
    tidied,
)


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
    return Source(tidied(lines_of(chosen)), "row", True, notes)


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
