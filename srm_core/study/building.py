"""Make a study's pieces from checked arrays. Used by `Study.from_arrays` and by precompute."""

import platform
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from typing import Any

import numpy as np

from srm_core.arrays import Array, Indices
from srm_core.graph import DISTANCES, measure_distances
from srm_core.graph.distances import measure_with_floor
from srm_core.graph.streaming import Summary, dealt_at_random
from srm_core.study.pieces import Grouping, Lazy, Split

STREAMED_ROWS = 1024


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


def _natural_key(name: str) -> tuple[float, list[str]]:
    number = float(name) if re.fullmatch(r"-?\d+(\.\d+)?", name) else np.inf
    parts = re.split(r"(\d+)", name)
    return number, [part.zfill(20) if part.isdecimal() else part for part in parts]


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
    """Group `fit_rows` by environment, with statistics from `moment_rows`.

    `held_out` has the features of each held-out environment. Each metric is measured when it is
    first used or saved.
    """
    fitted = environments.take(fit_rows)
    samples = environments.samples(features, moment_rows, fitted.names)
    outside = list(held_out.values())
    return Grouping(
        environments=fitted.names,
        codes=fitted.codes,
        sizes=np.array([len(rows) for rows in samples]),
        means=np.array([rows.mean(axis=0, dtype=np.float64) for rows in samples]),
        variances=np.array([rows.var(axis=0, dtype=np.float64) for rows in samples]),
        held_out=tuple(held_out),
        distances=Lazy(
            {metric: partial(measure_distances, metric, samples, outside) for metric in DISTANCES}
        ),
    )


def stream_grouping(
    environments: Categories,
    features_of: Callable[[Indices], Array],
    fit_rows: Indices,
    moment_rows: Indices,
    held_out: Mapping[str, Indices],
) -> Grouping:
    """As `make_grouping`, for features that are read a batch at a time. `held_out` has rows."""
    fitted, codes = environments.take(fit_rows), environments.codes[moment_rows]
    members = [moment_rows[codes == environments.names.index(name)] for name in fitted.names]
    inside, dealt, outside = (
        [Summary(rows) for rows in each]
        for each in (members, dealt_at_random(members), held_out.values())
    )
    everything = np.unique(np.concatenate([*members, *held_out.values()]))
    for start in range(0, len(everything), STREAMED_ROWS):
        features = features_of(rows := everything[start : start + STREAMED_ROWS])
        for summary in (*inside, *dealt, *outside):
            summary.add(rows, features)
    return Grouping(
        environments=fitted.names,
        codes=fitted.codes,
        sizes=np.array([len(each) for each in inside]),
        means=np.array([each.moments.mean for each in inside]),
        variances=np.array([np.diag(each.moments.covariance) for each in inside]),
        held_out=tuple(held_out),
        distances=Lazy(
            {name: partial(measure_with_floor, name, inside, dealt, outside) for name in DISTANCES}
        ),
    )


def make_provenance(
    command: str, seed: int | None = None, credit: str = "", libraries: Iterable[str] = ()
) -> dict[str, Any]:
    versions = {"python": platform.python_version()}
    for library in ("srm-lab", "numpy", "scipy", "scikit-learn", "pot", *libraries):
        try:
            versions[library] = metadata.version(library)
        except metadata.PackageNotFoundError:
            continue  # one of two alternative builds, or a checkout that is not installed
    return {
        "command": command,
        "seed": seed,
        "device": "cpu",
        "credit": credit,
        "versions": versions,
    }
