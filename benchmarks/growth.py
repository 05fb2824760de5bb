"""The table command on 500,000 synthetic rows, against itself on 50,000."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Check
from benchmarks.released import ROOT, precompute, table_command


def run() -> Iterator[Check]:
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (
            precompute(
                ROOT, [*table_command(Path(scratch), rows), "--out", Path(scratch, str(rows))]
            )
            for rows in (50_000, 500_000)
        )
    for what, unit, few, many in zip(("time", "memory"), ("s", "MB"), small, large, strict=True):
        detail = f"{many:.1f} {unit} against {few:.1f} {unit}"
        yield Check(
            f"times the {what} for ten times the rows", many / few, at_most=10, detail=detail
        )
