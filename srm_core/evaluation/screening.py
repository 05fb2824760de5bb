"""Leave-one-out risks for many environments, without refitting the candidates that cannot win.

Weights do worse on environments that they were not fitted on, so a candidate's risks when fitted
to all are a floor under its held-out ones. One Newton step, which reads no row, raises that floor.
Only the candidate with the lowest floor is refitted, until all of its risks are exact.
The floor holds on average, not in each environment, so it never stands for just a few of them.
"""

from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np

from srm_core.arrays import Matrix, Vector
from srm_core.solver import Problem
from srm_core.solver.exact import solve_penalised
from srm_core.solver.game import Game, Saddle
from srm_core.solver.newton import outer_curvature
from srm_core.solver.risks import RiskWithout
from srm_core.solver.simplex import minimise_quadratic

TIE = 1e-7
MANY_ENVIRONMENTS = 20
SMALL_SHARE = 0.05  # leaving out more of the mixture than this takes more than one step
TRUSTED = 0.8  # of the rise that the step predicts

Candidate = tuple[float, float]  # λ and shrinkage


def screened_losses(problem: Problem, options: list[Candidate]) -> Matrix:
    """Return (candidates, environments) held-out risks: exact for the best, floors for the rest."""
    risk, count = problem.game.risk, len(problem.environments)
    wholes = [solve_penalised(replace(problem.game, shrinkage=mu), lam) for lam, mu in options]
    losses = np.array([whole.point.risks for whole in wholes])
    without = cache(problem.without)
    is_raised, done = np.zeros(len(options), dtype=bool), np.zeros(len(options), dtype=int)
    while True:
        means = losses.mean(axis=1)
        is_open = (means <= means.min() + TIE) & (done < count)
        if not is_open.any():
            return losses
        chosen = int(is_open.argmax())
        whole, (lam, mu) = wholes[chosen], options[chosen]
        if not is_raised[chosen]:
            is_raised[chosen] = True
            if lam == np.inf or (lam > 0 and problem.game.uncertainty.is_smooth):
                games = [replace(without(each).game, shrinkage=mu) for each in range(count)]
                losses[chosen] += TRUSTED * _predicted_rises(whole, games)
            continue
        end = done[chosen] + 1 if count - done[chosen] > MANY_ENVIRONMENTS else count
        for position in range(done[chosen], end):
            game = replace(without(position).game, shrinkage=mu)
            refitted = solve_penalised(game, lam, RiskWithout(risk, position).seen(whole.point))
            losses[chosen, position] = risk.at(refitted.point.weights).risks[position]
        done[chosen] = end


def _predicted_rises(whole: Saddle, games: list[Game]) -> Vector:
    """Return how far each environment's risk rises along one Newton step of the game without it."""
    point, lam, rises = whole.point, whole.lam, np.zeros(len(games))
    jacobian, hessian = point.derivatives(whole.mixture)
    for position in np.flatnonzero(whole.mixture <= SMALL_SHARE):
        game, kept = games[position], np.arange(len(games)) != position
        mixture = game.respond(point.risks[kept], lam)
        slope = game.slope(point, mixture @ jacobian[kept])
        with suppress(np.linalg.LinAlgError):  # degenerate curvature: the floor stays
            curvature = outer_curvature(game, mixture, lam, jacobian[kept], hessian)
            target = minimise_quadratic(curvature, slope, point.weights)
            rises[position] = jacobian[position] @ (target - point.weights)
    return rises
