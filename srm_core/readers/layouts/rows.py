"""What a layout of rows returns, and how it matches the rows of different models."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from srm_core.errors import InputError, listing
from srm_core.readers.options import Option
from srm_core.readers.roles import Roles
from srm_core.readers.table import TEXT, Table, quoted
from srm_core.readers.values import whole_numbers_plain


@dataclass(frozen=True)
class Arranged:
    cases: Table  # one row per case
    # By model: its own columns, row for row. Without any, the models are columns of `cases`.
    blocks: Mapping[str, Table] = field(default_factory=dict)
    how: str = ""  # such as "long by 'model'"
    keys: Sequence[str] = ()  # the columns that matched the rows
    model_columns: Sequence[str] = ()


RowLayout = Callable[[Sequence[Table], Roles], Arranged | None]


def key_text(table: Table, headers: Sequence[str]) -> pd.Series:
    """Return each row's key. Without `headers` that is its position."""
    if not headers:
        return pd.Series(np.arange(1, len(table.cells) + 1), table.cells.index).astype(TEXT)
    first, *rest = (whole_numbers_plain(table.text(table.column(name))) for name in headers)
    return first.str.cat(rest, sep=" ") if rest else first


def aligned(
    tables: Mapping[str, Table], keys: Mapping[str, pd.Series], what: str, where: str
) -> dict[str, Table]:
    """Put every table's rows in the order of the first, or report all keys that do not match."""
    everything, problems = pd.Index(pd.concat(keys.values()).unique()), []
    for name, own in keys.items():
        found = {
            "lacks": everything[~everything.isin(own)],
            "repeats": own[own.duplicated()].unique(),
        }
        problems += [
            f"{name!r} {fault} {len(wrong):,} ({quoted(wrong, 3)})"
            for fault, wrong in found.items()
            if len(wrong)
        ]
    if problems:
        raise InputError(
            f"The rows of {where} do not match by {what}: {'; '.join(problems[:20])}. Every model "
            f"needs each case once. If other columns identify a case, name them in {Option.ID}."
        )
    return {
        name: replace(table, cells=table.cells.iloc[pd.Index(keys[name]).get_indexer(everything)])
        for name, table in tables.items()
    }


def differences(first: Table, second: Table, name: str) -> pd.Series:
    """Mark the rows of `second` where a column that both have differs. Blanks do not count."""
    own, other = (key_text(each, [name]).str.casefold() for each in (second, first))
    is_different = (own.array != other.array) & (own.array != "") & (other.array != "")
    return pd.Series(np.asarray(is_different, bool), own.index, name=own.name)


def require_agreement(cases: Table, tables: Sequence[Table], roles: Roles) -> None:
    problems = [
        table.place(is_different)
        for table in tables
        for name in cases.present(roles.describing)
        if table.find(name) and (is_different := differences(cases, table, name)).any()
    ]
    if problems:
        raise InputError(
            f"A case must be described alike for every model, but it differs from its first row in "
            f"{listing(problems, 3)}. Correct that, or name what identifies a case in {Option.ID}."
        )


def own_columns(tables: Mapping[str, Table], taken: Sequence[str]) -> dict[str, Table]:
    """Keep the columns that can be a model's own: not `taken`, and not the same for all."""
    first, *others = tables.values()
    free = [name for name in first.cells if name not in first.present(taken)]
    shared = [
        name
        for name in free
        if others
        and all(each.find(name) and not differences(first, each, name).any() for each in others)
    ]
    # A model's score or running time is one value in all of its rows.
    shared += [
        name
        for name in free
        if len(first.cells) > 1
        and all(name in each.cells and each.cells[name].nunique() == 1 for each in tables.values())
    ]
    dropped = [*taken, *(shared if set(shared) != set(free) else [])]
    return {model: table.without(dropped) for model, table in tables.items()}
