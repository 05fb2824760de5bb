"""What the commands that add a part to a study share."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from srm_core.errors import InputError
from srm_core.study import BUNDLED, Part, Study
from srm_core.study.catalog import locate
from srm_core.study.writing import add_part, check_destination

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

    @classmethod
    def plan(cls, source: str, name: str, out: Path | None, overwrite: bool) -> "NewPart":
        """Refuse now whatever would be refused after the work."""
        folder = locate(source)
        study = Study.open(folder)
        if out is not None and out.resolve() != folder.resolve():
            check_destination(out, overwrite)
            return cls(study, name, out, True, overwrite)
        if folder.resolve().parent == BUNDLED.resolve():
            raise InputError(f"{source} is a bundled study. Add --out DIR to work on a copy of it.")
        if name in study.parts and not overwrite:
            raise InputError(f"{folder} already has its {name} part. Replace it with --overwrite.")
        return cls(study, name, folder, False, overwrite)

    def save(self, part: Part) -> str:
        if self.is_copy:
            copy = replace(self.study, title="", parts={**self.study.parts, self.name: part})
            copy.save(self.folder, overwrite=self.overwrite)
        else:
            add_part(self.folder, self.name, part)
        return f"Added the {self.name} part to {self.folder}."
