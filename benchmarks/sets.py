"""χ², TV, CVaR, Wasserstein and regression against cvxpy: 10,000 rows, 10 models, 20 environments.

The rows are synthetic. Ours is the whole public call, from uniform weights, on a study that has
been solved before, as it has when a slider moves. cvxpy is handed the prior and the costs.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

from benchmarks.forms import working
from benchmarks.measure import Check, side_by_side, speed_up
from srm_core import Study, solve
from srm_core.solver import Problem, Settings
from tests.support.oracles import cvxpy_solve, transport_costs
from tests.support.synthetic import regression_arrays, synthetic_arrays

SIZE = {"rows": 10_000, "models": 10, "environments": 20}
FORMS = ({"lam": 0.05}, {"tau": 0.1})  # under each set, both lie between the prior and Group DRO


def against_cvxpy(
    name: str, arrays: dict[str, Any], at_least: float, rounds: int, **options: Any
) -> Iterator[Check]:
    study = Study.from_arrays(**arrays)
    solution = solve(study, **options)
    costs = transport_costs(Problem.from_study(study, Settings()).graph)
    peer, value = working(partial(cvxpy_solve, arrays, solution.prior, costs=costs, **options))
    yield Check(f"{name}: distance from cvxpy's value", abs(value - solution.value), at_most=1e-6)
    times = side_by_side(partial(solve, study, **options), peer, rounds, repeats=15)
    yield speed_up(f"{name}: times faster", times, at_least)


def run() -> Iterator[Check]:
    arrays = synthetic_arrays(**SIZE, classes=2)
    for key in ("chi2", "tv", "cvar", "wasserstein"):
        for form in FORMS:
            yield from against_cvxpy(f"{key}, {form}", arrays, 50, 1, divergence=key, **form)
    for form in ({"lam": 1.0}, {"tau": 0.1}):
        yield from against_cvxpy(f"regression, {form}", regression_arrays(**SIZE), 100, 5, **form)
