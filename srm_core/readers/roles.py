"""Give a table's columns their roles: the target, the environments, the groups and the holdout."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from srm_core.arrays import Indices, Mask
from srm_core.errors import InputError, listing
from srm_core.limits import MOST_CLASSES, MOST_ENVIRONMENTS
from srm_core.readers.holdout import BLANK, choose_rows
from srm_core.readers.options import Option
from srm_core.readers.table import Table
from srm_core.readers.values import category_names, has_value, typed_columns
from srm_core.study.building import Categories

MOST_HELD_OUT_NODES = 12
MOST_GROUPS = 1000


@dataclass(frozen=True)
class Roles:
    """What the user asked for, by column name."""

    target: str
    environments: Sequence[str] = ()
    holdout: Sequence[str] = ()
    holdout_column: str | None = None  # by default the first environment
    group: str | None = None
    clusters: int | None = None
    ignore: Sequence[str] = ()


@dataclass(frozen=True)
class LabelledTable:
    """A table under its roles. Unlabelled rows keep their place, so row ids match the file."""

    table: Table
    typed: pd.DataFrame
    roles: Roles  # with the headers as the file spells them
    usable: Indices  # the rows that have a target
    notes: list[str]

    def notes_on_blanks(self) -> Iterator[str]:
        file, roles = self.table.name, self.roles
        if empty := [column for column in self.typed if not self.table.text(column).max()]:
            advice = " If it has formulas, open and save the workbook to store their values."
            advice *= self.table.name.casefold().endswith(".xlsx")
            yield f"There is nothing in column {listing(map(repr, empty))} of {file}.{advice}"
        for column in dict.fromkeys([*roles.environments, roles.holdout_column, roles.group]):
            if column is None or column in empty:
                continue
            if (is_blank := self.names(column).iloc[self.usable] == "").any():
                yield (
                    f"Column {column!r} is missing in {is_blank.sum():,} of {len(is_blank):,} "
                    f"rows, first in {self.table.unit} {is_blank.idxmax()} of {file}. They count "
                    f"as one value, {BLANK}. If a blank means the same as above, fill it in."
                )

    def names(self, column: str) -> pd.Series:
        return category_names(self.table.text(column), self.typed[column])

    def frame(self, columns: Sequence[str]) -> pd.DataFrame:
        """Return columns as floats or as names."""
        texts = {name: self.names(name) for name in columns if self.typed[name].dtype == object}
        return pd.DataFrame({name: texts.get(name, self.typed[name]) for name in columns})

    def categories(self, column: str) -> Categories:
        found, distinct = pd.factorize(self.names(column).iloc[self.usable])
        ordered = Categories.from_values(
            np.array([name or BLANK for name in distinct], dtype=object)
        )
        codes = np.zeros(len(self.typed), dtype=np.intp)
        codes[self.usable] = ordered.codes[found]
        return Categories(ordered.names, codes)

    def labels(self) -> Categories:
        labels, column = self.categories(self.roles.target), self.typed[self.roles.target]
        where, count = f"Column {column.name!r} of {self.table.name}", len(labels.names)
        if count < 2:
            found = f"only the value {labels.names[0]!r}" if count else "no values"
            raise InputError(f"{where} has {found}. A target needs two.")
        is_fractional = column.dtype.kind == "f" and (column.dropna() % 1 != 0).any()
        if count > min(MOST_CLASSES, max(20, len(column) / 5)) or (is_fractional and count > 20):
            raise InputError(
                f"{where} has {count:,} different values ({listing(labels.names, 3)}), so it does "
                f"not look like classes, of which there can be {MOST_CLASSES:,}. "
                f"Choose another {Option.TARGET}, or cut this one into a few bands."
            )
        return labels

    def label_at(self, labels: Categories, code: int) -> str:
        """Name a label and its first row."""
        is_there = pd.Series(labels.codes == code, self.typed.index, name=self.roles.target)
        return f"{labels.names[code]!r} in {self.table.place(is_there.iloc[self.usable])}"

    def groupings(self) -> dict[str, Categories]:
        """Return the environments that columns give."""
        return {
            column: self._coarse(column, MOST_ENVIRONMENTS, "environments")
            for column in self.roles.environments
        }

    def groups(self, environments: Categories) -> Categories:
        group = self.roles.group
        return environments if group is None else self._coarse(group, MOST_GROUPS, "groups")

    def held_out(self) -> tuple[Mask, Categories]:
        """Mark which usable rows are held out, and name them for the graph's dashed nodes."""
        column, everything = self.roles.holdout_column, np.zeros(len(self.typed), dtype=np.intp)
        if column is None:
            return np.zeros(len(self.usable), dtype=bool), Categories(("",), everything)
        values = self.categories(column)
        where = f"column {column!r} of {self.table.name}"
        is_held_out = choose_rows(values.take(self.usable), self.roles.holdout, where)
        names = values.take(self.usable[is_held_out]).names
        if len(names) > MOST_HELD_OUT_NODES:
            values = Categories((f"{column} {listing(self.roles.holdout, 3)}",), everything)
        return is_held_out, values

    def _coarse(self, column: str, most: int, things: str) -> Categories:
        found = self.categories(column)
        if len(found.names) > most:
            raise InputError(
                f"Column {column!r} of {self.table.name} has {len(found.names):,} values, and a "
                f"study takes up to {most:,} {things}. Choose a coarser column, such as a year or "
                "a region."
            )
        return found


def assign_roles(table: Table, roles: Roles, decimal: str | None) -> LabelledTable:
    roles = _as_spelt(table, roles)
    kept = table.with_columns(name for name in table.cells if name not in roles.ignore)
    # A row without a target may hold units, which would make numeric columns look like text.
    target = kept.text(roles.target)
    typed, notes = typed_columns(kept.blanked(pd.Series(~has_value(target), target.index)), decimal)
    has_target = category_names(target, typed[roles.target]) != ""
    if missing := int((~has_target).sum()):
        rows = f"{missing:,} row{'s' * (missing > 1)}"
        notes.append(f"Left out {rows} without a value in {roles.target!r}.")
    data = LabelledTable(table, typed, roles, np.flatnonzero(has_target), [*table.notes, *notes])
    data.notes.extend(data.notes_on_blanks())
    return data


def _as_spelt(table: Table, roles: Roles) -> Roles:
    target, environments = table.column(roles.target), table.columns(roles.environments)
    group, holdout_column = (
        None if name is None else table.column(name) for name in (roles.group, roles.holdout_column)
    )
    holdout_column = holdout_column or next(iter(environments), None)
    if roles.holdout and holdout_column is None:
        raise InputError("--holdout needs a column. Name --environment or --holdout-column.")
    if roles.holdout_column and not roles.holdout:
        raise InputError("--holdout-column needs values. Name them with --holdout.")
    if target in (*environments, holdout_column):
        raise InputError(
            f"{target!r} cannot be both {Option.TARGET} and {Option.ENVIRONMENT}. Name two columns."
        )
    ignore = table.columns(roles.ignore)
    if used := {target, *environments, group, holdout_column}.intersection(ignore):
        raise InputError(f"{listing(map(repr, used))} has another role, so it cannot be ignored.")
    return Roles(target, environments, roles.holdout, holdout_column, group, roles.clusters, ignore)
