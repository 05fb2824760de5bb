"""Score new rows with a study's saved pool."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost

from precompute.progress import console
from precompute.tables.boosting import pool_logits
from precompute.tables.encoding import Encoding
from srm_core.arrays import Array, Vector
from srm_core.charts.text_table import TextTable
from srm_core.errors import InputError, listing
from srm_core.readers import Table, read_table
from srm_core.readers.outputs import class_key
from srm_core.readers.values import require_numbers, typed_columns
from srm_core.study import Study
from srm_core.study.files import reporting_damage
from srm_core.study.pieces import BLOCK_VALUES, by_class, probabilities_of
from srm_core.tasks import TASKS


def load_pool(study: Study) -> tuple[Encoding, list[xgboost.Booster]]:
    part = study.parts.get("models")
    if part is None or part.description.get("library") != "xgboost":
        raise InputError(
            "This study holds predictions but no XGBoost models, so it cannot score new rows. "
            "Apply the weights from `srm-lab solve` to your own models, or train a pool with "
            "`python -m precompute table`."
        )
    with reporting_damage(Path("models")):
        saved = [part.files[f"{number}.ubj"] for number in range(len(study.models))]
        boosters = [xgboost.Booster(model_file=bytearray(each)) for each in saved]
        return Encoding(dict(part.description["columns"])), boosters


def table_logits(study: Study, inputs: pd.DataFrame) -> Array:
    """Return the saved pool's logits on rows that are typed as its training rows were."""
    encoding, boosters = load_pool(study)
    return pool_logits(boosters, encoding.codes(inputs))


def scored_csv(
    study: Study,
    path: Path,
    weights: Vector,
    combine: str,
    keep: Sequence[str],
    decimal: str | None,
) -> Iterator[str]:
    """Check the whole file, then return its scores as pieces of CSV."""
    encoding, boosters = load_pool(study)
    table = read_table(path, expected=list(encoding.categories))
    kept = table.columns(keep)
    copied = pd.DataFrame({each: table.text(each) for each in kept}, table.cells.index)
    for note in table.notes:
        console.print(note)
    inputs = encoding.codes(_inputs(table, encoding, decimal))
    used = np.flatnonzero(weights)
    header = [table.unit, *copied, "prediction", *(f"probability:{c}" for c in study.classes)]
    step = max(1, BLOCK_VALUES // (len(boosters) * len(study.classes)))

    def piece(start: int) -> str:
        logits = pool_logits([boosters[each] for each in used], inputs[start : start + step])
        each_model = probabilities_of(by_class(logits)).transpose(0, 2, 1)
        probabilities = TASKS["classification"].combine(each_model, weights[used], combine)
        lines = copied.iloc[start : start + step].itertuples(name=None)
        first, *rest = (
            [*map(str, line), study.classes[row.argmax()], *(f"{each:.6g}" for each in row)]
            for line, row in zip(lines, probabilities, strict=True)
        )
        return TextTable(first, rest).csv()

    return chain([TextTable(header, []).csv()], map(piece, range(0, len(inputs), step)))


def _inputs(table: Table, encoding: Encoding, decimal: str | None) -> pd.DataFrame:
    """Type each column as it was in training, whatever these few rows would suggest."""
    if missing := [repr(name) for name in encoding.categories if table.find(name) is None]:
        raise InputError(
            f"{table.name} has no column {listing(missing)}, which the models were trained on. "
            f"Add it; blank cells count as missing. The file has: {listing(table.cells)}."
        )
    numeric = [table.column(name) for name, known in encoding.categories.items() if known is None]
    typed, _ = typed_columns(table.with_columns(numeric), decimal)
    why = "The models were trained on numbers there. Correct it, or leave it blank."
    return pd.DataFrame(
        {
            name: require_numbers(table, typed[table.column(name)], why)
            if known is None
            else _known_names(table.text(table.column(name)), known)
            for name, known in encoding.categories.items()
        }
    )


def _known_names(column: pd.Series, known: Sequence[str]) -> pd.Series:
    exact, spelling = set(known), {class_key(name): name for name in known}
    names = {
        value: value if value in exact else spelling.get(class_key(value))
        for value in column.unique()
    }
    if unseen := [value for value, name in names.items() if name is None and value]:
        console.print(
            f"Column {column.name!r} has values that no model saw, in "
            f"{column.isin(unseen).sum():,} of {len(column):,} rows: "
            f"{listing(map(repr, unseen), 3)}. They count as missing."
        )
    return column.astype(object).map(names)
