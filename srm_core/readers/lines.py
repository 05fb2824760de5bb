"""What every file format is read into: numbered lines of text cells."""

import unicodedata
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import BadZipFile

import pyarrow as pa

from srm_core import limits
from srm_core.errors import InputError

SNIFFED_LINES = 200
FORMATS = "Save it as CSV in UTF-8, as xlsx or as Parquet."

Line = tuple[int, list[str]]  # its number, and its cells
Rank = Callable[[list[Line]], tuple[bool, int]]  # scores a worksheet by its first lines


@dataclass(frozen=True)
class Source:
    lines: Iterator[Line]  # those that hold anything
    unit: str = "line"  # what the numbers count
    has_numbers: bool = False  # the format stores them as such, so they come with a point
    notes: list[str] = field(default_factory=list)
    separator: str = ","


def read_bytes(path: Path) -> bytes:
    try:
        limits.check_bytes(path.stat().st_size, path.name)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def tidied(lines: Iterable[Line]) -> Iterator[Line]:
    for number, row in lines:
        if not (joined := "".join(row)).isascii():
            row = [unicodedata.normalize("NFC", cell).replace("\xa0", " ") for cell in row]
        if joined.strip(" \t\r\n\xa0\x1a"):
            yield number, [cell.strip() for cell in row]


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
