"""PACS, with each of its four domains held out in turn."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from precompute.executors import InProcess
from precompute.vision.assembly import assemble
from precompute.vision.build import prepare
from precompute.vision.compute.workers import set_up_workers
from precompute.vision.data.folders import DOMAINBED
from precompute.vision.models.recipe import GPU_BACKBONE, Layers, Recipe
from srm_core.errors import InputError
from srm_core.study import Study

TRIALS = (1, 2, 3)
CORRUPTED = "Art"
RECIPE = Recipe(
    Layers.BLOCK, (GPU_BACKBONE,), corruptions=("defocus", "jpeg"), corrupted_images=400
)
CREDIT = (
    "PACS, by Li, Yang, Song and Hospedales (ICCV 2017). These studies were computed from a copy "
    "that was re-encoded as JPEG at quality 75."
)


def name_of(held_out: str, trial: int) -> str:
    return f"pacs-{held_out.lower()}-{trial}"


NAMES = [name_of(held_out, trial) for held_out in DOMAINBED["PACS"].values() for trial in TRIALS]


def studies(folder: Path, cache: Path | None) -> Iterator[tuple[str, Study]]:
    workers = set_up_workers(executor := InProcess(), cache, "cpu")
    run, designs = prepare(folder, ["all"], TRIALS, RECIPE, executor, workers)
    if run.collection.name != "PACS":
        raise InputError(f"{folder} is not PACS, whose folders are {', '.join(DOMAINBED['PACS'])}.")
    # One domain is held out, so its worst group would be all of it.
    run.collection = replace(run.collection, groups=run.collection.labels)
    plans = [run.plan(design, corrupt=design.held_out == CORRUPTED) for design in designs]
    for plan, outputs in zip(plans, run.compute(plans), strict=True):
        study = assemble(run, plan, outputs, "python -m precompute bundled pacs --images PACS")
        held_out, trial = plan.design.held_out, plan.design.seed
        yield (
            name_of(held_out, trial),
            replace(
                study,
                title=f"PACS, test {held_out.lower()}, trial {trial}",
                description=f"{study.description} The groups are the classes.",
                provenance={**study.provenance, "credit": CREDIT},
            ),
        )
