"""`python -m precompute`, installed as `srm-precompute`."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from precompute.cli import evolution, gates, tables
from precompute.cli import images as vision
from precompute.cli.options import Overwrite, save_study
from srm_core.cli import running
from srm_core.study import BUNDLED
from srm_core.study.saving import reserved_folder

# Each command imports XGBoost or torch when it runs, so that --help does not wait for them.
app = running.make_app("Train a pool of models and cache it as a study.")
for family in (tables, vision, evolution, gates):
    app.add_typer(family.app)


@app.command()
def bundled(
    family: Annotated[
        str, Argument(help="adult, evolved, wages, shifts, pacs or pacs-mixed.")
    ] = "adult",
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

    parent, overwrite = (BUNDLED, True) if out is None else (out, overwrite)
    names, studies = open_family(family, parent, images, cache)
    with ExitStack() as reserved:
        for name in names:
            reserved.enter_context(reserved_folder(parent / name, overwrite))
        for name, study in studies:
            print(save_study(study, parent / name, overwrite))


def main() -> None:
    running.run(app, sys.argv[1:])


if __name__ == "__main__":
    main()
