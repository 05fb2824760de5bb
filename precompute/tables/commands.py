"""The commands for tables."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from precompute.options import Out, Overwrite, Seed, command_as_typed, save_study
from srm_core.study.writing import check_destination

app = Typer()


class PoolKind(StrEnum):
    EVEN = "even"
    SPECIALISTS = "specialists"


class DecimalMark(StrEnum):
    POINT = "."
    COMMA = ","


@app.command()
def table(
    file: Annotated[Path, Argument(help="A CSV or other delimited text file, with a header.")],
    target: Annotated[str, Option(metavar="COL", help="The column of classes to predict.")],
    environment: Annotated[str, Option(metavar="COL", help="The column of years, regions, etc.")],
    out: Out,
    holdout: Annotated[
        list[str] | None, Option(metavar="VALUE ...", help="Environments to keep for testing.")
    ] = None,
    group: Annotated[
        str | None,
        Option(metavar="COL", help="Groups for worst-group scores, if not the environments."),
    ] = None,
    pool: Annotated[
        PoolKind, Option(help="Whether each model sees all environments or a few.")
    ] = PoolKind.EVEN,
    decimal: Annotated[
        DecimalMark | None, Option(help="The decimal mark, if the file leaves it in doubt.")
    ] = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train 10 XGBoost models on a table, and cache their logits and the environments."""
    # Imported here so that --help does not wait for XGBoost.
    from precompute.tables.build import build_study
    from precompute.tables.from_file import design_from_file

    check_destination(out, overwrite)
    design = design_from_file(
        file,
        target=target,
        environment=environment,
        holdout=holdout or [],
        group=group,
        decimal=decimal and decimal.value,
        seed=seed,
    )
    held_out = ", ".join(design.held_out.take(design.evaluation["test-ood"]).names)
    study = build_study(
        design,
        pool=pool.value,
        seed=seed,
        title="",
        description=f"Predicts {target} in {file.name}, with {held_out or 'nothing'} held out.",
        tags={"dataset": f"{file.stem}: {target}", "held_out": held_out, "trial": str(seed)},
        command=command_as_typed(),
    )
    print(save_study(study, out, overwrite))
