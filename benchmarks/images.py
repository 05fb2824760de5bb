"""Image pools: 10 ResNet-18s with random weights, on synthetic JPEG files."""

import io
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import redirect_stderr
from pathlib import Path
from time import perf_counter

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from torch.utils.data import DataLoader
from torchvision import datasets, models, transforms

from benchmarks.measure import Check, side_by_side, speed_up
from precompute.executors import InProcess
from precompute.vision.build import prepare
from precompute.vision.compute import inference
from precompute.vision.compute.workers import set_up_workers
from precompute.vision.models.backbones import IMAGENET
from precompute.vision.models.recipe import Layers, Recipe

ARCHITECTURE = "torchvision/resnet18"
MODELS, CLASSES, ENVIRONMENTS = 10, 5, 4
CPU_IMAGES, GPU_IMAGES = 100, 5000
FEWER_IMAGES, MORE_IMAGES = 1000, 10_000
COMMAND_SIZE = 128  # pixels: a third of the default's work, which makes a repeat look slower
# A process's own high-water mark: ru_maxrss would start from this much larger parent's.
PEAK_MEMORY = """
import atexit, re
from precompute.__main__ import main
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
main()
"""


def write_images(root: Path, count: int) -> Path:
    random = np.random.default_rng(0)
    for number in range(count):
        folder = root / f"place {number % ENVIRONMENTS}" / f"class {number % CLASSES}"
        folder.mkdir(parents=True, exist_ok=True)
        coarse = Image.fromarray(random.integers(256, size=(16, 16, 3), dtype=np.uint8))
        coarse.resize((227, 227)).save(folder / f"{number}.jpg")
    return root


def write_checkpoints(folder: Path) -> list[Path]:
    files = [folder / f"{number}.safetensors" for number in range(MODELS)]
    for number, file in enumerate(files):
        torch.manual_seed(number)
        save_file(models.resnet18(num_classes=CLASSES).state_dict(), file)
    return files


@torch.inference_mode()
def plain_loop(images: Path, checkpoints: Sequence[Path], device: str) -> list[torch.Tensor]:
    """The baseline: each model in float32, over a DataLoader of its own."""
    steps = [transforms.Resize((224, 224)), transforms.ToTensor(), transforms.Normalize(**IMAGENET)]
    dataset = datasets.ImageFolder(images, transforms.Compose(steps))
    logits = []
    for file in checkpoints:
        model = models.resnet18(num_classes=CLASSES).eval().to(device)
        model.load_state_dict(load_file(file))
        loader = DataLoader(dataset, 32, num_workers=0 if device == "cpu" else 4)
        logits.append(torch.cat([model(pixels.to(device)).cpu() for pixels, _ in loader]))
    return logits


def our_pass(images: Path, recipe: Recipe, device: str) -> None:
    """Check the images and cache every model's logits on all of them, from an empty cache."""
    inference.release_networks()
    with tempfile.TemporaryDirectory() as cache, redirect_stderr(io.StringIO()):
        workers = set_up_workers(executor := InProcess(), Path(cache), device)
        # With each environment held out in turn, no model may skip any image.
        holdout = ["all"] if recipe.checkpoints else ["place 0"]
        run, designs = prepare(images, holdout, [0], recipe, executor, workers)
        run.compute([run.plan(design) for design in designs])


def command(images: Path, backbone: str, scratch: Path, size: int) -> tuple[float, int]:
    """Run the whole command in a new process. Return its seconds and its peak kilobytes."""
    words = [images, "--holdout", "place 0", "--backbone", backbone, "--size", str(size)]
    words += ["--device", "cpu", "--cache", scratch / "cache", "--out", scratch / "study"]
    started = perf_counter()
    printed = subprocess.check_output(
        [sys.executable, "-c", PEAK_MEMORY, "images", *words], stderr=subprocess.DEVNULL
    )
    return perf_counter() - started, int(printed.split()[-1])


def speeds(scratch: Path, checkpoints: Sequence[Path]) -> Iterator[Check]:
    separate = Recipe(backbones=(ARCHITECTURE,), checkpoints=tuple(map(str, checkpoints)))
    # One step, because the baseline trains nothing.
    shared = Recipe(Layers.HEAD, (f"{ARCHITECTURE}={checkpoints[0]}",), steps=1)
    few = write_images(scratch / "few", CPU_IMAGES)
    cases = [
        ("a shared trunk on a CPU", few, shared, "cpu", 6),
        ("separate checkpoints on a CPU", few, separate, "cpu", 1),
    ]
    if torch.cuda.is_available():
        many = write_images(scratch / "many", GPU_IMAGES)
        cases.append(("separate checkpoints on a GPU", many, separate, "cuda", 2))
    else:
        print("  no CUDA device, so the GPU target is not measured")
    for what, images, recipe, device, target in cases:
        times = side_by_side(
            lambda: our_pass(images, recipe, device),  # noqa: B023 - called at once
            lambda: plain_loop(images, checkpoints, device),  # noqa: B023
            rounds=1,
        )
        yield speed_up(f"speed-up for {what}", times, target)


def whole_commands(scratch: Path, backbone: str) -> Iterator[Check]:
    fewer = write_images(scratch / "fewer", FEWER_IMAGES)
    more = write_images(scratch / "more", MORE_IMAGES)
    _, small = command(fewer, backbone, scratch / "small", COMMAND_SIZE)
    first, large = command(more, backbone, scratch / "large", COMMAND_SIZE)
    detail = f"{small / 1e3:.0f} MB, then {large / 1e3:.0f} MB"
    yield Check(
        "growth in peak memory for 10 times the images",
        large / small,
        at_most=1.3,
        detail=detail,
    )
    again, _ = command(more, backbone, scratch / "large", COMMAND_SIZE)
    detail = f"{again:.1f} s against {first:.1f} s"
    yield Check("a repeated run's share of the first", again / first, at_most=0.05, detail=detail)


def run() -> Iterator[Check]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        checkpoints = write_checkpoints(scratch)
        yield from speeds(scratch, checkpoints)
        yield from whole_commands(scratch, f"{ARCHITECTURE}={checkpoints[0]}")
