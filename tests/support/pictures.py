"""Tiny synthetic images and a tiny network with random weights, so that nothing is downloaded."""

import numpy as np
import torch
from PIL import Image
from safetensors.torch import save_file
from torch import nn
from torchvision import models
from torchvision.models.resnet import BasicBlock, ResNet
from typer.testing import CliRunner

from precompute.cli import make_app

COLOURS = {"blue": (40, 40, 200), "green": (40, 200, 40), "red": (200, 40, 40)}
# timm's smallest ResNet has one block a stage; `--train block` needs two in the last.
TINY, TINY_DEEPER = "timm/test_resnet", "torchvision/srm_lab_tiny"


def tiny_deeper(weights=None, num_classes=3):
    network = ResNet(BasicBlock, [1, 1, 1, 1], num_classes)
    network.layer2 = network.layer3 = nn.Identity()
    network.layer4 = nn.Sequential(BasicBlock(64, 64), BasicBlock(64, 64))
    network.fc = nn.Linear(64, num_classes)
    return network


tiny_deeper.__module__ = ResNet.__module__  # torchvision lists its classifiers by their module
models._api.register_model("srm_lab_tiny")(tiny_deeper)


def picture(label, random, size=20):
    """A noisy patch of the class's colour. The top half is bright for red and dark for blue."""
    pixels = np.array(COLOURS[label]) + random.normal(0, 25, (size, size, 3))
    pixels[: size // 2] += {"blue": -70, "green": 0, "red": 70}[label]
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def write_folders(root, environments=("day", "dusk", "night"), per_class=10, size=20):
    random = np.random.default_rng(0)
    for environment in environments:
        for label in COLOURS:
            (root / environment / label).mkdir(parents=True)
            for number in range(per_class):
                picture(label, random, size).save(root / environment / label / f"{number}.png")
    return root


def tiny_network(name=TINY, seed=0, classes=3):
    import timm

    torch.manual_seed(seed)
    if name == TINY:
        return timm.create_model("test_resnet", num_classes=classes, zero_init_last=False).eval()
    return tiny_deeper(num_classes=classes).eval()


def write_weights(file, name=TINY, seed=0, classes=3):
    save_file(tiny_network(name, seed, classes).state_dict(), file)
    return f"{name}={file}"


def logits(study, split="test-ood"):
    return study.splits[split].stored_logits.astype(float)


def run_images(*arguments, **flags):
    """Run the command in this process, on a CPU unless told otherwise. Bad input is raised."""
    words = ["images", *map(str, arguments)]
    for name, values in {"size": 16, "device": "cpu", **flags}.items():
        for value in values if isinstance(values, list) else [values] * (values is not False):
            words += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    result = CliRunner().invoke(make_app(), words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result
