"""Put a study on disk without harming anything else there."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from srm_core import output
from srm_core.errors import InputError, listing
from srm_core.study import files, writing
from srm_core.study.contents import Contents
from srm_core.study.pieces import Part


@contextmanager
def reserved_folder(folder: Path, overwrite: bool) -> Iterator[None]:
    """Lock a study's folder, and refuse one that must not be written. Enter it before slow work."""
    if folder.resolve().suffix in (*files.WORKING_SUFFIXES, *output.OWN_SUFFIXES):
        raise InputError(f"Names ending in {folder.suffix} are reserved. Choose another folder.")
    if folder.resolve() == Path.cwd().resolve():
        raise InputError("A study cannot replace the current folder. Name a new folder in it.")
    with output.locked(folder):
        _check_replaceable(folder, overwrite)
        yield


@contextmanager
def reserved_part(folder: Path, name: str, overwrite: bool) -> Iterator[None]:
    """As `reserved_folder`, for one part of a saved study."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Add --out DIR to work on a copy of it.")
    part = folder / files.PARTS / name
    with output.locked(folder), output.locked(part):
        _require_only(_listed(part / files.PART_MANIFEST), part)
        if (part / files.PART_MANIFEST).exists() and not overwrite:
            raise InputError(f"{folder} already has its {name} part. Replace it with --overwrite.")
        yield


@contextmanager
def reserved_file(path: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> Iterator[None]:
    """As `output.reserved_file`, and refuse a file that belongs to a study."""
    target = path.resolve()
    for folder in target.parents:
        if target.is_file() and target in _study_files(folder):
            raise InputError(f"{path} belongs to the study in {folder}. Choose another name.")
    with output.reserved_file(path, overwrite, inputs):
        yield


def write_study(study: Contents, folder: Path, overwrite: bool) -> None:
    with reserved_folder(folder, overwrite), output.replacing(folder) as draft:
        writing.write_files(study, draft)
        _check_replaceable(folder, overwrite)  # again, because writing can take minutes


def add_part(folder: Path, name: str, part: Part) -> None:
    """Add or replace one part of a saved study. Nothing else in it is rewritten."""
    with reserved_part(folder, name, True), output.replacing(folder / files.PARTS / name) as draft:
        writing.write_part(part, draft)
    (folder / files.MANIFEST).touch()  # a running app reopens a study by this date


def working_folder(folder: Path) -> Path:
    """Return FOLDER.partial, where a long run keeps its checkpoints. It may hold others' files."""
    folder = folder.resolve()
    return folder.with_name(folder.name + files.PARTIAL)


def remove_checkpoints(work: Path, names: Iterable[str]) -> None:
    """Remove the named files and studies from a working folder, and the folder if that is all."""
    for name in names:
        for path in sorted({work / name} | _study_files(work / name), reverse=True):
            output.try_to_remove(path)
    output.try_to_remove(work)


def _check_replaceable(folder: Path, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Choose a folder for the study.")
    if not folder.exists() or not any(folder.iterdir()):
        return
    if not (own := _study_files(folder)):
        raise InputError(
            f"{folder} holds files and is not a study: {listing(_other_files(folder, own))}. "
            "Choose a new or empty folder."
        )
    if not overwrite:
        raise InputError(
            f"A study already exists in {folder}. Choose another folder, or replace it with "
            "--overwrite (overwrite=True in Python)."
        )
    _require_only(own, folder)


def _require_only(own: set[Path], folder: Path) -> None:
    if others := list(_other_files(folder, own)):
        raise InputError(
            f"Replacing {folder} would delete files that are not part of the study: "
            f"{listing(others)}. Move them elsewhere, or choose another folder."
        )


def _other_files(folder: Path, own: set[Path]) -> Iterator[str]:
    """Name what is in `folder` besides `own`. A link is never ours, and is not followed."""
    for path in sorted(folder.glob("*")):
        if path.suffix in output.OWN_SUFFIXES:
            continue
        if path.is_dir() and not path.is_symlink() and (path in own or any(path.iterdir())):
            yield from (f"{path.name}/{name}" for name in _other_files(path, own))
        elif path not in own or path.is_symlink():
            yield path.name


def _study_files(folder: Path) -> set[Path]:
    """Return what a study's manifests list, with the folders around it. Empty if it is no study."""
    if own := _listed(folder / files.MANIFEST, files.FORMAT):
        parts = folder / files.PARTS
        own = own.union([parts], *map(_listed, parts.glob(f"*/{files.PART_MANIFEST}")))
    return own


def _listed(manifest: Path, format_name: str | None = None) -> set[Path]:
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        document = files.FolderReader(manifest.parent, manifest.name).document
        if document.get("format") == format_name:
            names = [name for name, record in document["files"].items() if record["sha256"]]
            paths = [manifest, *(files.inside(manifest.parent, name) for name in names)]
            around = {each for path in paths for each in path.parents}
            return {*paths, *around.difference(manifest.parent.parents)}
    return set()
