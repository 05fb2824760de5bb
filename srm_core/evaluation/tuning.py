"""Choose λ and shrinkage by holding out one training environment at a time."""

from dataclasses import replace
from functools import lru_cache
from itertools import product

import numpy as np

from srm_core.arrays import Indices, Matrix
from srm_core.solver import Problem, Settings, Solution
from srm_core.solver.settings import DEFAULT_LAM
from srm_core.study import Study

# Ties go to the earlier value: the more even weights, then the more restrained adversary.
SHRINKAGES = (1.0, 0.1, 0.01, 0.0)
LAMS = (np.inf, 3.0, 1.0, 0.3, 0.1, 0.03, 0.0)


def solve_with(study: Study, settings: Settings) -> Solution:
    """Solve on the fitting rows, first choosing λ if it is "auto"."""
    solution = Problem.from_study(study, tuned(study, settings)).solve()
    if settings.lam != "auto":
        return solution
    shown = "∞" if solution.lam == np.inf else f"{solution.lam:g}"
    note = (
        f"λ = {shown} with shrinkage {solution.shrinkage:g} had the lowest mean log loss when each "
        "training environment was held out in turn. No test row was seen."
        if len(solution.environments) > 1
        else "With one environment λ has no effect, so nothing was tuned."
    )
    return replace(solution, notes=[*solution.notes, note])


def tuned(study: Study, settings: Settings, rows: Indices | None = None) -> Settings:
    """Return the settings with "auto" replaced by the λ and shrinkage that it chooses."""
    if settings.lam != "auto":
        return settings
    return _tuned(study, settings, tuple(range(len(study.fit)) if rows is None else rows.tolist()))


@lru_cache(8)  # every baseline asks again, for each fold of a cross-fit
def _tuned(study: Study, settings: Settings, used: tuple[int, ...]) -> Settings:
    rows = np.array(used)
    if len(np.unique(study.grouping(settings.grouping).codes[rows])) < 2:
        return replace(settings, lam=DEFAULT_LAM)
    candidates, losses = held_out_losses(study, settings, rows)
    means = losses.mean(axis=1)
    lam, shrinkage = candidates[int(np.argmax(means <= means.min() + 1e-7))]
    return replace(settings, lam=lam, shrinkage=shrinkage)


def held_out_losses(
    study: Study, settings: Settings, rows: Indices | None = None
) -> tuple[list[tuple[float, float]], Matrix]:
    """Return the (λ, shrinkage) candidates, and each one's loss on each left-out environment."""
    rows = np.arange(len(study.fit)) if rows is None else rows
    codes = study.grouping(settings.grouping).codes[rows]
    shrinkages = (settings.shrinkage,) if settings.shrinkage else SHRINKAGES
    candidates = [(lam, shrinkage) for shrinkage, lam in product(shrinkages, LAMS)]
    losses = []
    for code in np.unique(codes):
        # The graph and its prior are rebuilt without the left-out environment.
        rest = Problem.from_study(study, settings, rows[codes != code])
        left_out = Problem.from_study(study, settings, rows[codes == code]).game.risk
        losses.append([left_out.at(rest.at(*each).solve().weights).risks[0] for each in candidates])
    return candidates, np.array(losses).T
