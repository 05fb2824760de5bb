"""A study as one zip file, to send or to upload."""

import io
import lzma
import shutil
import zlib
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from srm_core import limits
from srm_core.errors import InputError
from srm_core.study.files import MANIFEST

MOST_MANIFEST_BYTES = 50 * 10**6  # JSON takes many times its size once it is parsed


def pack(folder: Path, name: str) -> bytes:
    """Return a zip that holds the study as a folder called `name`."""
    content = io.BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        for path in sorted(folder.rglob("*")):
            if path.is_file() and not path.is_symlink():
                archive.write(path, f"{name}/{path.relative_to(folder).as_posix()}")
    return content.getvalue()


def unpack(
    source: Path | IO[bytes], name: str, folder: Path, room: int = limits.MOST_BYTES
) -> None:
    """Write the one study in a zip to `folder`, and nothing anywhere else."""
    try:
        with ZipFile(source) as archive:
            limits.check_archive(archive, name, room / limits.MOST_BYTES)
            for member, relative in _members(archive, name).items():
                (folder / relative).parent.mkdir(parents=True, exist_ok=True)
                # Copied as bytes, so that a link in the zip becomes a plain file.
                with archive.open(member) as packed, (folder / relative).open("wb") as file:
                    shutil.copyfileobj(packed, file)
    except InputError:
        raise
    except (
        *(BadZipFile, zlib.error, lzma.LZMAError),
        *(OSError, EOFError, RuntimeError, ValueError),
    ) as error:
        raise InputError(
            f"{name} is damaged, encrypted or not a zip file. Zip the study's folder again."
        ) from error


def _members(archive: ZipFile, name: str) -> dict[str, PurePosixPath]:
    paths = {}
    for entry in archive.infolist():
        path = PurePosixPath(entry.filename.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or ":" in entry.filename:
            raise InputError(
                f"{name} holds {entry.filename!r}, which lies outside its folder. "
                "Zip the study's folder again."
            )
        if path.suffix == ".json":
            where = f"{path.name} in {name}"
            limits.require_at_most(entry.file_size, MOST_MANIFEST_BYTES, "bytes", where, "")
        if not entry.filename.endswith(("/", "\\")) and "__MACOSX" not in path.parts:
            paths[entry.filename] = path
    roots = [path.parent for path in paths.values() if path.name == MANIFEST]
    if len(roots) != 1:
        raise InputError(
            f"{name} holds {len(roots) or 'no'} studies. Zip one folder that has a {MANIFEST}."
            + " If it holds a table, unzip it first." * (not roots)
        )
    return {
        member: path.relative_to(roots[0])
        for member, path in paths.items()
        if path.is_relative_to(roots[0])
    }
