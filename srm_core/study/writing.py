"""Write the study format. docs/study-format.md describes it."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from srm_core.errors import InputError
from srm_core.study import files
from srm_core.study.contents import Contents
from srm_core.study.pieces import Grouping, Part, Split


def check_destination(folder: Path, overwrite: bool) -> None:
    """Refuse a folder that cannot or must not be written. Call it before slow work, too."""
    folder = folder.resolve()
    if folder.suffix in files.WORKING_SUFFIXES:
        raise InputError(f"Names ending in {folder.suffix} are reserved. Choose another folder.")
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file. Choose a folder for the study.")
    if folder == Path.cwd().resolve():
        raise InputError("A study cannot replace the current folder. Name a new folder in it.")
    if not folder.exists() or not any(folder.iterdir()):
        return
    if not (folder / files.MANIFEST).is_file():
        raise InputError(f"{folder} holds files and is not a study. Choose a new or empty folder.")
    if not overwrite:
        raise InputError(
            f"A study already exists in {folder}. Choose another folder, or replace it with "
            "--overwrite (overwrite=True in Python)."
        )


def working_folder(folder: Path) -> Path:
    """Return FOLDER.partial, where a study is written and a long run keeps its checkpoints."""
    folder = folder.resolve()
    return folder.with_name(folder.name + files.PARTIAL)


def write_study(study: Contents, folder: Path, overwrite: bool) -> None:
    """Write inside FOLDER.partial and rename, so that the study is whole or absent."""
    check_destination(folder, overwrite)
    work = working_folder(folder)
    _write_whole(partial(_write_files, study), work / "study", folder.resolve())
    shutil.rmtree(work, ignore_errors=True)  # checkpoints outlive a failed write, but not this


def add_part(folder: Path, name: str, part: Part) -> None:
    """Add or replace one part of a saved study. Nothing else in it is rewritten."""
    draft = folder / files.PARTS / files.PARTIAL / name
    _write_whole(partial(_write_part, part), draft, folder / files.PARTS / name)
    (folder / files.MANIFEST).touch()  # a running app reopens a study by this date


def _write_whole(write: Callable[[Path], None], draft: Path, folder: Path) -> None:
    try:
        shutil.rmtree(draft, ignore_errors=True)
        write(draft)
        _swap_in(draft, folder)
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror or error}. "
            "Check the free space and the permissions there."
        ) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            draft.parent.rmdir()


def _swap_in(draft: Path, folder: Path) -> None:
    replaced = folder.with_name(folder.name + files.REPLACED)
    if folder.exists():
        shutil.rmtree(replaced, ignore_errors=True)
        folder.rename(replaced)
    try:
        draft.rename(folder)
    except BaseException:
        if replaced.exists():
            replaced.rename(folder)
        raise
    shutil.rmtree(replaced, ignore_errors=True)


def _write_part(part: Part, folder: Path) -> None:
    writer = files.FolderWriter(folder)
    for name, content in part.files.items():
        writer.blob(name, content)
    writer.manifest(files.PART_MANIFEST, {"description": dict(part.description)})


def _write_files(study: Contents, folder: Path) -> None:
    for name, part in study.parts.items():
        _write_part(part, folder / files.PARTS / name)

    # Files are numbered, because users' names need not be valid file names.
    writer, pool = files.FolderWriter(folder), study.pool
    true_class = writer.array("fit/true-class-probabilities", study.true_class_probabilities)
    document = {
        "format": files.FORMAT,
        "version": files.FORMAT_VERSION,
        "title": study.title,
        "description": study.description,
        "tags": dict(study.tags),
        "provenance": dict(study.provenance),
        "graph_source": study.graph_source,
        "pool": {
            "kind": pool.kind,
            "description": pool.description,
            "classes": pool.classes,
            "models": [
                {"name": name, "details": dict(details)}
                for name, details in zip(pool.models, pool.details, strict=True)
            ],
        },
        "fit": {**_split(writer, "fit", study.fit), "true_class_probabilities": true_class},
        "splits": [
            {"name": name, **_split(writer, f"splits/{number}", split)}
            for number, (name, split) in enumerate(study.splits.items())
        ],
        "groupings": [
            {"name": name, **_grouping(writer, f"groupings/{number}", grouping)}
            for number, (name, grouping) in enumerate(study.groupings.items())
        ],
    }
    writer.manifest(files.MANIFEST, document)


def _split(writer: files.FolderWriter, prefix: str, split: Split) -> dict[str, Any]:
    return {
        "rows": len(split),
        "tags": dict(split.tags),
        "group_names": split.group_names,
        "unranked_groups": split.unranked_groups,
        "logits": writer.array(f"{prefix}/logits", split.stored_logits),
        "labels": writer.array(f"{prefix}/labels", split.labels),
        "row_ids": writer.array(f"{prefix}/row-ids", split.row_ids),
        "groups": writer.array(f"{prefix}/groups", split.groups),
    }


def _grouping(writer: files.FolderWriter, prefix: str, grouping: Grouping) -> dict[str, Any]:
    return {
        "environments": grouping.environments,
        "sizes": grouping.sizes.tolist(),
        "held_out": grouping.held_out,
        "features": grouping.means.shape[1],
        "codes": writer.array(f"{prefix}/codes", grouping.codes),
        "means": writer.array(f"{prefix}/means", grouping.means),
        "variances": writer.array(f"{prefix}/variances", grouping.variances),
        "distances": {
            metric: {
                "seconds": round(each.seconds, 6),
                "matrices": writer.array(
                    f"{prefix}/{metric}", np.vstack([each.between, each.shuffled, each.held_out])
                ),
            }
            for metric, each in grouping.distances.items()
        },
    }
