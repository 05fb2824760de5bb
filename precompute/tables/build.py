"""Train a pool for a design and cache it as a study."""

from typing import Any

import numpy as np

from precompute.executors import Executor, InProcess
from precompute.progress import tracked
from precompute.tables.boosting import Booster, pool_logits
from precompute.tables.design import Design
from precompute.tables.encoding import Encoding
from precompute.tables.pools import DESCRIPTIONS, Member, plan_pool, train_member
from srm_core.arrays import Indices
from srm_core.readers.features import fit_scaling, scaled
from srm_core.readers.studies import COLUMNS, columns_part
from srm_core.study import Part, Pool, Study
from srm_core.study.builder import SplitOutputs, build_study, make_provenance
from srm_core.study.building import Categories


def train_study(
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
    trained = (executor or InProcess()).map(train_member, shared, members)
    boosters = list(tracked(trained, f"Training {len(members)} models", [1] * len(members)))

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


def study_of_pool(
    design: Design,
    pool: Pool,
    boosters: list[Booster],
    encoding: Encoding,
    *,
    seed: int,
    command: str,
    credit: str = "",
    precision: type[np.floating] = np.float32,
    **about: Any,
) -> Study:
    """`about` has the study's title, description and tags, and perhaps `keep_inputs`."""
    inputs, known = encoding.codes(design.inputs), np.union1d(design.train, design.fit)

    def outputs(rows: Indices) -> SplitOutputs:
        return SplitOutputs(rows, pool_logits(boosters, inputs[rows]).astype(precision))

    models = {f"{number}.ubj": bytes(each.save_raw("ubj")) for number, each in enumerate(boosters)}
    parts = {"models": Part({"library": "xgboost", "columns": encoding.categories}, models)}
    scalings = {
        name: fit_scaling(design.inputs, known, [name, design.holdout_column])
        for name in design.groupings
    }
    if design.roles:
        parts[COLUMNS] = columns_part(design.roles, next(iter(scalings.values())))
    provenance = make_provenance(command, seed, credit, ["xgboost", "xgboost-cpu", "pandas"])
    return build_study(
        pool=pool,
        labels=design.labels.codes,
        fit=outputs(design.fit),
        splits={name: outputs(rows) for name, rows in design.evaluation.items() if len(rows)},
        groups=design.groups,
        groupings={
            name: (each, scaled(design.inputs, scalings[name]))
            for name, each in design.groupings.items()
        },
        held_out=design.held_out,
        provenance={**provenance, "notes": list(design.notes)} if design.notes else provenance,
        moment_rows=known,
        unranked_groups=design.unranked_groups,
        precision=np.float32 if pool.classes else np.float64,
        parts=parts,
        **{"ordered": design.is_ordered, **about},
    )


def _details(member: Member, grouping: str) -> dict[str, Any]:
    details: dict[str, Any] = {"hyperparameters": {"trees": member.trees, **member.parameters}}
    if member.trained_on is not None:
        details["trained_on"] = {grouping: list(member.trained_on)}
    return details
