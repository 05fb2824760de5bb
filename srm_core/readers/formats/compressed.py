"""A file inside gzip, bzip2, xz or Zstandard, or alone in a zip."""

import bz2
import gzip
import io
import lzma
import re
from collections.abc import Callable
from typing import Any
from zipfile import ZipFile

import pyarrow as pa

from srm_core import limits
from srm_core.readers.formats.request import Request

OPENERS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(file, "zstd"),
}


def unpacked(content: bytes, request: Request) -> bytes:
    name, share = request.name, request.share
    with request.reporting_damage("is not a text table or a whole archive. Write it again."):
        if content.startswith(b"PK\3\4"):
            archive = ZipFile(io.BytesIO(content))
            limits.check_archive(archive, name, share)
            files = [each for each in archive.namelist() if not re.search("^__MACOSX/|/$", each)]
            return archive.read(files[0]) if len(files) == 1 else content
        for start, opener in OPENERS.items():
            if re.match(start, content[:8]):
                whole, file = bytearray(), opener(io.BytesIO(content))
                while piece := file.read(10**7):
                    whole += piece
                    limits.check_bytes(len(whole), name, "bytes once unpacked", share)
                return bytes(whole)
    return content
