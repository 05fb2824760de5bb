"""Write one file, whole or not at all."""

from collections.abc import Iterable
from pathlib import Path

from srm_core.errors import InputError
from srm_core.study.files import PARTIAL


def check_file(path: Path, overwrite: bool) -> None:
    """Refuse a file that must not be written. Call it before slow work."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a plain file. Name a new one.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} already exists. Choose another name, or add --overwrite.")


def save_text(path: Path, pieces: Iterable[str]) -> None:
    partial = path.with_name(path.name + PARTIAL)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("w", encoding="utf-8", newline="") as file:
                file.writelines(pieces)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Check the free space and the permissions."
        ) from error
