"""The one way to make a study, from checked arrays. Rows are positions in the source data."""

import platform
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from importlib import metadata
from typing import Any

import numpy as np

from srm_core.arrays import Array, Indices
from srm_core.graph import DISTANCES, measure_distances
from srm_core.graph.samples import Features, gather_samples
from srm_core.study.building import Categories
from srm_core.study.pieces import Grouping, Lazy, Pool, Split
from srm_core.study.study import Study

HELD_OUT = "test-ood"


@dataclass(frozen=True)
class SplitOutputs:
    """The pool's outputs on some rows."""

    rows: Indices
    outputs: Array  # logits: (models, rows, classes), or (models, rows) of log-odds
    tags: Mapping[str, Any] = field(default_factory=dict)


def build_study(
    *,
    pool: Pool,
    labels: Array,
    fit: SplitOutputs,
    splits: Mapping[str, SplitOutputs],
    groups: Categories,
    groupings: Mapping[str, tuple[Categories, Features]],
    held_out: Categories,
    provenance: Mapping[str, Any],
    graph_source: str = "features",
    moment_rows: Indices | None = None,
    row_ids: Indices | None = None,
    unranked_groups: tuple[str, ...] = (),
    precision: type[np.floating] = np.float64,
    **about: Any,
) -> Study:
    """Make a study. `labels`, `row_ids`, features and all categories cover every source row.

    Args:
        labels: Positions in `pool.classes`.
        splits: The evaluation splits. Those without rows are left out.
        groups: For worst-group scores.
        groupings: By name, the environments and the features that their graph is built from.
        held_out: Names the graph's held-out nodes, on the test-ood rows.
        moment_rows: The rows behind the graphs, if more than the fitting rows.
        row_ids: What to record for each row, if not its position.
        precision: Of the stored probabilities of the fitting labels.
        about: The study's `title`, `description`, `tags` and `parts`.
    """

    def make_split(given: SplitOutputs) -> Split:
        used = groups.take(given.rows)
        return Split(
            labels=labels[given.rows],
            row_ids=given.rows if row_ids is None else row_ids[given.rows],
            groups=used.codes,
            group_names=used.names,
            load_logits=partial(np.asarray, given.outputs),
            tags=given.tags,
            unranked_groups=unranked_groups,
        )

    fitting = make_split(fit)
    known = fit.rows if moment_rows is None else moment_rows
    outside = held_out.members(splits[HELD_OUT].rows) if HELD_OUT in splits else {}
    return Study(
        pool=pool,
        fit=fitting,
        true_class_probabilities=fitting.true_class_probabilities().astype(precision, copy=False),
        splits={name: make_split(each) for name, each in splits.items() if len(each.rows)},
        groupings={
            name: _grouping(environments, features, fit.rows, known, outside)
            for name, (environments, features) in groupings.items()
        },
        graph_source=graph_source,
        provenance=provenance,
        **{"title": "", "description": "", **about},
    )


def _grouping(
    environments: Categories,
    features: Features,
    fit_rows: Indices,
    moment_rows: Indices,
    held_out: Mapping[str, Indices],
) -> Grouping:
    """Each distance is measured when it is first used or saved."""
    fitted, members = environments.take(fit_rows), environments.members(moment_rows)
    inside = [members[name] for name in fitted.names]
    samples = gather_samples(features, inside, list(held_out.values()))
    return Grouping(
        environments=fitted.names,
        codes=fitted.codes,
        sizes=np.array([len(rows) for rows in inside]),
        means=np.array([each.mean for each in samples.inside]),
        variances=np.array([each.variances for each in samples.inside]),
        held_out=tuple(held_out),
        distances=Lazy({name: partial(measure_distances, name, samples) for name in DISTANCES}),
    )


def make_provenance(
    command: str, seed: int | None = None, credit: str = "", libraries: Iterable[str] = ()
) -> dict[str, Any]:
    versions = {"python": platform.python_version()}
    for library in ("srm-lab", "numpy", "scipy", "scikit-learn", "pot", *libraries):
        # One of two alternative builds is missing, and so is a checkout that is not installed.
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    about = {"command": command, "seed": seed, "device": "cpu", "credit": credit}
    return {**about, "versions": versions}
