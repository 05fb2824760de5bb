"""Read weights over models, or a prior over environments."""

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
    if isinstance(values, Mapping) or (is_series and list(values.index) != [*range(len(values))]):
        values = _in_order(values, what, names, per)
    return read_shares(values, what, len(names), per)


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
