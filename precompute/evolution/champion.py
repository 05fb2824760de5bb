"""Run evolution to its end, and make the fittest ensemble a study's pool."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from precompute.evolution import source as sources
from precompute.evolution.models import Bank, train_full_width
from precompute.evolution.run import resumable
from precompute.evolution.source import GROUPING, Source
from precompute.evolution.stage import Stage
from precompute.executors import Executor
from precompute.progress import console, tracked
from precompute.tables.build import study_of_pool
from srm_core.records import history as histories
from srm_core.records.history import History
from srm_core.records.settings import RunSettings
from srm_core.study import Pool, Study


def evolve(source: Source, settings: RunSettings, executor: Executor, checkpoint: Path) -> History:
    stage = Stage.of(source.design, source.clusters(settings), settings)
    if (found := len(stage.cast.clusters)) < settings.clusters:
        console.print(f"The clusterer found {found} clusters, not {settings.clusters}.")
    run = resumable(Bank(stage.arena, executor), stage.referee, stage.cast, checkpoint)
    history = next(run)
    if history.last:
        console.print(f"Resuming after generation {history.last}.")
    for _ in tracked(range(history.last, settings.generations), f"Evolving: {settings.title}"):
        history = next(run)
    return history


def champion_of(source: Source, history: History, executor: Executor, command: str = "") -> Study:
    """Train the last generation's fittest ensemble again, as models that take every column."""
    clusters, cast, settings = source.clusters(history.settings), history.cast, history.settings
    stage = Stage.of(source.design, clusters, settings)
    genomes, weights = (
        history.of_champion(each)[-1] for each in (history.genomes, history.weights)
    )
    boosters = list(executor.map(train_full_width, stage.arena, genomes))
    trees = {"trees": settings.trees, "max_depth": settings.depth, "learning_rate": settings.rate}
    count = len(cast.clusters)
    pool = Pool(
        models=tuple(f"Evolved {number + 1}" for number in range(len(genomes))),
        classes=source.design.labels.names,
        details=tuple(
            {
                "hyperparameters": trees,
                "trained_on": {GROUPING: np.compress(genome[:count], cast.clusters).tolist()},
                "features": np.compress(genome[count:], cast.features).tolist(),
                "weight": float(weight),
            }
            for genome, weight in zip(genomes, weights, strict=True)
        ),
        kind=f"evolved-{settings.preset}-{settings.algorithm}",
        description="evolved XGBoost models, each with its own clusters and features: the "
        f"champion of {settings.title}.",
    )
    study = study_of_pool(
        source.grouped_by(clusters),
        pool,
        boosters,
        stage.encoding,
        seed=settings.seed,
        title="",
        description=source.description,
        tags={**source.tags, "trial": str(settings.seed + 1)},
        command=command,
        credit=source.credit,
    )
    parts = {sources.PART: source.part(), histories.PART: histories.runs_part([history])}
    return replace(study, parts={**study.parts, **parts})
