"""How a pool of image models is made. Nothing here needs torch."""

from dataclasses import dataclass, replace
from enum import StrEnum


class Layers(StrEnum):
    """The layers that learn."""

    HEAD = "head"
    BLOCK = "block"
    ALL = "all"


CPU_BACKBONE, GPU_BACKBONE = "timm/resnet18.a1_in1k", "timm/resnet50.a1_in1k"
STEPS = {Layers.HEAD: 300, Layers.BLOCK: 150, Layers.ALL: 5000}
RATES = {Layers.HEAD: 1e-3, Layers.BLOCK: 3e-4, Layers.ALL: 3e-5}


@dataclass(frozen=True)
class Recipe:
    """What is None or empty gets its default from the device."""

    layers: Layers | None = None
    backbones: tuple[str, ...] = ()
    checkpoints: tuple[str, ...] = ()  # instead of training
    models: int = 10
    steps: int | None = None
    rate: float | None = None  # the middle one of three
    size: int = 224
    grid: int = 1
    corruptions: tuple[str, ...] = ()
    corrupted_images: int | None = None  # all of test-ood by default
    graph_width: int = 256  # 0 for all the features

    def on(self, device: str) -> "Recipe":
        if self.checkpoints:
            return self
        layers = self.layers or (Layers.HEAD if device == "cpu" else Layers.ALL)
        return replace(
            self,
            layers=layers,
            backbones=self.backbones or (CPU_BACKBONE if device == "cpu" else GPU_BACKBONE,),
            steps=self.steps or STEPS[layers],
            rate=self.rate or RATES[layers],
        )
