"""`python -m benchmarks.pacs_tables STUDY ...`: the tables of docs/results/pacs.md, in Markdown.

Each cell is an accuracy in percent, averaged over the trials. Its interval against uniform weights
resamples the test images within each domain, with every trial and corruption of an image together.
"""

import sys
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from srm_core import Study
from srm_core.arrays import Matrix
from srm_core.evaluation.methods import METHODS
from srm_core.metrics import ACCURACY
from srm_core.metrics.difference import RESAMPLES, percentile_intervals
from srm_core.solver import Settings
from srm_core.study.scores import predict

Hits = dict[str, list[Matrix]]  # by column: (methods, images), one per trial and corruption


def hits_of(studies: Sequence[Study]) -> tuple[Hits, Hits]:
    """Return where each method is right: by held-out domain, and by corruption family."""
    domains, families = defaultdict(list), defaultdict(list)
    for study in studies:
        fitted = [method.fit(study, Settings(), None) for method in METHODS.values()]
        found = {
            name: np.array([predict(split, each).argmax(axis=1) for each in fitted]) == split.labels
            for name, split in study.splits.items()
        }
        domains[study.tags["held_out"]].append(found["test-ood"])
        for name, split in study.splits.items():
            if family := split.tags.get("family"):
                same_images = np.isin(study.splits["test-ood"].row_ids, split.row_ids)
                families["Clean"].append(found["test-ood"][:, same_images])
                families[family].append(found[name])
    return domains, families


def resampled(hits: list[Matrix], seed: int) -> Matrix:
    """Return (1 + resamples, methods) accuracies, of which the first are those observed."""
    by_image = np.mean(hits, axis=0)
    count = by_image.shape[1]
    counts = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    return np.vstack([np.ones(count), counts]) @ by_image.T / count


def print_table(columns: dict[str, Matrix], tested: Sequence[str]) -> None:
    uniform = list(METHODS).index("uniform")
    leads = [percentile_intervals(columns[at] - columns[at][:, [uniform]]) for at in tested]
    header = ["Method", *columns, *(f"{name} minus uniform" for name in tested)]
    rows = [header, ["---"] * len(header)]
    for number, method in enumerate(METHODS.values()):
        scores = [f"{100 * each[0, number]:.1f}" for each in columns.values()]
        gains = [each[number].text(ACCURACY) if number != uniform else "" for each in leads]
        rows.append([method.title, *scores, *gains])
    print("\n".join(f"| {' | '.join(row)} |" for row in rows), end="\n\n")


def main(names: Sequence[str]) -> None:
    domains, families = hits_of(list(map(Study.open, names)))
    columns = {name: resampled(domains[name], seed) for seed, name in enumerate(sorted(domains))}
    print_table(columns | {"Mean": np.mean(list(columns.values()), axis=0)}, ["Mean"])
    if families:
        columns = {name: resampled(hits, 0) for name, hits in families.items()}
        print_table(columns, [name for name in columns if name != "Clean"])


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
