"""`python -m precompute`, installed as `srm-precompute`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from precompute.evolution import commands as evolution
from precompute.gates import commands as gates
from precompute.options import Overwrite, save_study
from precompute.tables import commands as tables
from precompute.vision import commands as vision
from srm_core import command_line
from srm_core.study import BUNDLED
from srm_core.study.writing import check_destination

# Each command imports XGBoost or torch when it runs, so that --help does not wait for them.
app = command_line.make_app("Train a pool of models and cache it as a study.")
for family in (tables, vision, evolution, gates):
    app.add_typer(family.app)


@app.command()
def bundled(
    family: Annotated[str, Argument(help="adult, wages or pacs.")] = "adult",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write them here, not over the app's own.")
    ] = None,
    images: Annotated[
        Path | None, Option(metavar="DIR", help="For pacs: the folder of its four domains.")
    ] = None,
    cache: vision.Cache = None,
    overwrite: Overwrite = False,
) -> None:
    """Rebuild the studies that ship with the app."""
    from precompute.bundled import open_family

    names, studies = open_family(family, images, cache)
    parent, overwrite = (BUNDLED, True) if out is None else (out, overwrite)
    for name in names:
        check_destination(parent / name, overwrite)
    for name, study in studies:
        # The trees would take more room than everything else in the study.
        print(save_study(replace(study, parts={}), parent / name, overwrite))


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
