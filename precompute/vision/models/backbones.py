"""Networks by name from timm or torchvision, with their own weights or a file's."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from precompute.vision.compute.cache import digest_of, key_of
from srm_core.errors import InputError, listing, require_one_of

IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
WRAPPERS = ("state_dict", "model_state_dict", "model_dict", "model")
# Left by DataParallel, torch.compile, Lightning and DomainBed.
PREFIXES = ("module.", "_orig_mod.", "model.", "featurizer.network.")


class Featurizer(nn.Module):
    """A network without its last layer. It takes pixels from 0 to 255."""

    mean: Tensor
    std: Tensor

    def __init__(self, body: nn.Module, width: int, statistics: Mapping[str, Any]) -> None:
        super().__init__()
        self.body, self.width = body, width
        for name in ("mean", "std"):
            values = torch.tensor(statistics.get(name, IMAGENET[name])).view(-1, 1, 1)
            self.register_buffer(name, 255 * values)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.body((pixels - self.mean) / self.std)

    @property
    def last_block(self) -> nn.Module | None:
        """A ResNet's last residual block, unless that one changes its input's shape."""
        stage = getattr(self.body, "layer4", None)
        return stage[-1] if isinstance(stage, nn.Sequential) and len(stage) > 1 else None


@dataclass(frozen=True)
class Backbone:
    name: str  # such as timm/resnet50.a1_in1k
    file: Path | None
    key: str

    @classmethod
    def parse(cls, text: str) -> "Backbone":
        """Read LIBRARY/NAME, or LIBRARY/NAME=FILE for weights on disk."""
        name, _, file = text.partition("=")
        if name.partition("/")[0] not in ("timm", "torchvision") or "/" not in name:
            raise InputError(
                f"{text!r} does not name a network. Write timm/NAME or torchvision/NAME, such as "
                "timm/resnet50.a1_in1k, and add =FILE for weights on disk."
            )
        if not file:
            return cls(name, None, key_of(name))
        path = Path(file).expanduser().resolve()
        try:
            return cls(name, path, key_of(name, digest_of(path)))
        except OSError as error:
            raise InputError(f"Cannot read {file}: {error.strerror}. Check the path.") from error

    def featurizer(self, size: int, with_weights: bool = True) -> Featurizer:
        featurizer, head = self._create(size, with_weights and self.file is None)
        if with_weights and self.file:
            self._load(featurizer, head)
        return featurizer

    def classifier(self, size: int, classes: int) -> tuple[Featurizer, nn.Linear]:
        """Read a checkpoint, last layer included."""
        featurizer, head = self._create(size, False)
        state = self._load(featurizer, head)
        prefix = head if f"{head}.weight" in state else "classifier"  # DomainBed's name
        weight = state.get(f"{prefix}.weight")
        if weight is None or weight.shape != (classes, featurizer.width):
            found = "no last layer" if weight is None else f"{len(weight)} classes"
            raise InputError(
                f"{self.file} has {found}, but the images have {classes} classes. Give a "
                "checkpoint for these classes, or train tops on it with --backbone NAME=FILE."
            )
        linear = nn.Linear(featurizer.width, classes)
        linear.load_state_dict(
            {"weight": weight, "bias": state.get(f"{prefix}.bias", torch.zeros(classes))}
        )
        return featurizer, linear

    def _create(self, size: int, download: bool) -> tuple[Featurizer, str]:
        """Return the network, and the name that its last layer had."""
        library, _, name = self.name.partition("/")
        create = _from_timm if library == "timm" else _from_torchvision
        try:
            network = create(name, size, download)
        except InputError:
            raise
        except Exception as error:  # the hub clients share no base class for their failures
            if not download:
                raise InputError(f"Cannot build {self.name}: {error}") from error
            cause = str(error).strip().partition("\n")[0]
            raise InputError(
                f"Cannot download the weights of {self.name} ({cause}). Check the name and the "
                f"connection, or fetch the file elsewhere and use --backbone {self.name}=FILE."
            ) from error
        layers = [each for each in network.named_modules() if isinstance(each[1], nn.Linear)]
        if not layers:
            raise InputError(f"{self.name} does not end in a linear layer. Choose another network.")
        head, last = layers[-1]
        network.set_submodule(head, nn.Identity())
        try:
            with torch.no_grad():
                network.eval()(torch.zeros(1, 3, size, size))
        except (RuntimeError, AssertionError) as error:
            raise InputError(
                f"{self.name} cannot take images of {size} pixels ({error}). Choose another --size."
            ) from error
        return Featurizer(network, last.in_features, getattr(network, "pretrained_cfg", {})), head

    def _load(self, featurizer: Featurizer, head: str) -> dict[str, Tensor]:
        assert self.file is not None
        state, wanted = read_weights(self.file), featurizer.body.state_dict()
        wrong = [
            name
            for name, values in wanted.items()
            if not name.endswith("num_batches_tracked")
            and (name not in state or state[name].shape != values.shape)
        ]
        # A deeper network's file holds every tensor of a shallower one.
        parts = {name.partition(".")[0] for name in wanted}
        wrong += [
            name
            for name in state
            if name not in wanted and name.partition(".")[0] in parts and not name.startswith(head)
        ]
        if wrong:
            raise InputError(
                f"{self.file} does not hold a {self.name}: they differ at {listing(wrong, 3)}. "
                "Name the file's architecture, as in timm/resnet50=FILE, and for a transformer "
                "the --size that it was trained at."
            )
        featurizer.body.load_state_dict(state, strict=False)
        return state


def read_weights(file: Path) -> dict[str, Tensor]:
    """Read tensors and nothing else: a file never gets to run code."""
    try:
        if file.suffix.lower() == ".safetensors":
            state: Any = load_file(file)
        else:
            with torch.serialization.safe_globals(_NUMBERS):
                state = torch.load(file, map_location="cpu", weights_only=True)
        for wrapper in WRAPPERS:
            state = state.get(wrapper, state)
        tensors = {name: each for name, each in state.items() if isinstance(each, Tensor)}
    except (pickle.UnpicklingError, SafetensorError, *_DAMAGE) as error:
        raise InputError(
            f"{file} is damaged, or holds Python objects, which are never loaded. Save it with "
            "torch.save(model.state_dict(), FILE), or as .safetensors."
        ) from error
    for prefix in PREFIXES:
        tensors = {name.removeprefix(prefix): each for name, each in tensors.items()}
    return tensors


# DomainBed saves its hyperparameters as NumPy numbers, under NumPy 1's name or NumPy 2's.
_SCALAR = np.float64().__reduce__()[0]
_NUMBERS: list[Any] = [
    *(_SCALAR, (_SCALAR, "numpy.core.multiarray.scalar"), np.dtype),
    *(type(np.dtype(kind)) for kind in ("f4", "f8", "i4", "i8", "?")),
]
_DAMAGE = (OSError, RuntimeError, EOFError, AttributeError, LookupError, ValueError)


def _from_timm(name: str, size: int, download: bool) -> nn.Module:
    import timm  # slow to import, and a finished run needs no network

    require_one_of(name.partition(".")[0], timm.list_models(), "network", "timm")
    settings = timm.get_pretrained_cfg(name)
    resizing: Any = {"img_size": size} if settings and settings.fixed_input_size else {}
    return timm.create_model(name, pretrained=download, num_classes=1, **resizing)


def _from_torchvision(name: str, size: int, download: bool) -> nn.Module:
    from torchvision import models  # as above

    architecture, _, weights = name.partition(".")
    require_one_of(architecture, models.list_models(models), "network", "torchvision")
    return models.get_model(architecture, weights=(weights or "DEFAULT") if download else None)
