"""Finished work, kept in files that are named by a hash of their inputs."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from srm_core.arrays import Array
from srm_core.errors import InputError

# Raise this whenever the same inputs would give other pixels, weights or outputs.
VERSION = 1


def default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "srm-lab"


def key_of(*inputs: object) -> str:
    """Hash JSON values and arrays."""

    def of_array(values: Array) -> str:
        return hashlib.sha256(np.ascontiguousarray(values).data).hexdigest()

    text = json.dumps([VERSION, *inputs], sort_keys=True, default=of_array)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def digest_of(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()[:32]


@contextmanager
def writing(file: Path) -> Iterator[Path]:
    """Yield a path to write to, which then becomes `file`: it is whole or absent."""
    # Unique, because a cluster may run a task twice at once.
    draft = file.with_name(f".{uuid.uuid4().hex}{file.suffix}")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(file)
    except OSError as error:
        raise InputError(
            f"Cannot write to the cache at {file.parent}: {error.strerror or error}. "
            "Check the free space and the permissions there, or choose another --cache."
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def save_array(file: Path, values: Array) -> None:
    with writing(file) as draft:
        np.save(draft, values, allow_pickle=False)


def load_array(file: Path) -> Array:
    """Map an array, so that only the rows that are used get read."""
    try:
        return np.load(file, mmap_mode="r", allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(
            f"Cannot read {file} from the cache. If it is there, delete it and run the command "
            "again. On a cluster, --cache must be a folder that every machine shares."
        ) from error
