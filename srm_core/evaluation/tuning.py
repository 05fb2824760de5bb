"""Choose λ and shrinkage by holding out one training environment at a time."""

from dataclasses import replace
from functools import lru_cache
from itertools import product

import numpy as np

from srm_core.arrays import Indices, Matrix
from srm_core.evaluation.screening import MANY_ENVIRONMENTS, TIE, Candidate, screened_losses
from srm_core.solver import Problem, Settings, Solution
from srm_core.solver.settings import DEFAULT_LAM
from srm_core.study import Study
from srm_core.tasks import TASKS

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
        f"λ = {shown} with shrinkage {solution.shrinkage:g} had the lowest mean "
        f"{TASKS[study.task].loss_name} when each training environment was held out in turn. "
        "No test row was seen."
        if len(solution.environments) > 1
        else "With one environment λ has no effect, so nothing was tuned."
    )
    return replace(solution, notes=[*solution.notes, note])


def tuned(study: Study, settings: Settings, rows: Indices | None = None) -> Settings:
    """Return the settings with "auto" replaced by the λ and shrinkage that it chooses."""
    if settings.lam != "auto":
        return settings
    return _tuned(study, settings, None if rows is None else tuple(rows.tolist()))


@lru_cache(8)  # every baseline asks again, for each fold of a cross-fit
def _tuned(study: Study, settings: Settings, rows: tuple[int, ...] | None) -> Settings:
    problem = Problem.from_study(study, settings, None if rows is None else np.array(rows))
    count, options = len(problem.environments), candidates(settings)
    if count < 2:
        return replace(settings, lam=DEFAULT_LAM)
    is_quick = count >= MANY_ENVIRONMENTS and settings.solver == "exact"
    means = (screened_losses if is_quick else held_out_losses)(problem, options).mean(axis=1)
    lam, shrinkage = options[int(np.argmax(means <= means.min() + TIE))]
    return replace(settings, lam=lam, shrinkage=shrinkage)


def candidates(settings: Settings) -> list[Candidate]:
    shrinkages = (settings.shrinkage,) if settings.shrinkage else SHRINKAGES
    return [(lam, shrinkage) for shrinkage, lam in product(shrinkages, LAMS)]


def held_out_losses(problem: Problem, options: list[Candidate]) -> Matrix:
    """Return each candidate's risk on each environment, when fitted without that environment."""
    risk, losses = problem.game.risk, []
    for position in range(len(problem.environments)):
        rest = problem.without(position)
        losses.append([risk.at(rest.at(*each).solve().weights).risks[position] for each in options])
    return np.array(losses).T
