"""A cold solve at λ = 1: 10,000 synthetic rows, 10 models, 15 environments.

Ours is the whole public call: it builds the graph and the prior, and starts from uniform weights.
cvxpy and SLSQP are handed the prior. SLSQP uses the same sorted rows and objective as we do.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.optimize import minimize

from benchmarks.measure import HEADLINE, Check, side_by_side, speed_up
from srm_core import Study, solve
from srm_core.solver import Problem, Settings
from tests.support.oracles import cvxpy_solve
from tests.support.synthetic import synthetic_arrays

GAP = 1e-7


def slsqp_solver(study: Study) -> Callable[[], float]:
    """Return SLSQP on our own objective and gradient, at the loosest tolerance that reaches GAP."""
    game = Problem.from_study(study, Settings()).game
    count = game.risk.model_count

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        point = game.risk.at(weights)
        mixture = game.respond(point.risks, 1.0)
        return game.payoff(point, mixture, 1.0), point.gradient(mixture)

    def gap_at(tolerance: float) -> float:
        weights = minimize(
            objective,
            np.full(count, 1 / count),
            jac=True,
            method="SLSQP",
            bounds=[(0, 1)] * count,
            constraints={"type": "eq", "fun": lambda w: w.sum() - 1, "jac": np.ones_like},
            options={"ftol": tolerance, "maxiter": 500},
        )
        return float(weights.jac @ weights.x - weights.jac.min())

    tolerances = 10.0 ** -np.arange(6, 17)
    tolerance = next((each for each in tolerances if gap_at(each) <= GAP), tolerances[-1])
    return lambda: gap_at(tolerance)


def run() -> Iterator[Check]:
    arrays = synthetic_arrays(**HEADLINE)
    study = Study.from_arrays(**arrays)
    solution = solve(study)
    slsqp = slsqp_solver(study)

    def ours() -> object:
        return solve(study)

    def cvxpy() -> float:
        return cvxpy_solve(arrays, solution.prior, lam=1.0)[0]

    yield Check("gap", solution.gap, at_most=GAP, detail=f"SLSQP's is {slsqp():.1e}")
    yield Check("distance from cvxpy's value", abs(cvxpy() - solution.value), at_most=1e-6)
    yield speed_up("times faster than cvxpy", side_by_side(ours, cvxpy, 5, repeats=9), 100)
    yield speed_up("times faster than SLSQP", side_by_side(ours, slsqp, 200), 2)
    times = side_by_side(ours, lambda: solve(study, solver="gda"), 100)
    yield speed_up("times faster than the paper's 100 steps", times, 5)
