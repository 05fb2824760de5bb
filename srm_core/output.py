"""Write a file or a folder whole or not at all, and by one command at a time."""

import glob
import json
import math
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory
from typing import Any

from srm_core.errors import InputError

# Hidden names beside an output. Nothing of a user's ends in these.
LOCK, DRAFT = OWN_SUFFIXES = (".srm-lock", ".srm-draft")
ADVICE = "Check the free space and the permissions there."


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Refuse at once if another process or thread is writing `path`. The holder may nest calls.

    The operating system holds the lock, so it ends with its process, however that ends.
    """
    from filelock import FileLock, Timeout  # slow to import, and only writers need it

    target = Path(os.path.realpath(path))
    lock = FileLock(target.parent / f".{target.name}{LOCK}", is_singleton=True)
    with ExitStack() as stack:
        if not lock.is_locked:
            with _reporting_failure(path, ADVICE):
                for parent in reversed(target.parents):
                    if parent.is_file():
                        raise InputError(f"{parent} is a file, so it cannot hold {target.name}.")
                    if not parent.exists():
                        stack.callback(try_to_remove, parent)
                try:
                    stack.enter_context(lock.acquire(blocking=False))
                except Timeout:
                    raise InputError(
                        f"Another command is writing {path}. Wait for it to end, or choose "
                        "another --out."
                    ) from None
                # Removed while it is held. Windows forbids that, and filelock removes it there.
                stack.callback(try_to_remove, Path(lock.lock_file))
                _clear_drafts(target)
        yield


@contextmanager
def replacing(path: Path, advice: str = ADVICE) -> Iterator[Path]:
    """Yield a new path. The file or folder that is written there then takes the place of `path`.

    Each draft has a name of its own, so a cache can use this without a lock.
    """
    target = Path(os.path.realpath(path))
    with _reporting_failure(path, advice):
        target.parent.mkdir(parents=True, exist_ok=True)
        prefix = f".{target.name}."
        with TemporaryDirectory(DRAFT, prefix, target.parent, ignore_cleanup_errors=True) as work:
            draft, old = Path(work, f"new{target.suffix}"), Path(work, "old")
            yield draft
            for file in filter(Path.is_file, [draft, *draft.rglob("*")]):
                with file.open("r+b") as written:
                    os.fsync(written.fileno())
            try:
                if draft.is_dir() and target.is_dir():
                    _move(target, old)
                _move(draft, target)
            finally:
                _restore(old, target)


@contextmanager
def reserved_file(path: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> Iterator[None]:
    """Lock a command's output file, and refuse one that must not be written. Enter it first."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a plain file. Name a new one.")
    with locked(path):
        if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
            raise InputError(f"{path} is an input of this command. Choose another name.")
        if path.exists() and not overwrite:
            raise InputError(f"{path} already exists. Choose another name, or add --overwrite.")
        yield


def as_json_text(document: dict[str, Any]) -> str:
    def finite(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: finite(each) for key, each in value.items()}
        # JSON has no infinity. The text "inf" is what --lam takes, and what float() reads.
        return "inf" if isinstance(value, float) and math.isinf(value) else value

    return json.dumps(finite(document), indent=2, default=lambda array: array.tolist())


def save_text(path: Path, pieces: Iterable[str]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines(pieces)


def try_to_remove(path: Path) -> None:
    """Remove a file or an empty folder, if it can be removed."""
    with suppress(OSError):
        path.rmdir() if path.is_dir() else path.unlink()


def _clear_drafts(target: Path) -> None:
    """Tidy up after a writer that was killed."""
    for work in target.parent.glob(f".{glob.escape(target.name)}.{'?' * 8}{DRAFT}"):
        _restore(work / "old", target)
        rmtree(work, ignore_errors=True)


def _move(source: Path, target: Path) -> None:
    # Windows refuses while another program, such as the app, is reading a file there.
    for pause in (0.05, 0.2, 1.0):
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    source.replace(target)


def _restore(old: Path, target: Path) -> None:
    if old.exists() and not target.exists():
        old.rename(target)


@contextmanager
def _reporting_failure(path: Path, advice: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. {advice}") from error
