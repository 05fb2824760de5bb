"""Find the models' columns in a table of predictions, and check what they hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from srm_core import limits
from srm_core.arrays import Array, Indices
from srm_core.errors import InputError, listing
from srm_core.readers.guessing import is_identifier
from srm_core.readers.options import Option
from srm_core.readers.table import Table, folded
from srm_core.readers.values import DistinctValues, require_numbers
from srm_core.study.checks import SUM_TOLERANCE, Outputs, read_outputs

SLACK = 1e-6


def not_a_model() -> str:
    return f"If it is no model, name it in {Option.FEATURES} or {Option.IGNORE}."


@dataclass(frozen=True)
class ModelColumns:
    """Each model's one column for two classes, or its columns in the order of `classes`."""

    headers: Mapping[str, Sequence[str]]
    classes: Sequence[str] = ()  # as the headers spell them; empty if they name none

    @property
    def all_headers(self) -> list[str]:
        return [header for each in self.headers.values() for header in each]


def class_key(name: str) -> str:
    """Return what two spellings of one class share: 1.0 is 1, and Yes is yes."""
    whole, _, fraction = name.strip().partition(".")
    return whole if whole.lstrip("-").isdecimal() and not fraction.strip("0") else folded(name)


def find_models(
    table: Table, typed: pd.DataFrame, free: Sequence[str], labels: Sequence[str]
) -> ModelColumns:
    """Pick the models among the `free` columns, which have no other role."""
    known = set(map(class_key, labels))
    parts = {header: _model_and_class(header, known) for header in free if ":" in header}
    classes_named = {class_key(label) for _, label in parts.values()}
    numeric = [name for name in free if _could_be_model(table, typed[name])]
    if classes_named & known or (len(labels) > 2 and len(classes_named) > 1):
        found = _by_class(parts, table.name)
        if len(labels) == 2 and len(classes_named) == 1 and set(numeric) <= set(parts):
            # forest:yes alone is one column a model, and says which label it predicts.
            others = [label for label in labels if class_key(label) not in classes_named]
            found = ModelColumns(found.headers, [*others, *found.classes])
    else:
        found = ModelColumns({name: [name] for name in numeric})
    if not found.headers:
        raise InputError(
            f"{table.name} has no column of predictions. Give each model a column of numbers, or "
            "one per class with a header such as forest:cat."
        )
    limits.check_study(len(found.headers), len(found.classes), 0, table.name)
    return found


def _could_be_model(table: Table, typed: pd.Series) -> bool:
    if typed.dtype.kind == "f":
        return not is_identifier(typed)
    # A column with a stray word, or with nothing at all, is a broken model and must be reported.
    distinct = DistinctValues(table.text(typed.name))
    return len(distinct.strays) <= len(distinct.bare) / 2


def _model_and_class(header: str, known: set[str]) -> tuple[str, str]:
    """Cut at the colon that leaves a label, as both names may hold colons. Else at the last."""
    cuts = [(header[:at].strip(), header[at + 1 :].strip()) for at in _colons(header)]
    return next((cut for cut in cuts if class_key(cut[1]) in known), cuts[-1])


def _colons(header: str) -> list[int]:
    return [position for position, character in enumerate(header) if character == ":"]


def _by_class(parts: Mapping[str, tuple[str, str]], file: str) -> ModelColumns:
    classes: dict[str, str] = {}
    spelling: dict[str, str] = {}
    headers: dict[str, dict[str, str]] = {}
    for header, (model, label) in parts.items():
        classes.setdefault(class_key(label), label)
        own = headers.setdefault(spelling.setdefault(folded(model), model), {})
        if own.setdefault(class_key(label), header) != header:
            raise InputError(f"{file} has two columns for {header!r}. Remove one.")
    for model, own in headers.items():
        if missing := [f"{model}:{label}" for key, label in classes.items() if key not in own]:
            raise InputError(
                f"{file} has no column {listing(map(repr, missing), 5)}. Every model needs one "
                f"for each class. {not_a_model()}"
            )
    ordered = {model: [own[key] for key in classes] for model, own in headers.items()}
    return ModelColumns(ordered, list(classes.values()))


def read_columns(
    table: Table, typed: pd.DataFrame, models: ModelColumns, rows: Indices, are_logits: bool
) -> Outputs:
    """Return the checked predictions of `rows`."""
    values = np.stack(
        [
            _read_model(table, typed, model, headers, rows, are_logits)
            for model, headers in models.headers.items()
        ]
    )
    require_not_probabilities(values, are_logits, table.name)
    probabilities, logits = (None, values) if are_logits else (values, None)
    return read_outputs(probabilities, logits, list(models.headers), None)


def require_not_probabilities(values: Array, are_logits: bool, file: str) -> None:
    if are_logits and values.min() >= 0 and values.max() <= 1:
        raise InputError(
            f"Every prediction in {file} is from 0 to 1, so they are probabilities. "
            f"{Option.DROP_LOGITS}."
        )


def _read_model(
    table: Table,
    typed: pd.DataFrame,
    model: str,
    headers: Sequence[str],
    rows: Indices,
    are_logits: bool,
) -> Array:
    why = f"Correct that prediction of {model!r}. {not_a_model()}"
    columns = [require_numbers(table, typed[header], why).iloc[rows] for header in headers]
    for column in columns:
        if column.isna().any():
            raise InputError(
                f"The prediction of {model!r} is missing, NaN or infinite in "
                f"{table.place(column.isna())}. Correct it, or remove the row. {not_a_model()}"
            )
        if not are_logits and (is_outside := ~column.between(-SLACK, 1 + SLACK)).any():
            percentages = " If they are percentages, divide them by 100."
            raise InputError(
                f"{column[is_outside].iloc[0]:g} in {table.place(is_outside)} is outside 0 to 1, "
                f"so it is no probability. If the predictions are logits, {Option.ADD_LOGITS}."
                f"{percentages * bool(column.between(0, 100).all())} {not_a_model()}"
            )
    values = np.column_stack(columns)
    if len(headers) == 1:
        return values[:, 0]
    sums = values.sum(axis=1)
    if not are_logits and (is_off := np.abs(sums - 1) > SUM_TOLERANCE).any():
        raise InputError(
            f"The probabilities of {model!r} (columns {listing(headers, 4)}) sum to "
            f"{sums[is_off][0]:.4g}, not to 1, in {table.unit} {columns[0].index[is_off][0]} of "
            f"{table.name}. Check that no class is missing. If they are logits, "
            f"{Option.ADD_LOGITS}."
        )
    return values
