"""Read one cached output by image, however it is spread over shards."""

from collections.abc import Sequence

import numpy as np

from precompute.vision.compute.cache import load_array
from precompute.vision.compute.inference import Request
from precompute.vision.compute.workers import WorkerSettings
from srm_core.arrays import Array, Indices


class CachedOutput:
    def __init__(self, requests: Sequence[Request], output: str, workers: WorkerSettings) -> None:
        self._files = [each.file(workers, output) for each in requests]
        self._rows = np.concatenate([each.shard.rows[each.wanted] for each in requests])
        self._starts = np.cumsum([0, *(len(each.wanted) for each in requests)])

    def __getitem__(self, rows: Indices) -> Array:
        """Return the output for some rows of the collection, in any order and with repeats."""
        places = np.searchsorted(self._rows, rows)
        assert np.array_equal(self._rows[places], rows), "these rows were never computed"
        shards = np.searchsorted(self._starts, places, side="right") - 1
        # A mapping is dropped after each shard, so the files never add up in memory.
        pieces = [
            load_array(self._files[shard])[places[shards == shard] - self._starts[shard]]
            for shard in np.unique(shards)
        ]
        return np.concatenate(pieces)[np.argsort(np.argsort(shards, kind="stable"))]
