"""Newton's method for λ > 0, where the inner maximum is smooth and convex in the weights."""

from srm_core.arrays import Matrix, Vector
from srm_core.solver.game import MOST_LAM, TOLERANCE, Game, Saddle
from srm_core.solver.simplex import minimise_quadratic
from srm_core.tasks import RiskAt

MOST_STEPS = 15
SETTLED = 1e-5
STEP_LENGTHS = [0.4**power for power in range(8)]


def newton(game: Game, lam: float, start: RiskAt) -> Saddle:
    """Return the last iterate. Its gap shows whether the method got there."""
    point, mixture = start, game.respond(start.risks, lam)
    value = game.payoff(point, mixture, lam)
    curvature, last_room = None, 0.0
    for step in range(MOST_STEPS + 1):
        slope = game.slope(point, point.gradient(mixture))
        room = float(slope @ point.weights - slope.min())  # the most that the tangent can fall
        if room <= TOLERANCE or step == MOST_STEPS:
            break
        # The Hessian is most of a step's cost, and close to the optimum it hardly changes.
        if curvature is None or room > min(SETTLED, last_room / 100):
            curvature = outer_curvature(game, mixture, lam, *point.derivatives(mixture))
        last_room = room
        target = minimise_quadratic(curvature, slope, point.weights)
        promised = slope @ (target - point.weights)
        for length in STEP_LENGTHS:
            trial = game.risk.at((1 - length) * point.weights + length * target)
            response = game.respond(trial.risks, lam)
            reached = game.payoff(trial, response, lam)
            # The last steps still shrink the gap when the value moves by less than round-off.
            if reached <= value + 0.1 * length * promised + 1e-14:
                point, mixture, value = trial, response, reached
                break
        else:
            break
    return Saddle(point, mixture, lam, game.upper_bound(point, mixture, lam), value - room)


def outer_curvature(
    game: Game, mixture: Vector, lam: float, jacobian: Matrix, hessian: Matrix
) -> Matrix:
    """Return the inner maximum's Hessian, given the best response and the risks' derivatives."""
    if lam <= MOST_LAM:
        hessian = hessian + game.smooth.response_curvature(mixture, jacobian) / lam
    return game.curvature(hessian)
