"""Design an experiment from a user's table and column names."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from precompute.progress import console
from precompute.tables.clusters import cluster_grouping
from precompute.tables.design import Design, split_environments
from precompute.tables.warnings import lone_labels, misleading_columns
from srm_core.errors import InputError
from srm_core.readers import read_table
from srm_core.readers.guessing import is_identifier
from srm_core.readers.labelled import assign_roles
from srm_core.readers.roles import Roles
from srm_core.readers.table import quoted
from srm_core.readers.warnings import thin_environments
from srm_core.study.building import Categories


def design_from_file(
    path: Path,
    *,
    environment: str | Sequence[str] | None,
    seed: int,
    task: str | None = "classification",
    with_destination: bool = False,
    **roles: Any,
) -> Design:
    """Split a table's rows. Without an `environment` column, they are clustered.

    `roles` has the other fields of `Roles`. `with_destination` keeps held-out rows without labels.
    """
    environments = [environment] if isinstance(environment, str) else environment or []
    asked = Roles(environments=environments, task=task, **roles)
    data = assign_roles(read_table(path, expected=[asked.target]), asked, with_destination)
    spelt, labels, groupings = data.roles, data.labels, dict(data.groupings)

    # An unseen place has a value there that no model could have learnt anything about.
    hidden = [spelt.target, *spelt.environments[:1], spelt.holdout_column]
    inputs = data.frame([column for column in data.typed if column not in hidden])
    if not len(inputs.columns):
        raise InputError(f"{path.name} has no column to predict {spelt.target!r} from. Add some.")
    is_ordered, (is_held_out, held_out) = data.is_ordered, data.held_out()
    strata = next(iter(groupings.values()), Categories(("",), np.zeros(len(inputs), np.intp)))
    train, fit, test = split_environments(strata, data.usable[~is_held_out], seed)
    if len(np.unique(labels.codes[train])) < 2:
        raise InputError(
            f"The {len(train)} training rows of {path.name} hold fewer than two values of "
            f"{spelt.target!r}. Add rows, or hold out less."
        )
    described = [name for name, column in inputs.items() if not is_identifier(column)]
    groupings |= cluster_grouping(data, inputs[described or list(inputs)], train, seed)
    notes = [
        *data.notes,
        *([f"Left out {quoted(spelt.ignore)}, as asked."] if spelt.ignore else []),
        *misleading_columns(inputs, labels, train, data.usable[is_held_out]),
        *lone_labels(data, labels),
        *thin_environments(groupings, fit),
    ]
    for note in notes:
        console.print(note)
    return Design(
        inputs=inputs,
        labels=labels,
        train=train,
        fit=fit,
        evaluation={"test-ood": data.usable[is_held_out], "test-id": test},
        groupings=groupings,
        groups=data.groups(next(iter(groupings.values()))),
        held_out=held_out,
        holdout_column=spelt.holdout_column or "",
        notes=tuple(notes),
        is_ordered=is_ordered,
        roles=spelt,
    )
