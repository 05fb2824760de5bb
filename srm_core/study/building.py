"""Make a study's pieces from checked arrays. Used by `Study.from_arrays` and by precompute."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from srm_core.arrays import Array, Indices
from srm_core.study.pieces import Grouping, Split


@dataclass(frozen=True)
class Categories:
    """One named value per row."""

    names: tuple[str, ...]
    codes: Indices

    @classmethod
    def from_values(cls, values: Array) -> "Categories":
        """Name the distinct values and order them as people would: 2 before 10."""
        if values.dtype == object:
            values = np.array([name_of(value) for value in values])
        distinct, codes = np.unique(values, return_inverse=True)
        names = [name_of(value) for value in distinct]
        order = sorted(range(len(names)), key=lambda position: _natural_key(names[position]))
        return cls(tuple(names[position] for position in order), np.argsort(order)[codes])

    def take(self, rows: Indices) -> "Categories":
        """Keep some rows, and only the names that they use."""
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Categories(tuple(self.names[code] for code in used), codes)

    def members(self, rows: Indices) -> dict[str, Indices]:
        """Return each category's rows among `rows`, if it has any."""
        codes = self.codes[rows]
        return {self.names[code]: rows[codes == code] for code in np.unique(codes)}

    def samples(self, features: Array, rows: Indices, names: Sequence[str]) -> list[Array]:
        """Return the features of each named category, among `rows`."""
        codes = self.codes[rows]
        return [features[rows[codes == self.names.index(name)]] for name in names]


def name_of(value: object) -> str:
    """Return a value as text. A year is "2018" whether it came as an integer or a float."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, np.datetime64):
        return str(np.datetime_as_string(value, unit="auto"))
    return value.decode() if isinstance(value, bytes) else str(value)


def _natural_key(name: str) -> tuple[float, tuple[object, ...]]:
    """Order plain numbers by value, then other names by their text and the digits in it."""
    from natsort import natsort_key  # slow to import, and opening a study does not need it

    number = float(name) if re.fullmatch(r"-?\d+(\.\d+)?", name) else np.inf
    # As bytes, because natsort would move accented letters, and with them positional priors.
    return number, natsort_key(name.encode(errors="replace").decode("ascii", "surrogateescape"))


def make_split(logits: Array, labels: Indices, groups: Categories, rows: Indices) -> Split:
    """Make the split of `rows`. `logits` covers those rows; `labels` and `groups` cover all."""
    used = groups.take(rows)
    return Split(labels[rows], rows, used.codes, used.names, partial(np.asarray, logits))


def make_grouping(
    environments: Categories,
    features: Array,
    fit_rows: Indices,
    moment_rows: Indices,
    held_out: Mapping[str, Array],
) -> Grouping:
    from srm_core.study.builder import _grouping

    ends = np.cumsum([len(features), *map(len, held_out.values())])
    outside = dict(zip(held_out, map(np.arange, ends, ends[1:]), strict=False))
    stacked = np.concatenate([features, *held_out.values()])
    return _grouping(environments, stacked, fit_rows, moment_rows, outside)
