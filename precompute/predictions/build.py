"""Make a study from predictions that were computed elsewhere."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from precompute.predictions.classes import match_classes, two_classes
from precompute.predictions.warnings import doubtful_logits
from precompute.progress import console
from precompute.tables.roles import Labelled, Roles
from precompute.tables.suspects import thin_environments
from srm_core.arrays import Matrix
from srm_core.errors import InputError, listing
from srm_core.readers import read_table
from srm_core.readers.bundles import is_bundle, parse_bundle
from srm_core.readers.features import graph_features
from srm_core.readers.lines import read_bytes
from srm_core.readers.outputs import find_models, read_columns
from srm_core.study import Pool, Split, Study, checks
from srm_core.study.builder import make_provenance
from srm_core.study.building import make_grouping, make_split
from srm_core.study.from_arrays import is_worse_than_chance, output_features


@dataclass(frozen=True)
class Predictions:
    data: Labelled
    outputs: checks.Outputs  # on the usable rows, with the classes that the file names
    features: pd.DataFrame | None  # for every row
    are_scaled: bool = False  # an array of features is used as given


def read_predictions(
    path: Path, roles: Roles, features: Sequence[str], are_logits: bool, decimal: str | None
) -> Predictions:
    if is_bundle(path.name):
        return _read_bundle(path, roles, features, are_logits)
    data = Labelled.of(read_table(path, roles.target), roles, decimal)
    roles, features = data.roles, _feature_columns(data, features)
    taken = [roles.target, *roles.environments, roles.holdout_column, roles.group, *features]
    free = [column for column in data.typed if column not in taken]
    models = find_models(data.table, data.typed, free, data.labels().names)
    outputs = read_columns(data.table, data.typed, models, data.usable, are_logits)
    if unused := [repr(column) for column in free if column not in models.all_headers]:
        data.notes.append(f"Left out {listing(unused)}: neither predictions nor in --features.")
    whole = [name for name in models.all_headers if not (data.typed[name].dropna() % 1).any()]
    if whole and not models.classes:
        data.notes.append(
            f"Took {listing(map(repr, whole))} for predictions, though they are all whole numbers. "
            "If that is wrong, name them in --features or --ignore."
        )
    if are_logits:
        data.notes.extend(doubtful_logits(outputs))
    outputs = replace(outputs, classes=tuple(models.classes) or None)
    return Predictions(data, outputs, data.frame(features) if features else None)


def _feature_columns(data: Labelled, names: Sequence[str]) -> list[str]:
    columns = data.table.columns(names)
    if clashing := [name for name in columns if name in (data.roles.target, *data.roles.ignore)]:
        raise InputError(f"{clashing[0]!r} has another role, so it cannot be in --features.")
    return columns


def _read_bundle(path: Path, roles: Roles, names: Sequence[str], are_logits: bool) -> Predictions:
    bundle = parse_bundle(read_bytes(path), path.name)
    # The usual names need no option.
    if not roles.environments and not roles.clusters and "environments" in bundle.table.cells:
        roles = replace(roles, environments=["environments"])
    if roles.group is None and "groups" in bundle.table.cells and "groups" not in roles.ignore:
        roles = replace(roles, group="groups")
    data = Labelled.of(bundle.table, roles, ".")
    values = bundle.arrays[bundle.kind]
    given = (None, values) if are_logits or bundle.kind == "logits" else (values, None)
    columns = _feature_columns(data, [name for name in names if name != "features"])
    features = data.frame(columns) if columns else None
    is_array = features is None and "features" in bundle.arrays
    try:
        with warnings.catch_warnings(action="error", category=UserWarning):
            outputs = checks.read_outputs(
                *given, *map(bundle.names, ("model_names", "class_names"))
            )
        if is_array:
            array = checks.read_features(bundle.arrays["features"], len(data.typed))
            features = pd.DataFrame(array).rename(columns="feature {}".format)
    except (InputError, UserWarning) as error:
        advice = str(error).replace("pass them as logits=", "add --logits")
        advice = advice.replace("pass probabilities=", "call them so and leave out --logits")
        raise InputError(f"In {path.name}: {advice}") from error
    if given[0] is None:
        data.notes.extend(doubtful_logits(outputs))
    usable = replace(outputs, logits=outputs.logits[:, data.usable])
    return Predictions(data, usable, features, is_array)


def study_of_predictions(
    predictions: Predictions, positive: str | None, seed: int, command: str
) -> Study:
    data, outputs = predictions.data, predictions.outputs
    groupings = data.groupings()
    is_held_out, held_out = data.held_out()
    if outputs.logits.ndim == 2:
        labels, logits = two_classes(data, outputs, positive, ~is_held_out)
    else:
        labels, logits = match_classes(data, outputs, positive), outputs.logits
    fit_rows, test_rows = data.usable[~is_held_out], data.usable[is_held_out]

    points = _points(predictions, logits, fit_rows)
    described = pd.DataFrame(points) if predictions.features is None else predictions.features
    if predictions.features is None:
        described.columns = _output_names(outputs.models, labels.names, points.shape[1])
    groupings |= data.clusters(described, fit_rows, seed)
    groups = data.groups(next(iter(groupings.values())))

    def split_of(is_in: np.ndarray) -> Split:
        return make_split(logits[:, is_in], labels.codes, groups, data.usable[is_in])

    fit = split_of(~is_held_out)
    true_class = fit.true_class_probabilities()
    if logits.ndim == 3 and is_worse_than_chance(true_class, len(labels.names)):
        data.notes.append(
            f"Every model does worse than chance with the classes in the order "
            f"{listing(labels.names)}. Check that order."
        )
    data.notes.extend(thin_environments(groupings, fit_rows))
    for note in data.notes:
        console.print(note)
    console.print(f"The models are: {listing(outputs.models)}.")
    ghosts = held_out.take(test_rows).names
    outside = dict(zip(ghosts, held_out.samples(points, test_rows, ghosts), strict=True))
    return Study(
        title="",
        description="",
        pool=Pool(outputs.models, labels.names, tuple({} for _ in outputs.models)),
        fit=fit,
        true_class_probabilities=true_class,
        splits={"test-ood": split_of(is_held_out)} if len(test_rows) else {},
        groupings={
            name: make_grouping(each, points, fit_rows, fit_rows, outside)
            for name, each in groupings.items()
        },
        graph_source="outputs" if predictions.features is None else "features",
        provenance={**make_provenance(command, seed), "notes": data.notes},
    )


def _points(predictions: Predictions, logits: np.ndarray, fit_rows: np.ndarray) -> Matrix:
    """Return what the graph is built from, for every row of the file."""
    data, features = predictions.data, predictions.features
    if features is not None:
        return (
            features.to_numpy()
            if predictions.are_scaled
            else graph_features(features, fit_rows, [])
        )
    found = output_features(logits)
    points = np.zeros((len(data.typed), found.shape[1]), dtype=found.dtype)
    points[data.usable] = found
    return points


def _output_names(models: Sequence[str], classes: Sequence[str], width: int) -> list[str]:
    """Name the columns of `output_features`, so that clusters of them read well."""
    shown = classes[1:] if len(classes) == 2 else classes
    if width == len(models) * len(shown):
        return [f"{model}:{label}" for model in models for label in shown]
    return [f"mean:{label}" for label in shown]
