"""What one file may hold. docs/reference/files.md lists these."""

from zipfile import ZipFile

from srm_core.errors import InputError

MOST_BYTES = 10**9  # also once unzipped
MOST_ROWS = 5_000_000
MOST_COLUMNS = 20_000
MOST_CELLS = 100_000_000
MOST_MODELS = 500
MOST_CLASSES = 1000
MOST_ENVIRONMENTS = 100
MOST_ZIP_ENTRIES = 5000
UPLOAD_SHARE = 0.2  # of the bytes and cells: the app's own process reads an upload, to preview it


def require_at_most(count: int, most: int, things: str, where: str, fix: str) -> None:
    if count > most:
        raise InputError(f"{where} has more than {most:,} {things}, which is the limit. {fix}")


def check_bytes(count: int, name: str, things: str = "bytes", share: float = 1) -> None:
    require_at_most(count, round(share * MOST_BYTES), things, name, "Use a sample of its rows.")


def check_shape(rows: int, columns: int, name: str, share: float = 1) -> None:
    require_at_most(rows, MOST_ROWS, "rows", name, "Use a sample of them.")
    require_at_most(columns, MOST_COLUMNS, "columns", name, "Remove some.")
    check_cells(rows * columns, name, share)


def check_cells(count: int, name: str, share: float = 1) -> None:
    require_at_most(count, round(share * MOST_CELLS), "cells", name, "Use fewer rows or columns.")


def check_study(models: int, classes: int, environments: int, name: str) -> None:
    require_at_most(models, MOST_MODELS, "models", name, "Leave some out.")
    require_at_most(classes, MOST_CLASSES, "classes", name, "Merge the rarest.")
    require_at_most(environments, MOST_ENVIRONMENTS, "environments", name, "Merge some.")


def check_archive(archive: ZipFile, name: str, share: float = 1) -> None:
    """Check the sizes that a zip declares. `zipfile` reads no more than those."""
    entries = archive.infolist()
    require_at_most(len(entries), MOST_ZIP_ENTRIES, "files", name, "Zip one study alone.")
    size = sum(entry.file_size for entry in entries)
    check_bytes(size, name, "bytes once unzipped", share)
