"""Read tables as people save them."""

from srm_core.readers.reading import read_table
from srm_core.readers.table import Table

__all__ = ["Table", "read_table"]
