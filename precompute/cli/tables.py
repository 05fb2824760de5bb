"""The commands for tables. Each imports what it needs when it runs, so that --help is quick."""

import shlex
import sys
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option, Typer

from precompute.cli.options import (
    Jobs,
    Out,
    Overwrite,
    Scheduler,
    Seed,
    command_as_typed,
    save_study,
)
from precompute.cli.table_options import (
    Clusters,
    Decimal,
    Environments,
    Group,
    Holdout,
    HoldoutColumn,
    Ignore,
    TableFile,
    TakesLists,
    Target,
)
from precompute.progress import console
from srm_core.cli.solver_options import SolverCommand, StudyName
from srm_core.errors import InputError, listing
from srm_core.evaluation.tuning import solve_with
from srm_core.output import save_text
from srm_core.reporting.weights import read_weights
from srm_core.solver import Settings
from srm_core.study import Study
from srm_core.study.catalog import locate
from srm_core.study.saving import reserved_file, reserved_folder

app = Typer()


class PoolKind(StrEnum):
    EVEN = "even"
    SPECIALISTS = "specialists"


@app.command(cls=TakesLists)
def table(
    file: TableFile,
    target: Target,
    out: Out,
    environment: Environments = None,
    holdout: Holdout = None,
    holdout_column: HoldoutColumn = None,
    group: Group = None,
    clusters: Clusters = None,
    ignore: Ignore = None,
    pool: Annotated[
        PoolKind, Option(help="Whether each model sees all environments or a few.")
    ] = PoolKind.EVEN,
    decimal: Decimal = None,
    seed: Seed = 0,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Train 10 XGBoost models on a table, and cache their logits and the environments."""
    from precompute.executors import open_executor
    from precompute.tables.build import train_study
    from precompute.tables.from_file import design_from_file

    with reserved_folder(out, overwrite):
        console.print(f"Reading {file.name}…")
        design = design_from_file(
            file,
            target=target,
            environment=environment,
            holdout=holdout or [],
            group=group,
            decimal=decimal and decimal.value,
            seed=seed,
            holdout_column=holdout_column,
            clusters=clusters,
            ignore=ignore or [],
        )
        held_out = design.held_out.take(design.evaluation["test-ood"]).names
        with open_executor(jobs, scheduler) as executor:
            study = train_study(
                design,
                pool=pool.value,
                seed=seed,
                executor=executor,
                command=command_as_typed(),
                **labelling(file, target, design.holdout_column, held_out, seed),
            )
        _finish(study, out, overwrite)


@app.command(cls=TakesLists)
def predictions(
    file: Annotated[Path, Argument(help="A CSV, TSV, Parquet, xlsx or .npz file.")],
    out: Out,
    target: Annotated[
        str | None, Option(metavar="COL", help="The column of true classes; labels in an .npz.")
    ] = None,
    environment: Environments = None,
    holdout: Holdout = None,
    holdout_column: HoldoutColumn = None,
    group: Group = None,
    features: Annotated[
        list[str] | None,
        Option(metavar="COL ...", help="Columns to build the graph from, instead of the outputs."),
    ] = None,
    positive: Annotated[
        str | None,
        Option(metavar="LABEL", help="What one column a model predicts, if not the last label."),
    ] = None,
    logits: Annotated[bool, Option("--logits", help="The predictions are logits.")] = False,
    clusters: Clusters = None,
    ignore: Ignore = None,
    decimal: Decimal = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Cache the predictions of models trained elsewhere, made on rows that they did not train on.

    Give each model one column for two classes, or columns such as forest:cat for more.
    """
    from srm_core.readers.formats.arrays import is_npz

    with reserved_folder(out, overwrite):
        if target is None and not is_npz(file.name):
            raise InputError(
                f"Name the column of {file.name} that has the true classes with --target."
            )
        from precompute.predictions.build import read_predictions, study_of_predictions
        from srm_core.readers.roles import Roles

        target = target or "labels"
        roles = Roles(
            target, environment or [], holdout or [], holdout_column, group, clusters, ignore or []
        )
        console.print(f"Reading {file.name}…")
        found = read_predictions(file, roles, features or [], logits, decimal and decimal.value)
        study = study_of_predictions(found, positive, seed, command_as_typed())
        column = found.data.roles.holdout_column or ""
        labels = labelling(file, target, column, study.grouping().held_out, seed)
        _finish(replace(study, **labels), out, overwrite)


class PredictCommand(SolverCommand, TakesLists):
    """Takes the solver's options, and lists."""


@app.command(cls=PredictCommand)
def predict(
    context: Context,
    study: StudyName,
    file: Annotated[Path, Argument(help="New rows, with the columns that the pool trained on.")],
    weights: Annotated[
        Path | None, Option(metavar="FILE", help="JSON from the app or from srm-lab solve --json.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COL ...", help="Columns to copy, such as an identifier.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Instead of standard output.")] = None,
    decimal: Decimal = None,
    overwrite: Overwrite = False,
) -> None:
    """Score new rows with a study's pool and SRM's weights, as CSV."""
    from precompute.predictions.scoring import scored_csv

    settings = context.obj
    if weights and settings != Settings():
        raise InputError("--weights already settles the weights. Leave out the solver's options.")
    inputs = [file, locate(study), *filter(None, [weights])]
    with reserved_file(out, overwrite, inputs) if out else nullcontext():
        opened = Study.open(study)
        if weights:
            shares, combine = read_weights(weights, opened)
        else:
            solution = solve_with(opened, settings)
            shares, combine = (
                opened.pool_weights(solution.weights, solution.models),
                solution.combine,
            )
        pieces: Iterable[str] = scored_csv(
            opened, file, shares, combine, keep or [], decimal and decimal.value
        )
        if out:
            save_text(out, pieces)
            console.print(f"Wrote {out}.")
        else:
            sys.stdout.buffer.writelines(piece.encode() for piece in pieces)


def labelling(
    file: Path, target: str, column: str, held_out: Sequence[str], seed: int
) -> dict[str, Any]:
    """Return the title, description and tags of a study that is made from a file."""
    names = listing(held_out)
    what = names if names.startswith(f"{column} ") else f"{column} {names}"
    return {
        "title": "",
        "description": f"Predicts {target} in {file.name}, with "
        f"{what if names else 'nothing'} held out.",
        "tags": {"dataset": f"{file.stem}: {target}", "held_out": names, "trial": str(seed)},
    }


def _finish(study: Study, out: Path, overwrite: bool) -> None:
    print(save_study(study, out, overwrite))
    console.print(f"For the verdict: srm-lab compare {shlex.quote(str(out))}")
