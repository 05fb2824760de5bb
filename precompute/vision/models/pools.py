"""Plan a pool from a recipe: DiWA's members, tops on a frozen trunk, or checkpoints."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import product
from pathlib import Path

import numpy as np

from precompute.vision.compute.cache import key_of
from precompute.vision.compute.workers import WorkerSettings
from precompute.vision.data.collection import Collection
from precompute.vision.data.designs import Design
from precompute.vision.models.backbones import Backbone
from precompute.vision.models.members import Checkpoint, Hyperparameters, Member
from precompute.vision.models.recipe import RATES, STEPS, Layers, Recipe
from precompute.vision.models.trunks import Trunk
from srm_core.arrays import Array, Indices
from srm_core.errors import InputError

# DiWA's ranges. Its learning rates are 1e-5, 3e-5 and 5e-5.
SEARCH = list(product((1 / 3, 1.0, 5 / 3), (1e-4, 1e-6), (0.0, 0.1, 0.5)))
TOP_ROW_SHARE = 0.5
CHECKPOINT_SUFFIXES = (".safetensors", ".pt", ".pth", ".bin", ".ckpt", ".pkl")


def plan_members(
    recipe: Recipe,
    trunks: Sequence[Trunk],
    collection: Collection,
    digests: Array,
    design: Design,
    workers: WorkerSettings,
) -> list[Member]:
    layers = recipe.layers
    assert layers and recipe.steps and recipe.rate, "the recipe must have its defaults"
    if not len(design.train):
        raise InputError("No image is marked train. Mark some, or bring models with --checkpoint.")
    environments = collection.environments.take(design.train)
    rows = tuple(
        design.train[environments.codes == code] for code in range(len(environments.names))
    )
    classes = len(collection.labels.names)
    data_key = key_of([(digests[each].tolist(), collection.labels.codes[each]) for each in rows])

    def member(
        name: str, trunk: Trunk, chosen: Hyperparameters, is_probe: bool, start: Member | None
    ) -> Member:
        own_rows, shares = rows, None
        details = {"backbone": trunk.name, "hyperparameters": asdict(chosen)}
        if layers is not Layers.ALL and not is_probe:
            own_rows, shares = _own_data(rows, chosen.seed)
            details["batch_shares"] = dict(
                zip(environments.names, np.round(shares, 3), strict=True)
            )
        key = key_of(
            [data_key, classes, trunk.key, layers, workers.device],
            [asdict(chosen), is_probe, start and start.key],
        )
        file = workers.cache / "models" / f"{key}.safetensors"
        return Member(
            name,
            key,
            file,
            trunk,
            layers,
            classes,
            chosen,
            own_rows,
            shares,
            is_probe,
            start,
            details,
        )

    random = np.random.default_rng(design.seed)
    probing = Hyperparameters(
        min(recipe.steps, STEPS[Layers.HEAD]), RATES[Layers.HEAD], 0.0, 0.0, _seed(random)
    )
    order, members = random.permutation(len(SEARCH)), []
    for number in range(recipe.models):
        trunk = trunks[number % len(trunks)]
        factor, decay, dropout = SEARCH[order[number % len(SEARCH)]]
        rate = float(f"{factor * recipe.rate:.3g}")
        chosen = Hyperparameters(recipe.steps, rate, decay, dropout, _seed(random))
        # Heads that all started from one probe would be copies of it.
        start = None if layers is Layers.HEAD else member("the probe", trunk, probing, True, None)
        members.append(member(f"model {number + 1}", trunk, chosen, False, start))
    return members


def _seed(random: np.random.Generator) -> int:
    return int(random.integers(2**31))


def _own_data(
    rows: tuple[Indices, ...], seed: int
) -> tuple[tuple[Indices, ...], tuple[float, ...]]:
    """Tops on one trunk differ little, so each gets its own images and mix of environments."""
    random = np.random.default_rng(seed)
    halves = (random.permutation(each)[: int(np.ceil(TOP_ROW_SHARE * len(each)))] for each in rows)
    return tuple(halves), tuple(random.dirichlet(np.ones(len(rows))).tolist())


def plan_checkpoints(recipe: Recipe, classes: int) -> list[Checkpoint]:
    """Each is FILE, FOLDER or NAME=FILE. Without a name, the architecture is the one backbone."""
    found: dict[Path, Backbone] = {}
    for text in recipe.checkpoints:
        is_named = text.startswith(("timm/", "torchvision/")) and "=" in text
        if not is_named and (len(recipe.backbones) != 1 or "=" in recipe.backbones[0]):
            raise InputError(
                f"Name the architecture of {text}: add one --backbone, such as "
                f"torchvision/resnet50, or write --checkpoint torchvision/resnet50={text}."
            )
        name, _, place = (text if is_named else f"{recipe.backbones[0]}={text}").partition("=")
        files = [path := Path(place).expanduser()]
        if path.is_dir():
            files = sorted(
                each
                for each in path.iterdir()
                if each.suffix.lower() in CHECKPOINT_SUFFIXES and not each.name.startswith(".")
            )
        if not files or not place:
            raise InputError(
                f"{place!r} holds no checkpoints. Their names end in one of: "
                f"{', '.join(CHECKPOINT_SUFFIXES)}."
            )
        found |= {file.absolute(): Backbone.parse(f"{name}={file}") for file in files}
    return [
        Checkpoint(name, backbone, recipe.size, classes)
        for name, backbone in zip(_short_names(list(found)), found.values(), strict=True)
    ]


def _short_names(files: list[Path]) -> list[str]:
    """Use file names, with as many folders as it takes to tell run-1/last.pt from run-2's."""
    names, depth = [file.stem for file in files], 0
    while len(set(names)) < len(names):
        depth += 1
        names = ["/".join(file.parts[-depth:]) for file in files]
    return names


def describe(recipe: Recipe) -> tuple[str, str]:
    """Return the pool's kind, and its recipe in words."""
    if recipe.checkpoints:
        return "checkpoints", "PyTorch checkpoints that were trained elsewhere."
    networks = ", ".join(each.partition("=")[0] for each in recipe.backbones[: recipe.models])
    if recipe.layers is Layers.ALL:
        return "fine-tuned", (
            f"{networks} models, each with every layer fine-tuned for {recipe.steps:,} steps from "
            "a shared linear probe, on augmented images."
        )
    trained = "a linear head"
    if recipe.layers is Layers.BLOCK:
        trained = f"its last block (on input averaged to {recipe.grid}×{recipe.grid}) and head"
    return f"{recipe.layers}s", (
        f"{networks} models with a frozen trunk. Each trained {trained} for {recipe.steps:,} "
        "steps, on half the training images, without augmentation."
    )
