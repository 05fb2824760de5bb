"""DomainNet's fitting size: a saved synthetic study of 120,000 rows, 10 models and 345 classes."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import Check, side_by_side
from srm_core import Study, solve

ROWS, FEWER_ROWS, MODELS, CLASSES, ENVIRONMENTS = 120_000, 12_000, 10, 345, 5
# A process's own high-water mark: ru_maxrss would start from this much larger parent's.
PEAK_MEMORY = """
import re, sys
from srm_core import Study, solve
assert solve(Study.open(sys.argv[1])).converged
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def save_study(rows: int, folder: Path) -> None:
    rng = np.random.default_rng(0)
    skill = rng.uniform(4, 7, (MODELS, ENVIRONMENTS))
    labels, places = rng.integers(CLASSES, size=rows), np.arange(rows) % ENVIRONMENTS
    logits = np.empty((MODELS, rows, CLASSES), dtype=np.float16)
    for model in range(MODELS):
        logits[model] = rng.standard_normal((rows, CLASSES), dtype=np.float32)
        logits[model, np.arange(rows), labels] += skill[model, places] + rng.normal(0, 2, rows)
    features = rng.normal(size=(rows, 16)) + places[:, None]
    study = Study.from_arrays(logits=logits, labels=labels, environments=places, features=features)
    study.save(folder)


def run() -> Iterator[Check]:
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small"), Path(scratch, "large")
        save_study(FEWER_ROWS, small)
        save_study(ROWS, large)
        few, many = Study.open(small), Study.open(large)
        short, long = side_by_side(lambda: solve(few), lambda: solve(many), 30)
        detail = f"{short * 1e3:.1f} ms, then {long * 1e3:.1f} ms"
        yield Check(
            "growth in time for 10 times the rows",
            long / short,
            at_most=ROWS / FEWER_ROWS,
            detail=detail,
        )

        kilobytes = int(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, large]))
        size = sum(file.stat().st_size for file in large.rglob("*.npy")) / 1e6
        yield Check(
            "peak MB to open and solve",
            kilobytes * 1024 / 1e6,
            at_most=500,
            detail=f"the study is {size:.0f} MB",
        )
