"""Read a NumPy .npz file, whose arrays are named like the arguments of `Study.from_arrays`."""

import io
from dataclasses import dataclass
from zipfile import ZipFile

import numpy as np
import pandas as pd

from srm_core import limits
from srm_core.arrays import Array
from srm_core.errors import InputError, listing
from srm_core.readers.formats.damage import reporting_damage
from srm_core.readers.formats.typed import table_of_frame
from srm_core.readers.table import Table
from srm_core.study.building import name_of

OUTPUTS = ("probabilities", "logits")
RESERVED = (*OUTPUTS, "features", "model_names", "class_names")


@dataclass(frozen=True)
class Arrays:
    arrays: dict[str, Array]
    kind: str  # one of OUTPUTS
    table: Table  # the arrays with one value a row

    def names(self, key: str) -> list[str] | None:
        return [name_of(each) for each in self.arrays[key].flat] if key in self.arrays else None


def is_npz(name: str) -> bool:
    return name.casefold().endswith(".npz")


def read_npz(content: bytes, name: str, share: float = 1) -> Arrays:
    arrays = {}
    with reporting_damage(name, "is not a whole .npz file. Write it with numpy.savez."):
        limits.check_archive(ZipFile(io.BytesIO(content)), name, share)
        stored = np.load(io.BytesIO(content), allow_pickle=False)
    for key in stored:
        advice = f"cannot be read at {key!r}. Objects are not unpickled: save it with .astype(str)."
        with reporting_damage(name, advice):
            arrays[key] = np.asarray(stored[key])
    kinds = [key for key in OUTPUTS if key in arrays]
    if len(kinds) != 1:
        raise InputError(
            f"{name} needs one array called probabilities or logits, and has: {listing(arrays)}."
        )
    shape = arrays[kinds[0]].shape
    if len(shape) not in (2, 3):
        raise InputError(
            f"{kinds[0]} in {name} has shape {shape}. Save (models, rows, classes), or "
            "(models, rows) for two classes."
        )
    columns = {
        key: values for key, values in arrays.items() if key not in RESERVED and values.ndim == 1
    }
    if not any(len(values) == shape[1] for values in columns.values()):
        raise InputError(
            f"{kinds[0]} in {name} has shape {shape}, and no array has a label for each of its "
            f"{shape[1]:,} rows. Add `labels`, and check that the shape starts (models, rows)."
        )
    limits.check_shape(shape[1], len(columns), name, share)
    limits.check_study(shape[0], max(shape[2:], default=2), 0, name)
    kept = {key: values for key, values in columns.items() if len(values) == shape[1]}
    table = table_of_frame(pd.DataFrame(kept), name)
    table.notes.extend(
        f"Left out {key!r}: it has {len(values):,} values for {shape[1]:,} rows."
        for key, values in columns.items()
        if key not in kept
    )
    return Arrays(arrays, kinds[0], table)
