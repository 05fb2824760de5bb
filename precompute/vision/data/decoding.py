"""Read an image file as upright RGB."""

import hashlib
import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from srm_core.errors import InputError

SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".gif", ".ppm", ".pgm", ".tif", ".tiff", ".webp"}
# Pillow's decoders raise all of these on damaged files.
DAMAGE = (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError)

Resizer = Callable[[Image.Image], Image.Image]  # to a network's input; equal ones are hashed alike


def read_image(file: Path, digest: str) -> Image.Image:
    """Decode the file that `inspect` saw. Any other would be cached under the wrong hash."""
    try:
        content = file.read_bytes()
        if _digest(content) != digest:
            raise ValueError("it changed during the run")
        return _as_rgb(ImageOps.exif_transpose(Image.open(io.BytesIO(content))))
    except DAMAGE as error:
        raise InputError(
            f"Cannot read the image {file}: {_cause(error)}. Run the command again. On a cluster, "
            "every machine must see the images at the same path."
        ) from error


@dataclass(frozen=True)
class Stretch:
    """Stretches to a square without cropping, as DomainBed does."""

    size: int

    def __call__(self, image: Image.Image) -> Image.Image:
        return image.resize((self.size, self.size), Image.Resampling.BILINEAR)


def inspect(file: Path) -> tuple[str, str]:
    """Return a file's hash, and why it cannot be read or "" if it can."""
    try:
        content = file.read_bytes()
        stored = Image.open(io.BytesIO(content))
        stored.draft(None, (1, 1))  # a JPEG is still read to its end, at 1/8 of the size
        _as_rgb(ImageOps.exif_transpose(stored))
    except DAMAGE as error:
        return "", _cause(error)
    return _digest(content), ""


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _cause(error: Exception) -> str:
    if isinstance(error, Image.UnidentifiedImageError):
        return "not an image"
    return getattr(error, "strerror", None) or str(error) or "damaged"


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F":
        raise ValueError("its pixels are floating-point numbers with no known range")
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
        image = Image.fromarray((np.asarray(image) // 257).clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        # On white: transparent pixels are often stored as black, which hides a black drawing.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
