"""Make a study from predictions that were computed elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from precompute.predictions.classes import match_classes, two_classes
from precompute.predictions.warnings import nonnegative_logits
from precompute.progress import console
from precompute.tables.clusters import cluster_grouping
from precompute.tables.warnings import thin_environments
from srm_core.arrays import Matrix
from srm_core.errors import InputError, listing
from srm_core.readers import read_table
from srm_core.readers.features import graph_features
from srm_core.readers.formats.arrays import is_npz, read_npz
from srm_core.readers.options import Option
from srm_core.readers.outputs import SLACK, find_models, read_columns, require_not_probabilities
from srm_core.readers.reading import read_bytes
from srm_core.readers.roles import LabelledTable, Roles, assign_roles
from srm_core.study import Pool, Study, checks
from srm_core.study.builder import HELD_OUT, SplitOutputs, build_study, make_provenance
from srm_core.study.from_arrays import is_worse_than_chance, output_features


@dataclass(frozen=True)
class Predictions:
    data: LabelledTable
    outputs: checks.Outputs  # on the usable rows, with the classes that the file names
    features: pd.DataFrame | None  # for every row
    are_scaled: bool = False  # an array of features is used as given


def read_predictions(
    path: Path, roles: Roles, features: Sequence[str], are_logits: bool, decimal: str | None
) -> Predictions:
    if is_npz(path.name):
        return _read_npz(path, roles, features, are_logits)
    data = assign_roles(read_table(path, roles.target), roles, decimal)
    roles, features = data.roles, _feature_columns(data, features)
    taken = [roles.target, *roles.environments, roles.holdout_column, roles.group, *features]
    free = [column for column in data.typed if column not in taken]
    models = find_models(data.table, data.typed, free, data.labels().names)
    outputs = read_columns(data.table, data.typed, models, data.usable, are_logits)
    if unused := [repr(column) for column in free if column not in models.all_headers]:
        data.notes.append(
            f"Left out {listing(unused)}: neither predictions nor in {Option.FEATURES}."
        )
    whole = [name for name in models.all_headers if not (data.typed[name].dropna() % 1).any()]
    if whole and not models.classes:
        data.notes.append(
            f"Took {listing(map(repr, whole))} for predictions, though they are all whole numbers. "
            f"If that is wrong, name them in {Option.FEATURES} or {Option.IGNORE}."
        )
    if are_logits:
        data.notes.extend(nonnegative_logits(outputs))
    outputs = replace(outputs, classes=tuple(models.classes) or None)
    return Predictions(data, outputs, data.frame(features) if features else None)


def _feature_columns(data: LabelledTable, names: Sequence[str]) -> list[str]:
    columns = data.table.columns(names)
    if clashing := [name for name in columns if name in (data.roles.target, *data.roles.ignore)]:
        raise InputError(f"{clashing[0]!r} has another role, so it cannot be in {Option.FEATURES}.")
    return columns


def _read_npz(path: Path, roles: Roles, names: Sequence[str], are_logits: bool) -> Predictions:
    npz = read_npz(read_bytes(path), path.name)
    # The usual names need no option.
    if not roles.environments and not roles.clusters and "environments" in npz.table.cells:
        roles = replace(roles, environments=["environments"])
    if roles.group is None and "groups" in npz.table.cells and "groups" not in roles.ignore:
        roles = replace(roles, group="groups")
    data = assign_roles(npz.table, roles, ".")
    values = npz.arrays[npz.kind]
    are_logits = are_logits or npz.kind == "logits"
    if values.dtype.kind in "fiu":
        require_not_probabilities(values, are_logits, path.name)
        if not are_logits and (values.min() < -SLACK or values.max() > 1 + SLACK):
            raise InputError(
                f"The probabilities in {path.name} are outside 0 to 1. If they are logits, "
                f"{Option.ADD_LOGITS}."
            )
    given = (None, values) if are_logits else (values, None)
    columns = _feature_columns(data, [name for name in names if name != "features"])
    features = data.frame(columns) if columns else None
    is_array = features is None and "features" in npz.arrays
    try:
        outputs = checks.read_outputs(*given, *map(npz.names, ("model_names", "class_names")))
        if is_array:
            array = checks.read_features(npz.arrays["features"], len(data.typed))
            features = pd.DataFrame(array).rename(columns="feature {}".format)
    except InputError as error:
        raise InputError(f"In {path.name}: {error}") from error
    if are_logits:
        data.notes.extend(nonnegative_logits(outputs))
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
    groupings |= cluster_grouping(data, described, fit_rows, seed)
    study = build_study(
        pool=Pool(outputs.models, labels.names, tuple({} for _ in outputs.models)),
        labels=labels.codes,
        fit=SplitOutputs(fit_rows, logits[:, ~is_held_out]),
        splits={HELD_OUT: SplitOutputs(test_rows, logits[:, is_held_out])},
        groups=data.groups(next(iter(groupings.values()))),
        groupings={name: (each, points) for name, each in groupings.items()},
        held_out=held_out,
        graph_source="outputs" if predictions.features is None else "features",
        provenance={**make_provenance(command, seed), "notes": data.notes},
    )
    if logits.ndim == 3 and is_worse_than_chance(study.true_class_probabilities, logits.shape[2]):
        data.notes.append(
            f"Every model does worse than chance with the classes in the order "
            f"{listing(labels.names)}. Check that order."
        )
    data.notes.extend(thin_environments(groupings, fit_rows))
    for note in data.notes:
        console.print(note)
    console.print(f"The models are: {listing(outputs.models)}.")
    return study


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
