"""The models of a pool: those that are trained here, and the user's checkpoints."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from precompute.vision.compute.cache import key_of
from precompute.vision.models.backbones import Backbone, read_weights
from precompute.vision.models.recipe import Layers
from precompute.vision.models.trunks import BLOCK_INPUT, FEATURES, LOGITS, Trunk
from srm_core.arrays import Indices
from srm_core.errors import InputError


class Classifier(nn.Module):
    """A body and a linear head, which sees the features as (features − centre) × scale."""

    centre: Tensor
    scale: Tensor

    def __init__(self, body: nn.Module, head: nn.Linear) -> None:
        super().__init__()
        self.body, self.head = body, head
        self.register_buffer("centre", torch.zeros(head.in_features))
        self.register_buffer("scale", torch.ones(head.in_features))

    def forward(self, inputs: Tensor, dropout_mask: Tensor | float = 1.0) -> dict[str, Tensor]:
        features = self.body(inputs)
        logits = self.head((features - self.centre) * self.scale * dropout_mask)
        return {FEATURES: features, LOGITS: logits}


@dataclass(frozen=True)
class Checkpoint:
    name: str
    backbone: Backbone
    size: int
    classes: int

    @property
    def key(self) -> str:
        return key_of("checkpoint", self.backbone.key, self.size, self.classes)

    @property
    def details(self) -> Mapping[str, Any]:
        return {"backbone": self.backbone.name}

    def build(self) -> Classifier:
        return Classifier(*self.backbone.classifier(self.size, self.classes))


@dataclass(frozen=True)
class Hyperparameters:
    steps: int
    rate: float
    weight_decay: float
    dropout: float
    seed: int


@dataclass(frozen=True, eq=False)
class Member:
    name: str
    key: str
    file: Path  # its weights, once it is trained
    trunk: Trunk
    layers: Layers
    classes: int
    hyperparameters: Hyperparameters
    rows: tuple[Indices, ...]  # per environment
    shares: tuple[float, ...] | None  # of each batch, per environment; None for equal counts
    is_probe: bool  # then only the head learns
    start: "Member | None"
    details: Mapping[str, Any]

    @property
    def trunk_output(self) -> str | None:
        """What this model reads in place of images."""
        return {Layers.HEAD: FEATURES, Layers.BLOCK: BLOCK_INPUT}.get(self.layers)

    def untrained(self, with_weights: bool = True) -> Classifier:
        backbone, size = self.trunk.backbone, self.trunk.size
        body: nn.Module
        if self.layers is Layers.ALL:
            body = featurizer = backbone.featurizer(size, with_weights)
            width = featurizer.width
        else:
            top, width = pretrained_top(self.trunk, self.layers)
            body = copy.deepcopy(top)
        head = nn.Linear(width, self.classes)
        for values in head.parameters():
            nn.init.zeros_(values)
        return Classifier(body, head)

    def build(self) -> Classifier:
        model = self.untrained(with_weights=False)
        model.load_state_dict(read_weights(self.file))
        return model


@lru_cache(4)
def pretrained_top(trunk: Trunk, layers: Layers) -> tuple[nn.Module, int]:
    """Return what comes between the cached output and the head, and the head's width."""
    featurizer = trunk.backbone.featurizer(trunk.size, with_weights=layers is Layers.BLOCK)
    if layers is Layers.HEAD:
        return nn.Identity(), featurizer.width
    if (block := featurizer.last_block) is None:
        raise InputError(
            f"--train block needs a ResNet whose last stage has two blocks or more, and "
            f"{trunk.backbone.name} is not one. Use --train head or --train all."
        )
    if trunk.grid == 1:
        _adapt_to_one_pixel(block)
    return nn.Sequential(block, nn.AdaptiveAvgPool2d(1), nn.Flatten()), featurizer.width


def _adapt_to_one_pixel(block: nn.Module) -> None:
    for name, layer in list(block.named_modules()):
        if isinstance(layer, nn.Conv2d) and layer.groups == 1:
            block.set_submodule(name, _Flat(layer))
    # On averages, the pretrained residual silences nearly every feature. So the block starts as
    # the identity, and learns how much of that residual to let in.
    for norm in [each for each in block.modules() if isinstance(each, nn.BatchNorm2d)][-1:]:
        for values in norm.parameters():
            nn.init.zeros_(values)


class _Flat(nn.Module):
    """A convolution on a map that is the same everywhere: one matrix, the sum of its taps."""

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.weight = nn.Parameter(convolution.weight.detach().sum(dim=(2, 3)))
        self.bias = convolution.bias

    def forward(self, inputs: Tensor) -> Tensor:
        return functional.linear(inputs.flatten(1), self.weight, self.bias)[..., None, None]
