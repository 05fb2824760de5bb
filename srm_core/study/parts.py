"""Named arrays as one file of an optional part."""

import io
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np

from srm_core.arrays import Array
from srm_core.study.files import reporting_damage

MOST_UNPACKED_BYTES = 10**9


def pack(arrays: Mapping[str, Array]) -> bytes:
    """Return a compressed .npz without timestamps, so that equal arrays give equal bytes."""
    content = io.BytesIO()
    np.savez_compressed(content, **arrays)  # type: ignore[arg-type]
    return content.getvalue()


def unpack(content: bytes) -> dict[str, Array]:
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            if sum(entry.file_size for entry in archive.zip.infolist()) > MOST_UNPACKED_BYTES:
                raise ValueError("its arrays unpack to more than 1 GB")
            return dict(archive)
    except (zipfile.BadZipFile, zlib.error, EOFError, MemoryError) as error:
        raise ValueError(f"its arrays cannot be read ({error})") from error


def require_shapes(arrays: Mapping[str, Array], **shapes: tuple[int, ...]) -> None:
    for name, shape in shapes.items():
        if arrays[name].shape != shape or arrays[name].dtype.kind not in "biuf":
            raise ValueError(f"{name} has shape {arrays[name].shape}, not numbers of shape {shape}")


def reading_part(name: str) -> AbstractContextManager[None]:
    return reporting_damage(Path(name), "The study's part ")
