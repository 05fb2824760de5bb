"""Score a method on rows that its weights were not fitted on."""

import numpy as np

from srm_core.arrays import Indices, Vector
from srm_core.errors import InputError, require_one_of
from srm_core.evaluation.baselines import Fit
from srm_core.solver import Settings
from srm_core.study import Study
from srm_core.study.scores import Outcomes, score_rows

CROSS_FIT = "cross-fit"
FOLDS = 5
SPLIT_WORDS = {
    "test-ood": "held-out",
    "val-ood": "held-out validation",
    "test-id": "in-distribution test",
}


def split_names(study: Study) -> list[str]:
    """Return the splits that a study can be scored on, the default first."""
    return sorted(study.splits, key=lambda name: name != "test-ood") or [CROSS_FIT]


def describe_rows(split: str, count: int) -> str:
    if split == CROSS_FIT:
        return f"{count:,} cross-fitted rows (this study holds none out)"
    return f"{count:,} {SPLIT_WORDS.get(split, split)} rows"


def outcomes_of(
    fit: Fit, study: Study, settings: Settings, split: str, fitted: Vector | None = None
) -> Outcomes:
    """Score a method on a split. `fitted` saves refitting on all the fitting rows."""
    require_one_of(split, split_names(study), "split", "this study")
    if split in study.splits:
        weights = fit(study, settings, None) if fitted is None else fitted
        correct, loss = score_rows(study.splits[split], weights[None], settings.combine)
        return Outcomes(correct[0], loss[0], study.splits[split])

    folds = _folds(study.grouping(settings.grouping).codes)
    correct, loss = np.zeros(len(folds), dtype=bool), np.zeros(len(folds))
    for fold in np.unique(folds):
        weights = fit(study, settings, np.flatnonzero(folds != fold))
        rows = np.flatnonzero(folds == fold)
        correct[rows], loss[rows] = score_rows(study.fit, weights[None], settings.combine, rows)
    return Outcomes(correct, loss, study.fit)


def _folds(environments: Indices) -> Indices:
    """Deal each environment's rows out over the folds, in a seeded order."""
    if len(environments) < 2:
        raise InputError("One row cannot be both fitted and scored on. Add rows to the study.")
    shuffled = np.random.default_rng(0).permutation(len(environments))
    return np.argsort(np.lexsort((shuffled, environments))) % FOLDS
