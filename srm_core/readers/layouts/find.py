"""The tables of layouts, and the search for models with them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from srm_core import limits
from srm_core.arrays import Indices
from srm_core.errors import InputError, counted, require_one_of
from srm_core.readers.layouts.columns import ColumnLayout, Columns, Member, model_numbers
from srm_core.readers.layouts.confidence import with_confidence
from srm_core.readers.layouts.files import joined_files
from srm_core.readers.layouts.long import long_table
from srm_core.readers.layouts.one_column import one_column
from srm_core.readers.layouts.per_class import per_class
from srm_core.readers.layouts.rows import Arranged, RowLayout
from srm_core.readers.layouts.votes import hard_votes
from srm_core.readers.roles import Roles
from srm_core.readers.table import Table, folded, quoted
from srm_core.readers.values import typed_columns

ROW_LAYOUTS: tuple[RowLayout, ...] = (joined_files, long_table)
# Each sees only the columns that those before it left.
COLUMN_LAYOUTS: tuple[ColumnLayout, ...] = (per_class, with_confidence, one_column, hard_votes)


@dataclass(frozen=True)
class Found:
    members: list[tuple[Member, Columns]]  # with their final names, and where they were found
    how: list[str]
    left_out: list[str]
    notes: list[str]

    @property
    def names(self) -> list[str]:
        return [member.name for member, _ in self.members]

    def summary(self) -> str:
        rows = len(self.members[0][0].values)
        parts = [f"Read {counted(len(self.members), 'model')} × {counted(rows, 'row')}", *self.how]
        return ", ".join(parts) + f"; {quoted(self.left_out)} left out" * bool(self.left_out) + "."


def arrange(tables: Sequence[Table], roles: Roles) -> Arranged:
    """Bring the tables to one row per case."""
    found = (layout(tables, roles) for layout in ROW_LAYOUTS)
    return next(filter(None, found), None) or Arranged(tables[0])


def find_models(
    arranged: Arranged,
    roles: Roles,
    rows: Indices,
    classes: Sequence[str],
    labels: Indices | None,
    typed: pd.DataFrame | None = None,
) -> Found:
    """Find the models, on `rows`. `typed` has the cases' columns, if they are typed already."""
    cases, wanted = arranged.cases, set(map(folded, roles.models))
    taken = [*roles.describing, *roles.ignore, *arranged.keys]
    members, notes, unused = [], [], []
    for block, table in (arranged.blocks or {"": cases}).items():
        free = table.without(taken)
        free = replace(free, cells=free.cells.iloc[rows])
        if typed is None or arranged.blocks:
            own = typed_columns(free, roles.decimal)[0]
        else:
            own = typed.iloc[rows][list(free.cells)]
        numbers = model_numbers(free, own, wanted)
        columns = Columns(free, own, numbers, classes, labels, roles.scale, wanted)
        found = _named(_members(columns), block, table, wanted, len(arranged.blocks) == 1)
        members += [(member, columns) for member in found]
        used = {header for member in found for header in member.headers}
        unused += [name for name in table.without(roles.describing).cells if name not in used]
        notes += columns.notes
    if arranged.blocks:
        unused += list(cases.without(roles.describing).cells)
    limits.check_study(len(members), len(classes), 0, cases.name)
    if twice := [name for name, n in Counter(each.name for each, _ in members).items() if n > 1]:
        raise InputError(f"{cases.name} has two models called {quoted(twice)}. Rename one.")
    how = filter(None, [arranged.how, *(member.how for member, _ in members)])
    left_out = [name for name in dict.fromkeys(unused) if name not in arranged.keys]
    return Found(members, list(dict.fromkeys(how)), left_out, list(dict.fromkeys(notes)))


def require_columns(tables: Sequence[Table], names: Sequence[str]) -> None:
    """Check names that may be in any of the tables."""
    headers = {header: None for table in tables for header in table.cells}
    for name in names:
        if not any(table.present([name]) for table in tables):
            require_one_of(name, headers, "column", tables[0].name)


def _members(columns: Columns) -> list[Member]:
    members: list[Member] = []
    for layout in COLUMN_LAYOUTS if columns.classes else [one_column]:
        claimed = {header for member in members for header in member.headers}
        members += list(layout(columns.without(claimed), members))
    places = {header: place for place, header in enumerate(columns.typed)}
    return sorted(members, key=lambda member: places[member.headers[0]])


def _named(
    members: list[Member], block: str, table: Table, wanted: set[str], is_only_block: bool
) -> list[Member]:
    def is_named(member: Member) -> bool:
        return not wanted.isdisjoint(map(folded, [member.name, *member.headers]))

    if any(map(is_named, members)):
        members, wanted = list(filter(is_named, members)), set()
    named = []
    for member in members:
        own = member.name or (table.stem if len(members) == 1 else member.headers[-1])
        name = own if is_only_block and not own.isdecimal() else f"{block} {own}".strip()
        name = block if block and len(members) == 1 else name
        if not wanted or folded(name) in wanted:
            named.append(replace(member, name=name))
    return named
