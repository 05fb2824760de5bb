"""Blur and Digital corruptions, at the severities of Hendrycks and Dietterich's ImageNet-C."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from srm_core.arrays import Array

SEVERITIES = (1, 2, 3, 4, 5)


@dataclass(frozen=True)
class Corruption:
    title: str
    family: str
    apply: Callable[[Image.Image, Any], Image.Image]
    levels: tuple[Any, ...]  # one per severity


def _defocus(image: Image.Image, level: tuple[int, float]) -> Image.Image:
    from scipy.ndimage import gaussian_filter  # slow to import, and most runs corrupt nothing
    from scipy.signal import fftconvolve

    radius, softness = level
    reach = max(radius, 8)
    x, y = np.ogrid[-reach : reach + 1, -reach : reach + 1]
    disc = (x**2 + y**2 <= radius**2).astype(np.float32)
    kernel = gaussian_filter(disc / disc.sum(), softness, mode="constant")
    padded = np.pad(np.asarray(image, np.float32), [(reach, reach)] * 2 + [(0, 0)], "reflect")
    return _from_values(fftconvolve(padded, kernel[..., None] / kernel.sum(), "valid", (0, 1)))


def _jpeg(image: Image.Image, quality: int) -> Image.Image:
    image.save(encoded := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(encoded).convert("RGB")


def _pixelate(image: Image.Image, scale: float) -> Image.Image:
    small = (max(1, int(image.width * scale)), max(1, int(image.height * scale)))
    return image.resize(small, Image.Resampling.BOX).resize(image.size, Image.Resampling.BOX)


def _contrast(image: Image.Image, factor: float) -> Image.Image:
    values = np.asarray(image, np.float32)
    mean = values.mean(axis=(0, 1))
    return _from_values(mean + factor * (values - mean))


def _from_values(values: Array) -> Image.Image:
    return Image.fromarray(values.round().clip(0, 255).astype(np.uint8))


CORRUPTIONS = {
    "defocus": Corruption(
        "Defocus", "Blur", _defocus, ((3, 0.1), (4, 0.5), (6, 0.5), (8, 0.5), (10, 0.5))
    ),
    "contrast": Corruption("Contrast", "Digital", _contrast, (0.4, 0.3, 0.2, 0.1, 0.05)),
    "jpeg": Corruption("JPEG", "Digital", _jpeg, (25, 18, 15, 10, 7)),
    "pixelate": Corruption("Pixelation", "Digital", _pixelate, (0.6, 0.5, 0.4, 0.3, 0.25)),
}


def corrupt(image: Image.Image, name: str, severity: int) -> Image.Image:
    corruption = CORRUPTIONS[name]
    return corruption.apply(image, corruption.levels[severity - 1])
