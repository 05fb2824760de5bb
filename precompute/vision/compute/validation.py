"""DiWA's choice of a model's weights: those of the step that scored best on validation images."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import torch
from torch import Tensor, nn

from precompute.vision.compute import runtime
from precompute.vision.compute.batches import TrainingData
from precompute.vision.data.decoding import Resizer, read_image
from precompute.vision.models.members import Member
from precompute.vision.models.trunks import LOGITS

STEPS_BETWEEN_SCORES = 100


class BestStep:
    def __init__(self, data: TrainingData, member: Member, device: torch.device) -> None:
        rows = member.validation
        assert rows is not None
        collection, self._half = data.collection, data.workers.half
        images = tuple((collection.root / collection.paths[at], data.digests[at]) for at in rows)
        self._pixels = _decoded(images, member.resizer, data.workers.loaders).to(device)
        self._labels = torch.from_numpy(collection.labels.codes[rows])
        self._places = torch.from_numpy(collection.environments.take(rows).codes)
        self._batch = runtime.ShrinkingBatch(runtime.batch_rows(device, self._pixels[0].numel()))
        self.accuracy, self.weights = -1.0, dict[str, Tensor]()

    @torch.no_grad()
    def consider(self, model: nn.Module) -> None:
        def predict(rows: int) -> Tensor:
            pieces = map(runtime.as_input, self._pixels.split(rows))
            return torch.cat([model(each)[LOGITS].argmax(dim=1) for each in pieces]).cpu()

        with runtime.mixed_precision(self._pixels.device, self._half):
            is_right = self._batch.run(predict) == self._labels
        by_environment = self._places.bincount(is_right.float()) / self._places.bincount()
        if (accuracy := by_environment.mean().item()) > self.accuracy:
            self.accuracy = accuracy
            self.weights = {name: each.clone() for name, each in model.state_dict().items()}

    def state_dict(self) -> dict[str, Any]:
        return {"accuracy": self.accuracy, "weights": self.weights}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.accuracy, self.weights = state["accuracy"], state["weights"]


@lru_cache(1)  # the members of a pool share them
def _decoded(images: tuple[tuple[Path, str], ...], resize: Resizer, loaders: int) -> Tensor:
    read = joblib.delayed(lambda image: np.asarray(resize(read_image(*image))))
    pixels = joblib.Parallel(loaders or 1, backend="threading")(map(read, images))
    return torch.from_numpy(np.stack(pixels)).permute(0, 3, 1, 2)
