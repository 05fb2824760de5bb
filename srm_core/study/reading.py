"""Read the study format, trusting nothing in it. docs/study-format.md describes it."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from srm_core.arrays import Indices
from srm_core.errors import InputError
from srm_core.graph import Distances
from srm_core.study import files
from srm_core.study.contents import Contents
from srm_core.study.pieces import Grouping, Lazy, Part, Pool, Split

Entry = dict[str, Any]


def read_study(folder: Path) -> Contents:
    folder = folder.resolve()
    with files.reporting_damage(folder):
        try:
            reader = files.FolderReader(folder, files.MANIFEST)
        except RecursionError as error:
            raise ValueError(f"{files.MANIFEST} is nested too deeply") from error
        document = reader.document
        _check_version(document, folder)
        pool = _pool(document["pool"])
        if not pool.models or len(pool.classes) < 2:
            raise ValueError("its pool has no model, or fewer than two classes")
        fit = _split(reader, document["fit"], pool)
        if not document["groupings"]:
            raise ValueError("it has no grouping")
        true_class = document["fit"]["true_class_probabilities"]
        part_folders = sorted(folder.glob(f"{files.PARTS}/*/{files.PART_MANIFEST}"))
        return Contents(
            title=str(document["title"]),
            description=str(document["description"]),
            pool=pool,
            fit=fit,
            true_class_probabilities=reader.array(true_class, (len(fit), len(pool.models))),
            splits={str(each["name"]): _split(reader, each, pool) for each in document["splits"]},
            groupings={
                str(each["name"]): _grouping(reader, each, len(fit))
                for each in document["groupings"]
            },
            graph_source=str(document["graph_source"]),
            provenance=dict(document["provenance"]),
            tags=dict(document["tags"]),
            parts=Lazy({path.parent.name: partial(_part, path.parent) for path in part_folders}),
        )


def _check_version(document: Any, folder: Path) -> None:
    if not isinstance(document, dict) or document.get("format") != files.FORMAT:
        raise ValueError(f"{files.MANIFEST} does not describe an SRM Lab study")
    version = document["version"]
    if not isinstance(version, int) or version < 1:
        raise ValueError(f"{version!r} is not a format version")
    if version > files.FORMAT_VERSION:
        raise InputError(
            f"{folder.name!r} has format version {version}, and this SRM Lab reads up to "
            f"version {files.FORMAT_VERSION}. Upgrade SRM Lab to open it."
        )


def _pool(entry: Entry) -> Pool:
    return Pool(
        models=_names([model["name"] for model in entry["models"]]),
        classes=_names(entry["classes"]),
        details=tuple(dict(model["details"]) for model in entry["models"]),
        kind=str(entry["kind"]),
        description=str(entry["description"]),
    )


def _split(reader: files.FolderReader, entry: Entry, pool: Pool) -> Split:
    rows, group_names = entry["rows"], _names(entry["group_names"])
    shape = (len(pool.models), rows, len(pool.classes))
    shapes = [shape, shape[:2]] if len(pool.classes) == 2 else [shape]
    return Split(
        labels=_codes(reader, entry["labels"], rows, len(pool.classes), all_used=False),
        row_ids=reader.array(entry["row_ids"], (rows,)).astype(np.intp),
        groups=_codes(reader, entry["groups"], rows, len(group_names), all_used=True),
        group_names=group_names,
        load_logits=reader.deferred_array(entry["logits"], *shapes),
        tags=dict(entry["tags"]),
        unranked_groups=_names(entry["unranked_groups"]),
    )


def _grouping(reader: files.FolderReader, entry: Entry, rows: int) -> Grouping:
    environments, held_out = _names(entry["environments"]), _names(entry["held_out"])
    count = len(environments)
    if not entry["distances"]:
        raise ValueError("a grouping has no distances")
    distances = {}
    for metric, each in entry["distances"].items():
        stacked = reader.array(each["matrices"], (2 * count + len(held_out), count))
        if stacked.min() < 0:
            raise ValueError(f"{each['matrices']} holds a negative distance")
        between, shuffled, outside = np.split(stacked, [count, 2 * count])
        distances[metric] = Distances(between, outside, shuffled, float(each["seconds"]))
    return Grouping(
        environments=environments,
        codes=_codes(reader, entry["codes"], rows, count, all_used=True),
        sizes=np.array(entry["sizes"], dtype=np.intp).reshape(count),
        means=reader.array(entry["means"], (count, entry["features"])),
        variances=reader.array(entry["variances"], (count, entry["features"])),
        held_out=held_out,
        distances=distances,
    )


def _part(folder: Path) -> Part:
    with files.reporting_damage(folder):
        reader = files.FolderReader(folder, files.PART_MANIFEST)
        blobs = Lazy({name: partial(reader.blob, name) for name in reader.document["files"]})
        return Part(reader.document["description"], blobs)


def _names(names: Any) -> tuple[str, ...]:
    is_text = isinstance(names, list) and all(isinstance(name, str) for name in names)
    if not is_text or len(set(names)) < len(names):
        raise ValueError(f"{names!r} is not a list of distinct names")
    return tuple(names)


def _codes(reader: files.FolderReader, name: str, rows: int, count: int, all_used: bool) -> Indices:
    codes = reader.array(name, (rows,)).astype(np.intp)
    if codes.min() < 0 or codes.max() >= count or (all_used and len(np.unique(codes)) < count):
        raise ValueError(f"{name} does not match the {count} names in {files.MANIFEST}")
    return codes
