"""Hash and check every image before any training, and remember files that have not changed."""

import json
from pathlib import Path

import numpy as np

from precompute.executors import Executor
from precompute.progress import console, tracked
from precompute.vision.compute.cache import key_of, writing
from precompute.vision.data.collection import Collection
from precompute.vision.data.decoding import inspect
from srm_core.arrays import Array, Indices
from srm_core.errors import InputError, listing

FILES_PER_TASK = 256


def hash_images(
    collection: Collection, rows: Indices, cache: Path, executor: Executor, skip_broken: bool
) -> Array:
    """Return a hash per image of the collection: "" for one that is broken or not in `rows`."""
    root, paths = collection.root, collection.paths[rows]
    file = cache / "inventories" / f"{key_of(str(root))}.json"
    try:
        known: dict[str, list[str]] = json.loads(file.read_bytes())  # a stamp and a hash
    except (OSError, ValueError):
        known = {}
    stamps = {path: _stamp(root / path) for path in paths}
    new = [path for path in paths if known.get(path, [None])[0] != stamps[path]]
    faults = {}
    if new:
        tasks = [new[at : at + FILES_PER_TASK] for at in range(0, len(new), FILES_PER_TASK)]
        results = executor.map(_inspect_all, root, tasks)
        try:
            what = f"Checking {len(new):,} images"
            for found in tracked(results, what, list(map(len, tasks))):
                for path, (digest, fault) in found.items():
                    if fault:
                        faults[path] = fault
                    else:
                        known[path] = [stamps[path], digest]
        finally:
            with writing(file) as draft:
                draft.write_text(json.dumps(known))
    _report(faults, root, len(paths), skip_broken)
    digests = np.full(len(collection), "", dtype=object)
    digests[rows] = ["" if path in faults else known[path][1] for path in paths]
    return digests


def _stamp(file: Path) -> str:
    """The change time catches an edit that restores the modification time."""
    try:
        status = file.stat()
    except (OSError, ValueError):
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _inspect_all(root: Path, paths: list[str]) -> dict[str, tuple[str, str]]:
    return {path: inspect(root / path) for path in paths}


def _report(faults: dict[str, str], root: Path, total: int, skip_broken: bool) -> None:
    if not faults:
        return
    named = listing((f"{path} ({fault})" for path, fault in faults.items()), 10)
    if len(faults) == total:
        raise InputError(
            f"None of the images can be read under {root}: {named}. Check the paths. On a cluster, "
            "every machine must see the images at the same path."
        )
    some = f"{len(faults):,} of the {total:,} images under {root}"
    if not skip_broken:
        raise InputError(
            f"Cannot read {some}: {named}. Replace them, or go on without them with --skip-broken."
        )
    console.print(f"Skipping {some}: {named}.")
