"""From a genome to a trained XGBoost model and its votes, each trained once."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xgboost

from precompute.executors import Executor
from srm_core.arrays import Array, Indices, Mask, Matrix, Vector
from srm_core.records.settings import RunSettings


@dataclass(frozen=True, eq=False)
class Arena:
    """All that a model may learn from or be selected on. It holds no held-out label."""

    inputs: Matrix  # the training rows, sorted by cluster
    labels: Indices
    clusters: Indices
    outside: Matrix  # every other row, to be predicted only
    class_count: int
    settings: RunSettings

    @cached_property
    def sizes(self) -> Indices:
        return np.bincount(self.clusters)

    def per_cluster(self, is_right: Mask) -> Vector:
        """Return the accuracy in each cluster, along the last axis."""
        starts = np.cumsum(self.sizes) - self.sizes
        return np.add.reduceat(is_right, starts, axis=-1, dtype=np.int32) / self.sizes


@dataclass(frozen=True)
class Model:
    """Votes are (classes − 1, rows): each class's probability minus the first class's.

    They add up across models, and a zero is an abstention, which is all that voting needs.
    """

    out_of_bag: Matrix  # on the training rows; zero in the model's own clusters
    outside: Matrix
    accuracy: Vector  # per cluster; meaningful only out of bag


def winners(votes: Array) -> Indices:
    """Return each row's class from (…, classes − 1, rows). A tie goes to the earlier class."""
    if votes.shape[-2] == 1:
        return (votes[..., 0, :] > 0).view(np.int8)
    return np.where(votes.max(axis=-2) > 0, votes.argmax(axis=-2) + 1, 0)


def train_booster(arena: Arena, inputs: Matrix, labels: Indices) -> xgboost.Booster:
    # `XGBClassifier` refuses a cluster with one class; a fixed start keeps its logits finite.
    objective: dict[str, Any] = (
        {"objective": "binary:logistic", "base_score": 0.5}
        if arena.class_count == 2
        else {"objective": "multi:softprob", "num_class": arena.class_count, "base_score": 0.5}
    )
    settings = arena.settings
    parameters = {"max_depth": settings.depth, "eta": settings.rate, "nthread": 1, **objective}
    data = xgboost.DMatrix(inputs, label=labels, nthread=1)
    return xgboost.train(parameters, data, settings.trees)


def train_model(arena: Arena, genome: Mask) -> Model:
    is_in_bag, columns = genome[arena.clusters], genome[len(arena.sizes) :]
    inputs = arena.inputs.compress(columns, axis=1)
    booster = train_booster(arena, inputs[is_in_bag], arena.labels[is_in_bag])
    unseen = np.concatenate([inputs[~is_in_bag], arena.outside.compress(columns, axis=1)])
    return model_of(arena, is_in_bag, booster.inplace_predict(unseen))


def model_of(arena: Arena, is_in_bag: Mask, probabilities: Array) -> Model:
    """`probabilities` covers the out-of-bag rows and then the outside ones."""
    if probabilities.ndim == 1:
        probabilities = np.stack([1 - probabilities, probabilities]).T
    if arena.settings.vote == "hard":
        probabilities = np.eye(arena.class_count, dtype=np.float32)[probabilities.argmax(axis=1)]
    votes = probabilities.T[1:] - probabilities.T[0]
    count = votes.shape[1] - len(arena.outside)
    out_of_bag = np.zeros((len(votes), len(is_in_bag)), dtype=np.float32)
    out_of_bag[:, ~is_in_bag] = votes[:, :count]
    accuracy = arena.per_cluster(winners(out_of_bag) == arena.labels)
    return Model(out_of_bag, votes[:, count:].copy(), accuracy)


def train_full_width(arena: Arena, genome: Mask) -> xgboost.Booster:
    """Train the same trees as `train_model`, as a booster that takes every column."""
    is_in_bag = genome[arena.clusters]
    inputs = np.where(genome[len(arena.sizes) :], arena.inputs[is_in_bag], np.nan)
    return train_booster(arena, inputs, arena.labels[is_in_bag])


class Bank:
    """Trained models by genome."""

    def __init__(self, arena: Arena, executor: Executor) -> None:
        self.arena, self.executor = arena, executor
        self._models: dict[bytes, Model] = {}

    def __getitem__(self, genome: Mask) -> Model:
        return self._models[genome.tobytes()]

    def train(self, genomes: Iterable[Mask]) -> None:
        """Train those that are new, the slowest first, so that workers finish together."""
        new = {each.tobytes(): each for each in genomes if each.tobytes() not in self._models}
        count = len(self.arena.sizes)
        queue = sorted(
            new.values(), key=lambda each: -(self.arena.sizes @ each[:count]) * each[count:].sum()
        )
        for genome, model in zip(queue, self._train(queue), strict=True):
            self._models[genome.tobytes()] = model

    def keep_only(self, genomes: Iterable[Mask]) -> None:
        """Forget the extinct, so that memory does not grow with the generations."""
        self._models = {each.tobytes(): self[each] for each in genomes}

    def _train(self, genomes: list[Mask]) -> Iterable[Model]:
        return self.executor.map(train_model, self.arena, genomes)
