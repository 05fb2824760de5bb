"""lam="auto" on 10,000 synthetic rows, 10 models and 100 environments, against the full search.

The full search is that of commit 423e88c: for each environment it builds the problem from the other
rows, and solves all 28 candidates from uniform weights.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.measure import HEADLINE, Check, side_by_side, speed_up
from srm_core import Study, solve
from srm_core.evaluation.screening import TIE, Candidate
from srm_core.evaluation.tuning import candidates
from srm_core.solver import Problem, Settings
from tests.support.synthetic import synthetic_study

ROUNDS, REPEATS = 2, 3


def full_search(study: Study) -> Candidate:
    settings, codes = Settings(), study.grouping().codes
    options, losses = candidates(settings), []
    for code in np.unique(codes):
        rest = Problem.from_study(study, settings, np.flatnonzero(codes != code))
        left_out = Problem.from_study(study, settings, np.flatnonzero(codes == code)).game.risk
        losses.append([left_out.at(rest.at(*each).solve().weights).risks[0] for each in options])
    means = np.mean(losses, axis=0)
    return options[int(np.argmax(means <= means.min() + TIE))]


def run() -> Iterator[Check]:
    # A study remembers its choice, so each timing gets its own copy.
    copies = [synthetic_study(**{**HEADLINE, "environments": 100}) for _ in range(ROUNDS * REPEATS)]
    study, choices = copies[0], set()

    def ours() -> None:
        solution = solve(copies.pop(), lam="auto")
        choices.add((solution.lam, solution.shrinkage))

    times = side_by_side(ours, lambda: choices.add(full_search(study)), ROUNDS, REPEATS)
    yield Check("different choices", len(choices) - 1, at_most=0, detail=f"(λ, μ) in {choices}")
    yield speed_up("times faster", times, 10)
