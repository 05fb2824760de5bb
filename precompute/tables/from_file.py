"""Design an experiment from a user's table and column names."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from precompute.progress import console
from precompute.tables.design import Design, split_environments
from srm_core.errors import InputError, listing
from srm_core.study.building import Categories
from srm_core.study.from_arrays import held_out_rows
from srm_core.tables import read_table
from srm_core.tables.values import category_names, typed_columns

MOST_ENVIRONMENTS = 100
MOST_CLASSES = 1000
BLANK = "(blank)"


def design_from_file(
    path: Path,
    *,
    target: str,
    environment: str,
    holdout: Sequence[str],
    group: str | None,
    decimal: str | None,
    seed: int,
) -> Design:
    table = read_table(path, target)
    target, environment = table.column(target), table.column(environment)
    group = environment if group is None else table.column(group)
    if target == environment:
        raise InputError(f"{target!r} cannot be both --target and --environment. Name two columns.")
    typed, notes = typed_columns(table, decimal)
    for note in [*table.notes, *notes]:
        console.print(note)
    names = {
        column: category_names(table.cells[column], typed[column])
        for column in typed
        if column in (target, environment, group) or typed[column].dtype == object
    }

    has_target = (names[target] != "").to_numpy()
    if not has_target.all():
        console.print(f"Left out {np.sum(~has_target):,} rows without a value in {target!r}.")
    usable = np.flatnonzero(has_target)
    labels = _categories(names[target], usable)
    _check_target(labels, typed[target], table.name)
    places = _categories(names[environment].replace("", BLANK), usable)
    if len(places.names) > MOST_ENVIRONMENTS:
        raise InputError(
            f"Column {environment!r} has {len(places.names):,} values, and a study takes up to "
            f"{MOST_ENVIRONMENTS} environments. Choose a coarser column, such as a year or region."
        )

    texts = {column: names[column] for column in typed if typed[column].dtype == object}
    inputs = typed.assign(**texts).drop(columns=[target, environment])
    if not len(inputs.columns):
        raise InputError(f"{table.name} has no column to predict {target!r} from. Add some.")
    is_held_out = held_out_rows(places.take(usable), holdout, f"column {environment!r}")
    train, fit, test = split_environments(places, usable[~is_held_out], seed)
    if len(np.unique(labels.codes[train])) < 2:
        raise InputError(
            f"The {len(train)} training rows hold fewer than two values of {target!r}. "
            "Add rows, or hold out less."
        )
    return Design(
        inputs=inputs,
        labels=labels,
        train=train,
        fit=fit,
        evaluation={"test-ood": usable[is_held_out], "test-id": test},
        groupings={environment: places},
        groups=_categories(names[group].replace("", BLANK), usable),
        held_out=places,
        holdout_column=environment,
    )


def _categories(names: pd.Series, usable: np.ndarray) -> Categories:
    """Code the usable rows. The others keep their place, so that row ids match the file."""
    found = Categories.of(names.to_numpy(object)[usable])
    codes = np.zeros(len(names), dtype=np.intp)
    codes[usable] = found.codes
    return Categories(found.names, codes)


def _check_target(labels: Categories, column: pd.Series, file: str) -> None:
    count = len(labels.names)
    if count < 2:
        found = f"only the value {labels.names[0]!r}" if count else "no values"
        raise InputError(f"Column {column.name!r} of {file} has {found}. A target needs two.")
    is_fractional = column.dtype.kind == "f" and (column.dropna() % 1 != 0).any()
    if count > min(MOST_CLASSES, max(2, len(column) / 5)) or (is_fractional and count > 20):
        raise InputError(
            f"Column {column.name!r} of {file} has {count:,} different values "
            f"({listing(labels.names, 3)}), so it does not look like classes. "
            "Choose another --target, or cut this one into a few bands."
        )
