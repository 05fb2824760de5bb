"""One message for whatever a library raises on a file that it cannot read."""

from collections.abc import Iterator
from contextlib import contextmanager

from srm_core.errors import InputError

FORMATS = "Save it as CSV in UTF-8, as xlsx or as Parquet."


@contextmanager
def reporting_damage(name: str, advice: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # these libraries have no narrower class in common
        raise InputError(f"{name} {advice}") from error
