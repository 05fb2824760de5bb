"""What the commands that add a part to a study share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from srm_core.errors import InputError
from srm_core.study import BUNDLED, Part, Study
from srm_core.study.catalog import locate
from srm_core.study.saving import add_part, reserved_folder, reserved_part

EvolvedStudy = Annotated[
    str, Argument(metavar="STUDY", help="A study that `evolve` wrote, or adult with --out.")
]
CopyOut = Annotated[
    Path | None, Option(metavar="DIR", help="Write a copy here, and leave the study as it is.")
]


@dataclass(frozen=True)
class NewPart:
    study: Study
    name: str  # of the part
    folder: Path
    is_copy: bool
    overwrite: bool

    def save(self, part: Part) -> str:
        if self.is_copy:
            copy = replace(self.study, title="", parts={**self.study.parts, self.name: part})
            copy.save(self.folder, overwrite=self.overwrite)
        else:
            add_part(self.folder, self.name, part)
        return f"Added the {self.name} part to {self.folder}."


@contextmanager
def reserved_new_part(
    source: str, name: str, out: Path | None, overwrite: bool
) -> Iterator[NewPart]:
    """Lock the folder that will change, and refuse now what would be refused after the work."""
    folder = locate(source)
    if out is not None and out.resolve() != folder.resolve():
        with reserved_folder(out, overwrite):
            yield NewPart(Study.open(folder), name, out, True, overwrite)
    elif folder.resolve().parent == BUNDLED.resolve():
        raise InputError(f"{source} is a bundled study. Add --out DIR to work on a copy of it.")
    else:
        with reserved_part(folder, name, overwrite):
            yield NewPart(Study.open(folder), name, folder, False, overwrite)
