"""Design an experiment from a user's table and column names."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from precompute.progress import console
from precompute.tables.clusters import cluster_grouping
from precompute.tables.design import Design, split_environments
from precompute.tables.warnings import lone_labels, misleading_columns, thin_environments
from srm_core.errors import InputError
from srm_core.readers import read_table
from srm_core.readers.guessing import is_identifier
from srm_core.readers.roles import Roles, assign_roles
from srm_core.study.building import Categories


def design_from_file(
    path: Path,
    *,
    target: str,
    environment: str | Sequence[str] | None,
    holdout: Sequence[str],
    group: str | None,
    decimal: str | None,
    seed: int,
    holdout_column: str | None = None,
    clusters: int | None = None,
    ignore: Sequence[str] = (),
) -> Design:
    """Split a table's rows. Without an `environment` column, they are clustered."""
    environments = [environment] if isinstance(environment, str) else environment or []
    asked = Roles(target, environments, holdout, holdout_column, group, clusters, ignore)
    data = assign_roles(read_table(path, target), asked, decimal)
    roles, labels, groupings = data.roles, data.labels(), data.groupings()

    # An unseen place has a value there that no model could have learnt anything about.
    hidden = [roles.target, *roles.environments[:1], roles.holdout_column]
    inputs = data.frame([column for column in data.typed if column not in hidden])
    if not len(inputs.columns):
        raise InputError(f"{path.name} has no column to predict {target!r} from. Add some.")
    is_held_out, held_out = data.held_out()
    strata = next(iter(groupings.values()), Categories(("",), np.zeros_like(labels.codes)))
    train, fit, test = split_environments(strata, data.usable[~is_held_out], seed)
    if len(np.unique(labels.codes[train])) < 2:
        raise InputError(
            f"The {len(train)} training rows of {path.name} hold fewer than two values of "
            f"{roles.target!r}. Add rows, or hold out less."
        )
    described = [name for name, column in inputs.items() if not is_identifier(column)]
    groupings |= cluster_grouping(data, inputs[described or list(inputs)], train, seed)
    warnings = misleading_columns(inputs, labels.codes, train, data.usable[is_held_out])
    warnings += lone_labels(data, labels) + thin_environments(groupings, fit)
    for note in (*data.notes, *warnings):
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
        holdout_column=roles.holdout_column or "",
        notes=(*data.notes, *warnings),
    )
