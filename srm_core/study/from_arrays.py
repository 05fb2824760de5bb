"""Assemble a study from a user's arrays."""

from collections.abc import Iterable, Mapping
from warnings import warn

import numpy as np
from numpy.typing import ArrayLike

from srm_core.arrays import Array, Mask, Matrix
from srm_core.errors import InputError, listing, require_one_of
from srm_core.study import checks
from srm_core.study.builder import HELD_OUT, SplitOutputs, build_study, make_provenance
from srm_core.study.building import Categories, name_of
from srm_core.study.pieces import BLOCK_VALUES, Pool, by_class, probabilities_of
from srm_core.study.study import Study

MOST_OUTPUT_FEATURES = 256


def study_from_arrays(
    outputs: checks.Outputs,
    *,
    labels: ArrayLike,
    environments: ArrayLike,
    features: ArrayLike | None,
    holdout: Iterable[object] | None,
    groups: ArrayLike | None,
    tags: Mapping[str, object],
) -> Study:
    count = outputs.logits.shape[1]
    label_codes, classes = checks.read_labels(labels, outputs)
    places = checks.read_column(environments, "environments", count)
    scored_by = places if groups is None else checks.read_column(groups, "groups", count)
    given = None if features is None else checks.read_features(features, count)
    is_held_out = held_out_rows(places, holdout, "environments")
    fit, test = (
        SplitOutputs(rows, outputs.logits.take(rows, axis=1))
        for rows in map(np.flatnonzero, (~is_held_out, is_held_out))
    )
    points = output_features(outputs.logits) if given is None else given.copy()
    study = build_study(
        pool=Pool(outputs.models, classes, tuple({} for _ in outputs.models)),
        labels=label_codes,
        fit=fit,
        splits={HELD_OUT: test},
        groups=scored_by,
        groupings={"environment": (places, points)},
        held_out=places,
        graph_source="outputs" if given is None else "features",
        provenance=make_provenance("Study.from_arrays"),
        tags={str(key): name_of(value) for key, value in tags.items()},
    )
    if is_worse_than_chance(study.true_class_probabilities, len(classes)):
        warn(
            f"Every model does worse than chance with the classes in the order {listing(classes)}. "
            "Check that order (class_names=); (models, rows) is for the second class.",
            stacklevel=3,
        )
    return study


def held_out_rows(places: Categories, holdout: Iterable[object] | None, where: str) -> Mask:
    """Mark the rows whose environment is named in `holdout`."""
    if holdout is None:
        holdout = []
    elif isinstance(holdout, str) or not isinstance(holdout, Iterable):
        holdout = [holdout]
    names = [name_of(value) for value in holdout]
    for name in names:
        require_one_of(name, places.names, "holdout value", where)
    is_held_out = np.isin(places.codes, [places.names.index(name) for name in names])
    if is_held_out.all():
        raise InputError("The holdout covers every environment. Leave at least one to fit on.")
    return is_held_out


def is_worse_than_chance(true_class: Matrix, class_count: int) -> bool:
    """Say whether every model is, which means that the classes are in the wrong order."""
    return len(true_class) >= 30 and true_class.mean(axis=0).max() < 0.8 / class_count


def output_features(logits: Array) -> Matrix:
    """Return the models' probabilities per row, or their mean if that is too wide."""
    blocks, step = [], max(1, BLOCK_VALUES // logits[:, 0].size)
    for start in range(0, logits.shape[1], step):
        probabilities = probabilities_of(by_class(logits[:, start : start + step]))
        if probabilities.shape[1] == 2:
            probabilities = probabilities[:, 1:]
        if probabilities[..., 0].size > MOST_OUTPUT_FEATURES:
            probabilities = probabilities.mean(axis=0)
        blocks.append(probabilities.reshape(-1, probabilities.shape[-1]).T.astype(np.float32))
    return np.concatenate(blocks)
