"""Train a pool for a design and cache it as a study."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xgboost

from precompute.executors import Executor, InProcess
from precompute.progress import tracked
from precompute.tables.design import Design
from precompute.tables.encoding import Encoding
from precompute.tables.pools import DESCRIPTIONS, Member, plan_pool, pool_logits
from srm_core.arrays import Indices, Matrix
from srm_core.readers.features import graph_features
from srm_core.study import Grouping, Part, Pool, Split, Study
from srm_core.study.builder import make_provenance
from srm_core.study.building import Categories, make_grouping, make_split


def build_study(
    design: Design,
    *,
    pool: str,
    seed: int,
    executor: Executor | None = None,
    **labelling: Any,
) -> Study:
    """Train a pool of the named kind. `labelling` goes to `study_of_pool`."""
    encoding = Encoding.fit(design.inputs.iloc[design.train])
    inputs = encoding.codes(design.inputs)
    grouping_name, environments = next(iter(design.groupings.items()))
    members = plan_pool(pool, environments.take(design.train).names, seed)
    rows = design.train
    shared = (inputs[rows], _on(design.labels, rows), _on(environments, rows))
    trained = (executor or InProcess()).map(_train, shared, members)
    boosters = [next(trained) for _ in tracked(members, f"Training {len(members)} models")]

    described = Pool(
        models=tuple(member.name for member in members),
        classes=design.labels.names,
        details=tuple(_details(member, grouping_name) for member in members),
        kind=pool,
        description=DESCRIPTIONS[pool],
    )
    return study_of_pool(design, described, boosters, encoding, seed=seed, **labelling)


def _on(values: Categories, rows: Indices) -> Categories:
    return Categories(values.names, values.codes[rows])


def _train(shared: tuple[Matrix, Categories, Categories], member: Member) -> xgboost.Booster:
    inputs, labels, environments = shared
    return member.train(inputs, labels, environments, np.arange(len(inputs)))


def study_of_pool(
    design: Design,
    pool: Pool,
    boosters: list[xgboost.Booster],
    encoding: Encoding,
    *,
    seed: int,
    title: str,
    description: str,
    tags: Mapping[str, Any],
    command: str,
    credit: str = "",
    precision: type[np.floating] = np.float32,
) -> Study:
    inputs = encoding.codes(design.inputs)

    def split_of(rows: Indices) -> Split:
        logits = pool_logits(boosters, inputs[rows]).astype(precision)
        split = make_split(logits, design.labels.codes, design.groups, rows)
        return replace(split, unranked_groups=design.unranked_groups)

    fit = split_of(design.fit)
    models = {f"{number}.ubj": bytes(each.save_raw("ubj")) for number, each in enumerate(boosters)}
    provenance = make_provenance(command, seed, credit, ["xgboost", "xgboost-cpu", "pandas"])
    return Study(
        title=title,
        description=description,
        pool=pool,
        fit=fit,
        true_class_probabilities=fit.true_class_probabilities().astype(np.float32),
        splits={name: split_of(rows) for name, rows in design.evaluation.items() if len(rows)},
        groupings={name: _grouping(design, name) for name in design.groupings},
        graph_source="features",
        provenance={**provenance, "notes": list(design.notes)} if design.notes else provenance,
        tags=tags,
        parts={"models": Part({"library": "xgboost", "columns": encoding.categories}, models)},
    )


def _details(member: Member, grouping: str) -> dict[str, Any]:
    details: dict[str, Any] = {"hyperparameters": {"trees": member.trees, **member.parameters}}
    if member.trained_on is not None:
        details["trained_on"] = {grouping: list(member.trained_on)}
    return details


def _grouping(design: Design, name: str) -> Grouping:
    known = np.union1d(design.train, design.fit)
    features = graph_features(design.inputs, known, without=[name, design.holdout_column])
    outside = design.evaluation.get("test-ood", known[:0])
    ghosts = design.held_out.take(outside).names
    held_out = dict(zip(ghosts, design.held_out.samples(features, outside, ghosts), strict=True))
    return make_grouping(design.groupings[name], features, design.fit, known, held_out)
