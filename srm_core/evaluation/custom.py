"""A user's own functions as a method and as a metric."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from srm_core.arrays import Array, Indices, Vector
from srm_core.errors import InputError
from srm_core.evaluation.methods import Method
from srm_core.evaluation.methods.method import weighted
from srm_core.metrics import Metric
from srm_core.metrics.statistics import Statistic
from srm_core.solver import Settings
from srm_core.study import Study
from srm_core.study.scores import Predictor
from srm_core.study.shares import read_named_shares
from srm_core.tasks.classification import PROBABILITY_FLOOR


def custom_method(key: str, function: Callable[..., Any]) -> Method:
    """`function(predictions, labels, environments)` returns weights, or a predictor."""
    if not callable(function):
        raise InputError(
            f"The method {key!r} is a {type(function).__name__}. Give a function "
            "fit(predictions, labels, environments) that returns weights or a predicting function."
        )

    def fit(study: Study, settings: Settings, rows: Indices | None) -> Predictor:
        split, grouping = study.fit, study.grouping(settings.grouping)
        rows = np.arange(len(split)) if rows is None else rows
        models = study.model_positions(settings.models)
        environments = np.array(grouping.environments)[grouping.codes[rows]]
        extra = {}
        if split.row_weights is not None and _takes_weights(function):
            extra["sample_weight"] = split.row_weights[rows]
        fitted = function(
            split.predictions(rows)[models], split.labels[rows], environments, **extra
        )
        if callable(fitted):
            return lambda pool: _checked(key, fitted(pool[models]), pool.shape[1:])
        names = [study.models[each] for each in models]
        weights = read_named_shares(fitted, f"The weights of {key!r}", names, "model")
        return weighted(study, settings, weights)

    return Method(key, "Your own method.", fit)


def _checked(key: str, returned: Any, shape: tuple[int, ...]) -> Array:
    prediction = np.asarray(returned, dtype=float)
    if shape[1:] == (2,) and prediction.shape == shape[:1]:  # the second class's, as elsewhere
        prediction = np.column_stack([1 - prediction, prediction])
    if prediction.shape != shape:
        wanted = "(rows, classes) probabilities" if shape[1:] else "one value per row"
        raise InputError(
            f"The method {key!r} predicted the shape {prediction.shape}. Return {wanted}: {shape}."
        )
    if not np.isfinite(prediction).all():
        raise InputError(f"The method {key!r} predicted NaN or infinity. Return finite numbers.")
    if not shape[1:]:
        return prediction
    if prediction.min() < 0 or not np.allclose(prediction.sum(axis=1), 1, atol=1e-3):
        raise InputError(
            f"The method {key!r} predicted rows that are negative or do not sum to 1. Return "
            "probabilities, not logits or scores."
        )
    return np.maximum(prediction, PROBABILITY_FLOOR)  # as the members' are


def custom_metric(
    function: Callable[..., float], greater_is_better: bool, has_row_weights: bool
) -> Metric:
    """`function(labels, prediction)` is given resampled rows, or else their `sample_weight`."""
    name = getattr(function, "__name__", "")
    name = name if name.isidentifier() else "metric"
    if has_row_weights and not _takes_weights(function):
        raise InputError(
            f"This study's rows have weights, which the function {name} would ignore. Give it a "
            "sample_weight argument, as scikit-learn's metrics have."
        )

    def score(labels: Array, prediction: Array, weights: Vector) -> float:
        if has_row_weights:
            drawn = weights > 0
            return function(labels[drawn], prediction[drawn], sample_weight=weights[drawn])
        rows = np.repeat(np.arange(len(labels)), weights.astype(int))
        return function(labels[rows], prediction[rows])

    def statistic(labels: Array, prediction: Array) -> Statistic:
        def if_defined(weights: Vector) -> float:
            try:
                return score(labels, prediction, weights)
            except (ValueError, ZeroDivisionError):  # a resample can miss a class
                return np.nan

        def observed(weights: Vector) -> float:
            try:
                found = score(labels, prediction, weights)
            except ValueError as error:  # on the rows as they are, it is the user's to see
                raise InputError(
                    f"The metric {name} failed with “{error}”. {_usage(prediction)}"
                ) from error
            if found is None or np.ndim(found):
                raise InputError(
                    f"The metric {name} returned a {type(found).__name__}. Return one number."
                )
            return found

        def scores(weights: Array) -> Array:
            if weights.ndim == 1:
                return np.asarray(observed(weights))
            with warnings.catch_warnings(action="ignore"):
                return np.array([if_defined(each) for each in weights], dtype=float)

        return scores

    return Metric(name, name, "Your own metric.", statistic, greater_is_better)


def _usage(prediction: Array) -> str:
    if prediction.ndim == 1:
        return "It is given the labels and one predicted value per row."
    return (
        "It is given class positions and (rows, classes) probabilities. Take prediction[:, 1] or "
        "prediction.argmax(axis=1) inside it, or pass a built-in metric's key, such as 'auc'."
    )


def _takes_weights(function: Callable[..., Any]) -> bool:
    return "sample_weight" in inspect.signature(function).parameters
