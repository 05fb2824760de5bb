"""Formats that give each column a type, which it keeps."""

from datetime import datetime, time

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from srm_core import limits
from srm_core.errors import listing
from srm_core.readers.formats.damage import reporting_damage
from srm_core.readers.table import TEXT, Table, tidied
from srm_core.study.building import name_of

BATCH_CELLS = 100_000


def read_parquet(content: bytes, name: str, share: float) -> Table:
    with reporting_damage(name, "is a damaged Parquet file. Write it again."):
        file = parquet.ParquetFile(pa.BufferReader(content))
        limits.check_shape(file.metadata.num_rows, file.metadata.num_columns, name, share)
        batches, size = [], 0
        for batch in file.iter_batches(BATCH_CELLS // file.metadata.num_columns):
            limits.check_bytes(size := size + batch.nbytes, name, "bytes once unpacked", share)
            batches.append(batch)
        stored = pa.Table.from_batches(batches, file.schema_arrow)
        frame = stored.to_pandas(
            ignore_metadata=True, types_mapper={pa.int64(): pd.Int64Dtype()}.get
        )
    return table_of_frame(frame, name)


def table_of_frame(frame: pd.DataFrame, name: str) -> Table:
    """Keep numbers as they are, and spell the rest as a CSV file would."""
    index, columns, texts, nested = pd.RangeIndex(1, len(frame) + 1), [], set(), []
    for header, column in frame.items():
        header = tidied(str(header))
        if column.dtype.kind in "fiu":
            columns.append(pd.Series(column.array, index, name=header))
            continue
        try:
            codes, values = column.factorize()
        except TypeError:
            nested.append(repr(header))
            continue
        if pd.api.types.infer_dtype(np.asarray(values)) == "string":
            texts.add(header)
        spelt = pd.array([*(tidied(as_text(each)) for each in values), ""], dtype=TEXT)
        columns.append(pd.Series(spelt[codes], index, name=header))
    notes = [f"Left out {listing(nested)}: a cell cannot hold a list or a record."] * bool(nested)
    cells = pd.concat(columns, axis="columns") if columns else pd.DataFrame()
    return Table(name, cells, notes, stored_as_text=frozenset(texts))


def as_text(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return value.decode(errors="replace") if isinstance(value, bytes) else name_of(value)
