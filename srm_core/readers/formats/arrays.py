"""NumPy's files: a bare .npy array, or an .npz named like the arguments of `Study.from_arrays`."""

import io
from dataclasses import dataclass
from zipfile import ZipFile

import numpy as np
import pandas as pd

from srm_core import limits
from srm_core.arrays import Array
from srm_core.errors import InputError, listing
from srm_core.readers.formats.request import Request
from srm_core.readers.formats.typed import table_of_frame
from srm_core.readers.table import Table, stem_of
from srm_core.study.building import name_of

OUTPUTS = ("probabilities", "logits", "predictions")
RESERVED = (*OUTPUTS, "features", "model_names", "class_names")
NO_PICKLE = "Objects are not unpickled: save it with .astype(str)."


@dataclass(frozen=True)
class Arrays:
    arrays: dict[str, Array]
    kind: str  # one of OUTPUTS
    table: Table  # the arrays with one value a row

    def names(self, key: str) -> list[str] | None:
        return [name_of(each) for each in self.arrays[key].flat] if key in self.arrays else None


def is_npz(name: str) -> bool:
    return name.casefold().endswith(".npz")


def read_npy(content: bytes, request: Request) -> Table:
    """An array has no headers, so its columns are called after its file. Rows are its long side."""
    with request.reporting_damage(f"is not a whole array. {NO_PICKLE}"):
        values, stem = np.load(io.BytesIO(content), allow_pickle=False), stem_of(request.name)
        values = values.squeeze()
        if values.ndim == 3:
            models = {f"{stem} {n + 1}": pd.DataFrame(each) for n, each in enumerate(values)}
            frame = pd.concat(models, axis="columns")
        elif values.ndim == 2:
            frame = pd.DataFrame(values if len(values) > len(values.T) else values.T)
        else:
            frame = pd.DataFrame({stem: values})
    return table_of_frame(frame, request.name, request.share)


def read_npz(content: bytes, name: str, share: float = 1) -> Arrays:
    arrays, request = {}, Request(name)
    with request.reporting_damage("is not a whole .npz file. Write it with numpy.savez."):
        limits.check_archive(ZipFile(io.BytesIO(content)), name, share)
        stored = np.load(io.BytesIO(content), allow_pickle=False)
    for key in stored:
        with request.reporting_damage(f"cannot be read at {key!r}. {NO_PICKLE}"):
            arrays[key] = np.asarray(stored[key])
    # Beside probabilities, `predictions` is just the predicted classes.
    kinds = [key for key in OUTPUTS[:2] if key in arrays] or list(arrays.keys() & OUTPUTS)
    if len(kinds) != 1:
        raise InputError(
            f"{name} needs one array called probabilities or logits, or predictions for "
            f"regression, and has: {listing(arrays)}."
        )
    shape = arrays[kinds[0]].shape
    if len(shape) not in (2, 3):
        raise InputError(
            f"{kinds[0]} in {name} has shape {shape}. Save (models, rows, classes), or "
            "(models, rows) for two classes or regression."
        )
    limits.check_study(shape[0], max(shape[2:], default=2), 0, name)
    columns = {
        key: values for key, values in arrays.items() if key not in RESERVED and values.ndim == 1
    }
    kept = {key: values for key, values in columns.items() if len(values) == shape[1]}
    uneven = {key: f"{len(each):,} values" for key, each in columns.items() if key not in kept}
    if "labels" in uneven or (uneven and not kept):
        raise InputError(
            f"{kinds[0]} in {name} has shape {shape}, so {shape[1]:,} rows, but "
            f"{listing(f'{key} has {size}' for key, size in uneven.items())}. Save one value per "
            "row, and check that the shape starts (models, rows)."
        )
    table = table_of_frame(pd.DataFrame(kept), name, share)
    table.notes.extend(
        f"Left out {key!r}: it has {size} for {shape[1]:,} rows." for key, size in uneven.items()
    )
    return Arrays(arrays, kinds[0], table)
