"""Match weights, priors and frames of predictions to a study's names."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from srm_core.arrays import Vector
from srm_core.errors import InputError, listing, require_one_of
from srm_core.study.building import name_of
from srm_core.study.checks import read_shares


def read_named_shares(values: Any, what: str, names: Sequence[str], per: str) -> Vector:
    """Return one non-negative number for each name, scaled to sum to 1.

    A dictionary or a pandas Series is matched by name, unless the Series has the default index.
    """
    is_series = hasattr(values, "keys") and hasattr(values, "index")
    if isinstance(values, Mapping) or (is_series and _labels_of(values.index)):
        values = _in_order(values, what, names, per)
    return read_shares(values, what, len(names), per)


def in_model_order(predictions: Any, models: Sequence[str]) -> Any:
    """Return a DataFrame that names the models, along either axis, as (models, rows).

    Anything else is returned as it is, to be read by position.
    """
    if not (hasattr(predictions, "columns") and hasattr(predictions, "iloc")):
        return predictions
    for axis, along in enumerate((predictions.columns, predictions.index)):
        labels = _labels_of(along)
        if set(labels).isdisjoint(models):
            continue
        if unclear := [repr(name) for name in models if labels.count(name) != 1]:
            raise InputError(
                f"The frame of predictions lacks or repeats {listing(unclear)}. Name each model "
                f"once: {listing(models)}."
            )
        positions = [labels.index(name) for name in models]
        return predictions.iloc[positions] if axis else predictions.iloc[:, positions].T
    return predictions


def _labels_of(index: Any) -> list[str]:
    """The default index names nothing."""
    return [] if list(index) == [*range(len(index))] else list(map(name_of, index))


def _in_order(values: Any, what: str, names: Sequence[str], per: str) -> list[Any]:
    keys = [_name_among(key, names) for key in values.keys()]  # noqa: SIM118 (a Series yields values)
    for key in keys:
        require_one_of(key, names, per, f"this study, but {what} names it")
    if repeated := [key for key, times in Counter(keys).items() if times > 1]:
        raise InputError(
            f"{what} names {listing(map(repr, repeated))} twice. Give one number each."
        )
    if missing := [repr(name) for name in names if name not in keys]:
        raise InputError(f"{what} lacks {listing(missing)}. Give every {per} a number, if only 0.")
    by_name = dict(zip(keys, (value for _, value in values.items()), strict=True))
    return [by_name[name] for name in names]


def _name_among(key: Any, names: Sequence[str]) -> str:
    """A pandas Timestamp prints with a time of day, which a study's name for it may lack."""
    is_date = name_of(key) not in names and hasattr(key, "to_datetime64")
    return name_of(key.to_datetime64() if is_date else key)
