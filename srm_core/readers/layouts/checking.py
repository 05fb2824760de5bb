"""Check the members' values, name every problem at once, and stack them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from srm_core.arrays import Array
from srm_core.errors import InputError, listing
from srm_core.readers.layouts.columns import Columns, Member
from srm_core.readers.layouts.find import Found
from srm_core.readers.options import Option
from srm_core.readers.table import quoted
from srm_core.readers.values import class_key, require_numbers
from srm_core.study.checks import SUM_TOLERANCE

SLACK = 1e-6
MOST_PROBLEMS = 8


def not_a_model() -> str:
    return f"If it is no model, name it in {Option.FEATURES} or {Option.IGNORE}."


def check_members(found: Found, could_be_amounts: bool = False) -> None:
    problems, outside = [], []
    for member, columns in found.members:
        try:
            _require_complete(member, columns)
        except InputError as error:
            problems.append(str(error))
            continue
        if columns.classes and columns.scale != "logits":
            values = member.values / (100 if columns.scale == "percentages" else 1)
            if values.min() < -SLACK or values.max() > 1 + SLACK:
                outside.append((member, columns))
            elif values.ndim == 2:
                problems += _wrong_sums(member, columns, values.sum(axis=1))
    if len(problems) > MOST_PROBLEMS:
        problems[MOST_PROBLEMS:] = [f"{len(problems) - MOST_PROBLEMS} more models have problems."]
    if outside:
        problems.append(_out_of_range(outside, len(outside) == len(found.members)))
        if could_be_amounts and len(outside) == len(found.members):
            problems.append(f"If the models predict amounts, {Option.ADD_REGRESSION}.")
    elif problems:
        problems.append(not_a_model())
    if problems:
        raise InputError(" ".join(problems))


def stacked(members: Sequence[Member], classes: Sequence[str], scale: str, file: str) -> Array:
    """Return (models, rows, classes). A lone column that names no class is for the last one."""
    keys, missing, blocks = list(map(class_key, classes)), [], []
    total = 100 if scale == "percentages" else 1
    for member in members:
        own, values = list(map(class_key, member.classes)), member.values / total
        if len(set(own)) < len(own):
            raise InputError(
                f"{file} has two columns for one class of {member.name!r}. Remove one."
            )
        if values.ndim == 1 and len(keys) == 2:
            other = np.zeros_like(values) if scale == "logits" else 1 - values
            own = keys[::-1] if own == keys[:1] else keys
            values = np.column_stack([other, values])
        missing += [f"{member.name}:{name}" for name in classes if class_key(name) not in own]
        if not missing:
            blocks.append(values[:, [own.index(key) for key in keys]])
    if missing:
        raise InputError(
            f"{file} has no column {quoted(missing, 5)}. Every model needs one for each class. "
            f"{not_a_model()}"
        )
    return np.stack(blocks)


def require_not_probabilities(values: Array, scale: str, file: str) -> None:
    if scale == "logits" and values.min() >= 0 and values.max() <= 1:
        raise InputError(
            f"Every prediction in {file} is from 0 to 1, so they are probabilities. "
            f"{Option.DROP_LOGITS}."
        )


def _require_complete(member: Member, columns: Columns) -> None:
    if np.isfinite(member.values).all():
        return
    table = columns.table
    for header in member.headers:
        column = columns.typed[header]
        if header in columns.numbers:
            column = require_numbers(table, column, f"Correct that prediction of {member.name!r}.")
        if (is_missing := column.isna() | (column == "")).any():
            raise InputError(
                f"The prediction of {member.name!r} is missing, NaN or infinite in "
                f"{table.place(is_missing)}. Correct it, or remove the row."
            )


def _wrong_sums(member: Member, columns: Columns, sums: Array) -> list[str]:
    if not (is_off := np.abs(sums - 1) > SUM_TOLERANCE).any():
        return []
    table, own = columns.table, set(map(class_key, member.classes))
    missing = [f"{member.name}:{name}" for name in columns.classes if class_key(name) not in own]
    if 0 < len(missing) < len(columns.classes):
        return [f"{table.name} has no column {quoted(missing, 5)}. A model needs one per class."]
    return [
        f"The probabilities of {member.name!r} (columns {listing(member.headers, 4)}) sum to "
        f"{sums[is_off][0]:.4g}, not to 1, in {table.unit} {table.cells.index[is_off][0]} of "
        f"{table.name}. Check that no class is missing. If they are logits, {Option.ADD_LOGITS}."
    ]


def _out_of_range(outside: list[tuple[Member, Columns]], is_all: bool) -> str:
    top = 100 if outside[0][1].scale == "percentages" else 1
    frames = [columns.numbers.filter(member.headers) for member, columns in outside]
    headers = list(dict.fromkeys(name for frame in frames for name in frame))
    column = next(each for _, each in frames[0].items() if not each.between(0, top).all())
    is_outside: pd.Series = ~column.between(0, top)
    first = f"{column[is_outside].iloc[0]:g} in {outside[0][1].table.place(is_outside)}"
    rest = [name for name in headers if name != column.name]
    advice = [f"{first} is outside 0 to {top}, so it is no probability."]
    if rest:
        advice.append(f"The same goes for {quoted(rest)}.")
    if not is_all:
        advice.append(
            f"If {'they are no models' if rest else 'it is no model'}, add "
            f"{Option.IGNORE.set_to(headers)}, or use {Option.FEATURES}."
        )
    if top == 1 and all(each.min().min() >= 0 and each.max().max() <= 100 for each in frames):
        fix = Option.ADD_PERCENT if is_all else "divide them by 100"
        advice.append(f"If they are percentages, {fix}.")
    return " ".join([*advice, f"If all predictions are logits, {Option.ADD_LOGITS}."])
