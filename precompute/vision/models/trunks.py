"""A frozen backbone, whose outputs are cached for tops to train on."""

from dataclasses import dataclass

from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d

from precompute.vision.compute.cache import key_of
from precompute.vision.models.backbones import Backbone, Featurizer

FEATURES, BLOCK_INPUT, LOGITS = "features", "block-input", "logits"


@dataclass(frozen=True)
class Trunk:
    backbone: Backbone
    size: int
    grid: int  # the last block's input is averaged down to grid × grid

    @property
    def name(self) -> str:
        return self.backbone.name

    @property
    def key(self) -> str:
        return key_of("trunk", self.backbone.key, self.size, self.grid)

    def build(self) -> nn.Module:
        return _Tapped(self.backbone.featurizer(self.size), self.grid)


class _Tapped(nn.Module):
    """Gives both outputs from one pass, so that trying the other kind of top costs no second."""

    def __init__(self, featurizer: Featurizer, grid: int) -> None:
        super().__init__()
        self.featurizer, self.grid = featurizer, grid
        self.tapped: dict[str, Tensor] = {}
        if block := featurizer.last_block:
            block.register_forward_pre_hook(self._tap)

    def _tap(self, _: nn.Module, inputs: tuple[Tensor]) -> None:
        (values,) = inputs
        # MPS pools only into grids that divide the input evenly.
        poolable = values.cpu() if values.is_mps and values.shape[-1] % self.grid else values
        self.tapped[BLOCK_INPUT] = adaptive_avg_pool2d(poolable, self.grid).to(values.device)

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        features = self.featurizer(pixels)
        return {FEATURES: features, BLOCK_INPUT: self.tapped.pop(BLOCK_INPUT, features[:, :0])}
