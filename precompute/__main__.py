"""`python -m precompute`, installed as `srm-precompute`."""

import shlex
import sys
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from precompute.progress import console
from srm_core import command_line
from srm_core.errors import listing, require_one_of
from srm_core.study import BUNDLED, Study
from srm_core.study.writing import check_destination

app = command_line.make_app("Train a pool of models and cache it as a study.")

Overwrite = Annotated[bool, Option("--overwrite", help="Replace a study that is already there.")]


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
    out: Annotated[Path, Option(metavar="DIR", help="The app lists the folders in ./studies.")],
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
    seed: Annotated[int, Option(min=0, help="Seeds the splits and the models.")] = 0,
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
        command=shlex.join(["python", "-m", "precompute", *sys.argv[1:]]),
    )
    _save(study, out, overwrite)


@app.command()
def bundled(
    family: Annotated[str, Argument(help="adult, or wages (needs the wages extra).")] = "adult",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write them here, not over the app's own.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Rebuild the studies that ship with the app."""
    from precompute.bundled import FAMILIES

    require_one_of(family, FAMILIES, "family of bundled studies called")
    parent, overwrite = (BUNDLED, True) if out is None else (out, overwrite)
    for name in FAMILIES[family]:
        check_destination(parent / name, overwrite)
    for name, recipe in FAMILIES[family].items():
        # The trees would take more room than everything else in the study.
        _save(replace(recipe(), parts={}), parent / name, overwrite)


def _save(study: Study, folder: Path, overwrite: bool) -> None:
    console.print(f"The classes are: {listing(study.classes)}.")
    console.print("Measuring the distances between environments…")
    study.save(folder, overwrite=overwrite)
    splits = ", ".join(f"{len(split):,} {name}" for name, split in study.splits.items())
    print(
        f"Wrote {folder}: {len(study.models)} models, {len(study.environments)} environments, "
        f"{len(study.fit):,} fitting rows{' and ' if splits else ''}{splits}."
    )


def spread_holdout(arguments: list[str]) -> list[str]:
    """Rewrite `--holdout a b` as `--holdout a --holdout b`, which is all that Typer takes."""
    spread: list[str] = []
    for word in arguments:
        follows_value = spread[-2:-1] == ["--holdout"]
        if follows_value and not word.startswith("--") and not Path(word).is_file():
            spread.append("--holdout")
        spread.append(word)
    return spread


def main() -> None:
    command_line.run(app, spread_holdout(sys.argv[1:]))


if __name__ == "__main__":
    main()
