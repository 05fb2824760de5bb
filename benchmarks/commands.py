"""Three whole commands with default flags, against commit 423e88c.

The predictions file (600 rows, 4 models, 5 sites) and the table (50,000 rows) are synthetic.
`evolve` runs on Adult. Times run from the start of the process to its exit.
"""

import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from pathlib import Path

import pandas as pd

from benchmarks.measure import Check, side_by_side
from benchmarks.released import ROOT, check_out_released, precompute, table_command
from tests.support.synthetic import synthetic_arrays


def predictions_command(folder: Path) -> list[object]:
    arrays = synthetic_arrays(rows=600, classes=2)
    table = pd.DataFrame(arrays["probabilities"][:, :, 1].T.round(6)).add_prefix("model")
    sites = [f"site {number}" for number in arrays["environments"]]
    table.assign(y=arrays["labels"], site=sites).to_csv(file := folder / "small.csv", index=False)
    return ["predictions", file, "--target=y", "--environment=site"]


def run() -> Iterator[Check]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, numbers = Path(scratch), count()
        released = check_out_released(folder / "released")

        def build(source: Path, words: Sequence[object]) -> None:
            precompute(source, [*words, "--out", folder / f"study-{next(numbers)}"])

        for what, words, rounds, target in [
            ("600 rows of predictions", predictions_command(folder), 5, 3),
            ("a table of 50,000 rows", table_command(folder, 50_000), 1, 2),
            ("evolve adult", ["evolve", "adult"], 1, 1.5),
        ]:
            ours, theirs = (partial(build, source, words) for source in (ROOT, released))
            now, before = side_by_side(ours, theirs, rounds)
            detail = f"{now:.2f} s against {before:.2f} s"
            yield Check(f"{what}, times faster", before / now, target, detail=detail)
