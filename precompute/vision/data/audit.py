"""Say, before any training, what could make an image study's scores misleading."""

from collections.abc import Sequence

import numpy as np

from precompute.progress import console
from precompute.vision.data.collection import Collection
from precompute.vision.data.designs import Design
from srm_core.arrays import Array
from srm_core.errors import listing


def warn_of_classes(collection: Collection, designs: Sequence[Design], trains: bool) -> None:
    labels, places = collection.labels, collection.environments
    pairs = np.unique(np.column_stack([labels.codes, places.codes]), axis=0)
    if lonely := np.compress(np.bincount(pairs[:, 0]) == 1, labels.names).tolist():
        console.print(
            f"Only one environment has these classes: {listing(lonely)}. If one is a stray or a "
            "misspelling, remove it, because it takes a place in the order of the classes."
        )
    for held_out, design in {design.held_out: design for design in designs if trains}.items():
        seen = labels.take(design.train).names
        if unseen := [name for name in labels.names if name not in seen]:
            console.print(f"With {held_out} held out, no training image shows: {listing(unseen)}.")


def warn_of_copies(collection: Collection, digests: Array, designs: Sequence[Design]) -> None:
    """Name identical files on both sides of a split. Public data sets have some, so go on."""
    for held_out, design in {design.held_out: design for design in designs}.items():
        tests = np.concatenate(list(design.evaluation.values()))
        for what, rows, earlier in (
            ("fitting", design.fit, design.train),
            ("test", tests, np.concatenate([design.train, design.fit])),
        ):
            originals = dict(zip(digests[earlier], earlier, strict=True))
            if copies := [row for row in rows if digests[row] in originals]:
                pair = collection.paths[[copies[0], originals[digests[copies[0]]]]]
                console.print(
                    f"Warning: with {held_out} held out, {len(copies):,} of the {len(rows):,} "
                    f"{what} images are copies of images that are learned from, such as {pair[0]} "
                    f"of {pair[1]}. They flatter the scores, so remove them."
                )
