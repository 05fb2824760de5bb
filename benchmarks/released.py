"""Run a command of this checkout or of the released commit, in a process of its own."""

import compileall
import io
import os
import subprocess
import sys
import time
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

ROOT = Path(__file__).parents[1]
RELEASED = "423e88c"


def check_out_released(folder: Path) -> Path:
    command = ["git", "archive", "--format=zip", "-0", RELEASED]
    packed = subprocess.run(command, cwd=ROOT, capture_output=True)
    if packed.returncode:
        sys.exit(f"This benchmark needs a git clone with commit {RELEASED}: git fetch --unshallow.")
    zipfile.ZipFile(io.BytesIO(packed.stdout)).extractall(folder)
    for source in (folder, ROOT):  # so that neither side's time includes compiling
        for package in ("srm_core", "precompute"):
            compileall.compile_dir(source / package, quiet=1)
    return folder


def inside(source: Path) -> dict[str, Any]:
    """Return the options that make a new process import this source, not the installed one."""
    return {"cwd": source, "env": {**os.environ, "PYTHONPATH": str(source)}}


def precompute(source: Path, words: Sequence[object]) -> tuple[float, float]:
    """Return the seconds from start to exit, and the peak megabytes."""
    command = [sys.executable, "-m", "precompute", *map(str, words)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    started, peak = time.perf_counter(), 0
    with psutil.Popen(command, **inside(source), **quiet) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - started, peak / 1e6


def table_command(folder: Path, rows: int) -> list[object]:
    """Write a synthetic table of 10 numeric and 4 text columns over 20 years, the last held out."""
    rng = np.random.default_rng(0)
    year = rng.integers(2005, 2025, rows)
    x = rng.normal(size=(rows, 10)) + 0.05 * (year[:, None] - 2015)
    table = pd.DataFrame(x.round(3)).add_prefix("x")
    for column in range(4):
        table[f"text{column}"] = np.char.add("v", (rng.zipf(1.3, rows) % 12).astype(str))
    y = x[:, 0] + x[:, 1] * x[:, 2] + rng.logistic(size=rows) > 0
    table.assign(year=year, y=y.astype(int)).to_csv(file := folder / f"{rows}.csv", index=False)
    return ["table", file, "--target=y", "--environment=year", "--holdout=2024"]
