"""Lay a table out for a run: the arena that models compete in, and the referee outside it."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np

from precompute.evolution.models import Arena
from precompute.evolution.run import Referee
from precompute.tables.design import Design
from precompute.tables.encoding import Encoding
from srm_core.arrays import Indices
from srm_core.errors import InputError
from srm_core.records.history import Cast
from srm_core.records.settings import RunSettings
from srm_core.study.building import Categories

SPLITS = ("val-id", "val-ood", "test-id", "test-ood")


def held_out_splits(design: Design) -> dict[str, Indices]:
    """Return the rows outside training under the paper's names: val-id is the fitting rows."""
    rows = {"val-id": design.fit, **design.evaluation}
    return {name: rows[name] for name in SPLITS if len(rows.get(name, ()))}


@dataclass(frozen=True)
class Stage:
    arena: Arena
    referee: Referee
    cast: Cast
    encoding: Encoding

    @classmethod
    def of(cls, design: Design, clusters: Categories, settings: RunSettings) -> "Stage":
        if len(np.unique(design.labels.codes[design.train])) < 2:
            raise InputError("The training rows hold a single class. Add rows of another class.")
        replace(settings, clusters=len(clusters.names))  # checks the count that was found
        encoding = Encoding.fit(design.inputs.iloc[design.train])
        inputs = np.ascontiguousarray(encoding.codes(design.inputs), dtype=np.float32)
        train = design.train[np.argsort(clusters.codes[design.train], kind="stable")]
        splits = held_out_splits(design)
        outside = np.concatenate(list(splits.values()))
        arena = Arena(
            inputs=inputs[train],
            labels=design.labels.codes[train].astype(np.int16),
            clusters=clusters.codes[train],
            outside=inputs[outside],
            class_count=len(design.labels.names),
            settings=settings,
        )
        ends = np.cumsum([len(rows) for rows in splits.values()]).tolist()
        spans = dict(zip(splits, map(slice, [0, *ends], ends), strict=False))
        referee = Referee(design.labels.codes[outside], spans)
        digest = hashlib.sha256()
        for each in (arena.inputs, arena.labels, arena.clusters, arena.outside, referee.labels):
            digest.update(each.data)
        cast = Cast(
            clusters=list(clusters.names),
            cluster_sizes=arena.sizes.tolist(),
            features=list(encoding.categories),
            splits=list(splits),
            split_sizes=[len(rows) for rows in splits.values()],
            fingerprint=digest.hexdigest(),
        )
        return cls(arena, referee, cast, encoding)
