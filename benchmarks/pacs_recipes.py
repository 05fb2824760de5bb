"""`python -m benchmarks.pacs_recipes FOLDER [CACHE]`: how the PACS recipe was chosen.

Each column scores two models of the first trial on the fitting rows of the three training
domains. The held-out domain is never scored, so a choice within a column does not peek.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from precompute.bundled.pacs import RECIPES, TRIALS
from precompute.executors import InProcess
from precompute.vision.build import prepare
from precompute.vision.compute.workers import set_up_workers
from precompute.vision.models.recipe import Layers

CANDIDATES = ((Layers.HEAD, 1e-3), (Layers.BLOCK, 1e-4), (Layers.BLOCK, 3e-4))


def validation_accuracies(
    folder: Path, cache: Path | None, layers: Layers, rate: float
) -> dict[str, float]:
    recipe = replace(RECIPES["pacs"], layers=layers, rate=rate, models=2, corruptions=())
    workers = set_up_workers(executor := InProcess(), cache, "cpu", float32=True)
    run, designs = prepare(folder, ["all"], TRIALS[:1], recipe, executor, workers)
    plans = [run.plan(design) for design in designs]
    accuracies = {}
    for design, outputs in zip(designs, run.compute(plans), strict=True):
        predicted = np.array([each[design.fit].argmax(axis=1) for each in outputs.logits[None]])
        accuracies[design.held_out] = np.mean(predicted == run.collection.labels.codes[design.fit])
    return accuracies


def main(folder: Path, cache: Path | None = None) -> None:
    for layers, rate in CANDIDATES:
        scores = validation_accuracies(folder, cache, layers, rate)
        cells = (f"without {name} {score:.1%}" for name, score in scores.items())
        print(f"--train {layers} --rate {rate:g}: {', '.join(cells)}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
