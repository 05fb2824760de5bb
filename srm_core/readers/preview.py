"""A first look at an uploaded file, with a guess at each column's role for the user to correct."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from srm_core.errors import InputError
from srm_core.limits import MOST_CLASSES, MOST_ENVIRONMENTS, UPLOAD_SHARE
from srm_core.readers.formats.arrays import is_npz, read_npz
from srm_core.readers.guessing import is_identifier, words_of
from srm_core.readers.holdout import BLANK
from srm_core.readers.reading import parse_table
from srm_core.readers.values import category_names, typed_columns
from srm_core.study.building import Categories

SHOWN_ROWS, SAMPLED_ROWS = 5, 2000
# The likeliest first.
TARGET_WORDS = "target label labels y truth actual outcome class churn churned survived default"
ENVIRONMENT_WORDS = (
    "environment environments env domain site hospital year quarter month season region country "
    "state city market store cohort batch source occupation"
)
OUTPUT_WORDS = {"p", "prob", "proba", "probability", "pred", "prediction", "model"}
LEAST_ENVIRONMENT_ROWS, LARGEST_SHARE, HELD_OUT_SHARE = 10, 0.8, 0.15
AGREEMENT = 0.5  # the correlation that models of one target can be expected to have


@dataclass(frozen=True)
class Preview:
    head: pd.DataFrame
    unit: str  # what its index counts
    rows: int
    values: dict[str, dict[str, int]]  # with their rows, for columns that have few of them
    identifiers: list[str]
    texts: list[str]  # the columns that are not numbers
    notes: list[str]
    decimal_question: str | None
    target: str
    environment: str | None
    outputs: list[str]  # the columns that look like predictions
    are_logits: bool
    arrays: str | None  # for an .npz file, which has predictions that are no columns


def preview_of(content: bytes, name: str) -> Preview:
    npz = read_npz(content, name, UPLOAD_SHARE) if is_npz(name) else None
    table, question = npz.table if npz else parse_table(content, name, share=UPLOAD_SHARE), None
    try:
        typed, notes = typed_columns(table)
    except InputError as error:
        (typed, notes), question = typed_columns(table, "."), str(error)
    values = {}
    for header, column in table.cells.items():
        if 2 <= column.nunique() <= MOST_CLASSES:
            counts = (
                category_names(table.text(header), typed[header]).replace("", BLANK).value_counts()
            )
            ordered = Categories.from_values(counts.index.to_numpy(object)).names
            values[header] = {each: int(counts[each]) for each in ordered}
    identifiers = [header for header, column in typed.items() if is_identifier(column)]
    classes = [each for each in values if each not in identifiers and _is_discrete(typed[each])]
    if not classes:
        raise InputError(
            f"No column of {name} looks like classes: a target has from 2 to {MOST_CLASSES:,} "
            "different values. Add one, or cut a continuous column into a few bands."
        )
    target = _likeliest(classes, TARGET_WORDS) or min(
        reversed(classes), key=lambda each: len(set(values[each]) - {BLANK})
    )
    places = [each for each in classes if each != target and _divides_well(values[each])]
    outputs, are_logits = _outputs(typed.head(SAMPLED_ROWS).drop(columns=classes))
    shape = npz and npz.arrays[npz.kind].shape
    first = replace(table, cells=table.cells.head(SHOWN_ROWS))
    return Preview(
        head=pd.DataFrame({header: first.text(header) for header in first.cells}, dtype=object),
        unit=table.unit,
        rows=len(typed),
        values=values,
        identifiers=identifiers,
        texts=[header for header, column in typed.items() if column.dtype == object],
        notes=[*table.notes, *notes],
        decimal_question=question,
        target=target,
        environment=_likeliest(places, ENVIRONMENT_WORDS),
        outputs=outputs,
        are_logits=npz.kind == "logits" if npz else are_logits,
        arrays=f"{npz.kind} of shape {shape}" if npz else None,
    )


def usual_holdout(counts: Mapping[str, int]) -> list[str]:
    """Return the last few values, which for years are the latest, with enough rows to score on."""
    rest, total = [each for each in counts if each != BLANK], sum(counts.values())
    chosen: list[str] = []
    while len(rest) > 2 and sum(counts[each] for each in chosen) < HELD_OUT_SHARE * total:
        chosen.insert(0, rest.pop())
    return chosen


def _divides_well(counts: Mapping[str, int]) -> bool:
    sizes = list(counts.values())
    is_few = len(sizes) <= MOST_ENVIRONMENTS and np.median(sizes) >= LEAST_ENVIRONMENT_ROWS
    return bool(is_few and max(sizes) <= LARGEST_SHARE * sum(sizes))


def _is_discrete(column: pd.Series) -> bool:
    return column.dtype == object or not (column.dropna() % 1).any()


def _likeliest(headers: Sequence[str], words: str) -> str | None:
    named = (each for word in words.split() for each in headers if word in words_of(each))
    return next(named, None)


def _outputs(rest: pd.DataFrame) -> tuple[list[str], bool]:
    """Return the columns that look like models' predictions, and whether they are logits."""
    fractional = rest[[header for header, column in rest.items() if not _is_discrete(column)]]
    is_share = (fractional.min() >= 0) & (fractional.max() <= 1)
    by_class = [header for header in fractional if ":" in header]
    if len(by_class) >= 4 and len({header.rpartition(":")[2] for header in by_class}) < len(
        by_class
    ):
        return by_class, not is_share[by_class].all()
    shares = list(is_share.index[is_share])
    if sum(":" in header or bool(words_of(header) & OUTPUT_WORDS) for header in shares) >= 2:
        return shares, False
    is_signed = (fractional.min() < 0) & (fractional.max() > 0)
    for are_logits, columns in enumerate((is_share.index[is_share], is_signed.index[is_signed])):
        pairs = np.triu_indices(min(len(columns), 50), k=1)
        agreement = pd.Series(fractional[columns[:50]].corr().to_numpy()[pairs]).dropna()
        if len(agreement) and agreement.median() > AGREEMENT:
            return list(columns), bool(are_logits)
    return [], False
