"""From a file to a table, by the reader that its content calls for."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from srm_core import limits
from srm_core.errors import InputError, listing
from srm_core.readers.formats.dates import with_iso_dates
from srm_core.readers.formats.delimited import read_delimited
from srm_core.readers.formats.typed import read_parquet
from srm_core.readers.formats.workbook import read_workbook
from srm_core.readers.table import Table, folded

NO_TARGET = ("na", "n/a", "#n/a", "nan", "null", "?")


def read_bytes(path: Path) -> bytes:
    try:
        limits.check_bytes(path.stat().st_size, path.name)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def read_table(path: Path, target: str | None = None, expected: Collection[str] = ()) -> Table:
    """Read a table. A row without a `target` is blanked.

    The target and the `expected` columns tell the header from title rows.
    """
    table = parse_table(read_bytes(path), path.name, [*expected, *filter(None, [target])])
    return table if target is None else _without_unlabelled(table, table.column(target))


def parse_table(
    content: bytes, name: str, expected: Collection[str] = (), share: float = 1
) -> Table:
    """Read a file's content, whatever its name says, within a `share` of the limits."""
    known = set(map(folded, expected))
    if content.startswith(b"PAR1"):
        table = read_parquet(content, name, share)
    elif content.startswith(b"PK\3\4"):
        table = read_workbook(content, name, known, share)
    else:
        table = read_delimited(content, name, known, share)
    return with_iso_dates(_named_columns(table))


def _without_unlabelled(table: Table, target: str) -> Table:
    labels = table.text(target)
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
    return table.blanked(is_marked | (labels == "") | is_header)


def _named_columns(table: Table) -> Table:
    name, cells = table.name, table.cells
    if not len(cells):
        raise InputError(f"{name} has no rows. It needs a header, then one row per example.")
    # A column without a header is a saved pandas index, or comes from a trailing separator.
    unnamed = r"(Unnamed: \d+(\.\d+)?|__index_level_\d+__)?"
    is_named = [not re.fullmatch(unnamed, title) for title in cells]
    for position, title in enumerate(cells):
        if position and not title and (cells.iloc[:, position] != "").any():
            table.notes.append(f"Left out column {position + 1} of {name}, which has no header.")
    cells = cells.loc[:, is_named]
    if repeated := cells.columns[cells.columns.duplicated()].tolist():
        raise InputError(f"{name} has more than one column called {listing(repeated)}. Rename one.")
    return replace(table, cells=cells)
