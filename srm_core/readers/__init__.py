"""Read tables as people save them."""

from srm_core.readers.reading import Table, read_table

__all__ = ["Table", "read_table"]
