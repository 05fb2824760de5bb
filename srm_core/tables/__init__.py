"""Read tables as people save them."""

from srm_core.tables.reading import Table, read_table

__all__ = ["Table", "read_table"]
