"""Run the genetic algorithm, score each generation on held-out rows, and keep a checkpoint."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from precompute.evolution.fitness import ensemble_fitness, model_fitness, tally
from precompute.evolution.generation import Ensemble, Generation
from precompute.evolution.models import Bank, winners
from precompute.evolution.operators import Operators
from precompute.progress import console
from srm_core.arrays import Array, Indices, Matrix, Vector
from srm_core.errors import InputError
from srm_core.records.history import Cast, History


@dataclass(frozen=True)
class Referee:
    """Holds the held-out labels. Its scores are recorded, and nothing reads them back."""

    labels: Indices  # of the arena's outside rows
    splits: Mapping[str, slice]

    def accuracies(self, votes: Matrix) -> Vector:
        is_right = winners(votes) == self.labels
        return np.array([is_right[rows].mean() for rows in self.splits.values()])


def generations(
    bank: Bank, referee: Referee, cast: Cast, past: History | None = None
) -> Iterator[History]:
    """Yield the history after each generation, continuing `past` if there is one."""
    settings = bank.arena.settings
    for number in range(0 if past is None else past.last + 1, settings.generations + 1):
        # A generator per generation: the history is then all the state that there is to resume.
        rng = np.random.default_rng([settings.seed, number])
        operators = Operators(settings, len(cast.clusters), len(cast.features), rng)
        if past is None:
            count = settings.ensembles
            population = [Ensemble.founder(operators.first_ensemble()) for _ in range(count)]
        else:
            members = enumerate(zip(past.genomes[-1], past.weights[-1], strict=True))
            population = [Ensemble.survivor(position, *each) for position, each in members]
        bank.train(genome for each in population for genome in each.genomes)
        if past is not None:
            population = Generation(bank, operators).breed(population)
        bank.keep_only(genome for each in population for genome in each.genomes)

        earlier = {} if past is None else past.arrays()
        arrays = {
            name: np.concatenate([earlier[name], now[None]]) if earlier else now[None]
            for name, now in _record(population, bank, referee).items()
        }
        past = History(settings, cast, **arrays)
        yield past


def _record(population: list[Ensemble], bank: Bank, referee: Referee) -> dict[str, Array]:
    fitness = np.array([ensemble_fitness(bank, each.genomes, each.weights) for each in population])
    votes = [
        tally((bank[genome].outside for genome in each.genomes), each.weights) * each.weights.max()
        for each in population
    ]
    # The floor leaves something to weight by if no ensemble got a single row right.
    combined = [tally(votes, each) for each in (np.ones(len(votes)), np.maximum(fitness, 1e-9))]
    return {
        "genomes": np.array([each.genomes for each in population]),
        "weights": np.array([each.weights for each in population]),
        "model_fitness": np.array(
            [model_fitness(bank, each.genomes) for each in population], dtype=np.float32
        ),
        "is_newborn": np.array([each.is_newborn for each in population]),
        "model_parents": np.array([each.model_parents for each in population], dtype=np.int16),
        "ensemble_parents": np.array([each.parents for each in population], dtype=np.int16),
        "fitness": fitness,
        "accuracy": np.array([referee.accuracies(each) for each in votes]),
        "combined_accuracy": np.array([referee.accuracies(each) for each in combined]),
    }


def resumable(bank: Bank, referee: Referee, cast: Cast, checkpoint: Path) -> Iterator[History]:
    """As `generations`, but start from the checkpoint and keep it up to date."""
    past = _read_checkpoint(checkpoint, bank, cast)
    if past is not None:
        yield past
    for history in generations(bank, referee, cast, past):
        write_checkpoint(checkpoint, history.to_bytes())
        yield history


def write_checkpoint(file: Path, content: bytes) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.with_suffix(".new").write_bytes(content)
        file.with_suffix(".new").replace(file)
    except OSError as error:
        raise InputError(
            f"Cannot write {file}: {error.strerror}. Check the free space and the permissions."
        ) from error


def _read_checkpoint(file: Path, bank: Bank, cast: Cast) -> History | None:
    if not file.exists():
        return None
    try:
        past = History.from_bytes(file.read_bytes())
    except (ValueError, LookupError, TypeError):
        console.print(f"{file} is damaged, so the run starts again.")
        return None
    settings = bank.arena.settings
    is_same = replace(past.settings, generations=settings.generations) == settings
    if not is_same or past.cast.fingerprint != cast.fingerprint:
        raise InputError(
            f"{file.parent} holds an unfinished run with other settings or data "
            f"({' '.join(past.settings.flags())}). Repeat that command to finish it, delete that "
            "folder, or choose another --out."
        )
    kept = {name: each[: settings.generations + 1] for name, each in past.arrays().items()}
    return History(settings, cast, **kept)
