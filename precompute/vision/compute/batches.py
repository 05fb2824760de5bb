"""Training batches. Each depends only on the member's seed and the step's number."""

import multiprocessing
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image, ImageEnhance
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from precompute.vision.compute import runtime
from precompute.vision.compute.outputs import CachedOutput
from precompute.vision.compute.workers import WorkerSettings
from precompute.vision.data.collection import Collection
from precompute.vision.data.decoding import read_image
from precompute.vision.models.members import Member
from srm_core.arrays import Array, Indices

PER_ENVIRONMENT = 32
READ_BYTES = 16 * 2**20
JITTER, GREY_SHARE, LEAST_AREA = 0.3, 0.1, 0.7

Batch = tuple[Tensor, Tensor]  # inputs and labels


@dataclass(frozen=True, eq=False)
class TrainingData:
    workers: WorkerSettings
    collection: Collection
    digests: Array
    cached: Mapping[str, CachedOutput]  # by trunk


def rows_of(member: Member, step: int) -> Indices:
    random = np.random.default_rng([member.hyperparameters.seed, step])
    count = len(member.rows)
    counts = np.full(count, PER_ENVIRONMENT)
    if member.shares:
        counts = random.multinomial(PER_ENVIRONMENT * count, member.shares)
    return np.concatenate([random.choice(*each) for each in zip(member.rows, counts, strict=True)])


def batches(
    data: TrainingData, member: Member, steps: range, device: torch.device
) -> Iterator[Batch]:
    if member.trunk_output:
        return _cached_batches(data, member, steps)
    # A Dask worker is a daemon unless it is told otherwise, and a daemon may have no children.
    loaders = 0 if multiprocessing.current_process().daemon else runtime.loader_count(device)
    loader = DataLoader(
        _AugmentedBatches(data, member),
        batch_size=None,
        sampler=steps,
        num_workers=loaders,
        pin_memory=device.type == "cuda",
    )
    return iter(loader)


def _cached_batches(data: TrainingData, member: Member, steps: range) -> Iterator[Batch]:
    """Read many steps' rows at once, because each read opens most of the shards."""
    cached = data.cached[member.trunk.key]
    together = max(1, READ_BYTES // cached[rows_of(member, 0)].nbytes)
    for start in range(0, len(steps), together):
        rows = np.stack([rows_of(member, step) for step in steps[start : start + together]])
        inputs = torch.from_numpy(cached[rows.ravel()]).split(rows.shape[1])
        yield from zip(inputs, torch.from_numpy(data.collection.labels.codes[rows]), strict=True)


class _AugmentedBatches(Dataset[Batch]):
    def __init__(self, data: TrainingData, member: Member) -> None:
        self.data, self.member = data, member

    def __getitem__(self, step: int) -> Batch:
        collection, rows = self.data.collection, rows_of(self.member, step)
        random = np.random.default_rng([self.member.hyperparameters.seed, step, 1])
        images = (
            read_image(collection.root / collection.paths[row], self.data.digests[row])
            for row in rows
        )
        pixels = np.stack([augmented(each, self.member.trunk.size, random) for each in images])
        labels = collection.labels.codes[rows]
        return torch.from_numpy(pixels).permute(0, 3, 1, 2), torch.from_numpy(labels)


def augmented(image: Image.Image, size: int, random: np.random.Generator) -> Array:
    """DomainBed's augmentation. torchvision's draws from a global state, which cannot resume."""
    area = random.uniform(LEAST_AREA, 1) * image.width * image.height
    aspect = np.exp(random.uniform(np.log(3 / 4), np.log(4 / 3)))
    width, height = np.minimum(np.sqrt([area * aspect, area / aspect]), image.size)
    left, top = random.random(2) * 0.999 * (image.width - width, image.height - height)
    box = (left, top, left + width, top + height)
    image = image.resize((size, size), Image.Resampling.BILINEAR, box)
    if random.random() < 0.5:
        image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    for enhancer in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        image = enhancer(image).enhance(random.uniform(1 - JITTER, 1 + JITTER))
    hue, *rest = image.convert("HSV").split()
    turn = round(256 * random.uniform(-JITTER, JITTER))
    image = Image.merge("HSV", [hue.point(lambda each: (each + turn) % 256), *rest]).convert("RGB")
    if random.random() < GREY_SHARE:
        image = image.convert("L").convert("RGB")
    return np.asarray(image)
