"""A frozen backbone, whose outputs are cached for tops to train on."""

from dataclasses import dataclass

from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d

from precompute.vision.compute.cache import key_of
from precompute.vision.data.decoding import Resizer
from precompute.vision.models.backbones import Backbone

FEATURES, BLOCK_INPUT, LOGITS = "features", "block-input", "logits"


class Tapped(nn.Module):
    """Gives a network's output and, from the same pass, the input of one of its layers."""

    def __init__(
        self, network: nn.Module, output: str, layer: nn.Module | None, tapped: str, grid: int = 1
    ) -> None:
        super().__init__()
        self.network, self.names, self.grid = network, (output, tapped), grid
        self.inputs: list[Tensor] = []
        if layer is not None:
            inputs = self.inputs  # a hook that held `self` would keep the weights alive
            layer.register_forward_pre_hook(lambda _, given: inputs.append(given[0]))

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        self.inputs.clear()
        output = self.network(pixels)
        tapped = self.inputs.pop() if self.inputs else output[:, :0]
        if tapped.ndim == 4:
            # MPS pools only into grids that divide the input evenly.
            poolable = tapped.cpu() if tapped.is_mps and tapped.shape[-1] % self.grid else tapped
            tapped = adaptive_avg_pool2d(poolable.float(), self.grid).to(output.device)
        return dict(zip(self.names, (output, tapped), strict=True))


@dataclass(frozen=True)
class Trunk:
    backbone: Backbone
    grid: int  # the last block's input is averaged down to grid × grid

    @property
    def name(self) -> str:
        return self.backbone.name

    @property
    def key(self) -> str:
        return key_of("trunk", self.backbone.key, self.backbone.size, self.grid)

    @property
    def resizer(self) -> Resizer:
        return self.backbone.resizer

    def build(self) -> nn.Module:
        """One pass gives both outputs, so that trying the other kind of top costs no second."""
        featurizer = self.backbone.featurizer()
        return Tapped(featurizer, FEATURES, featurizer.last_block, BLOCK_INPUT, self.grid)
