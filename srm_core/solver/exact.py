"""The exact solver for both forms: the penalty λ (Eq. 9) and the budget τ (Eq. 8)."""

from contextlib import suppress

import numpy as np
from scipy.optimize import brentq

from srm_core.solver.game import MOST_LAM, TOLERANCE, Game, Saddle
from srm_core.solver.interior import interior_point
from srm_core.solver.newton import newton
from srm_core.solver.simplex import uniform
from srm_core.tasks import RiskAt

LEAST_SMOOTH_LAM = 1e-5  # below this the inner maximum is too near a kink for Newton's method


def solve_penalised(game: Game, lam: float, start: RiskAt | None = None) -> Saddle:
    """Solve for λ. Without `start` the answer depends on nothing but the game."""
    if lam == 0:
        return interior_point(game.unrestricted(), 0.0)
    found = []
    if lam >= LEAST_SMOOTH_LAM:
        with suppress(np.linalg.LinAlgError):  # degenerate curvature: the other method copes
            found.append(newton(game, lam, start or game.risk.at(uniform(game.risk.model_count))))
    if not found or found[0].gap > 3 * TOLERANCE:
        found.append(interior_point(game, lam))
    return min(found, key=lambda saddle: saddle.gap)


def loosest_saddle(game: Game) -> Saddle:
    """Return the limit as λ falls to 0: Group DRO over the environments that D allows."""
    return interior_point(game, 0.0)


def solve_budgeted(game: Game, tau: float) -> Saddle:
    """Solve for τ, by finding the multiplier λ whose solution spends exactly that budget."""
    if tau == 0:
        return solve_penalised(game, np.inf)
    if tau == np.inf:
        return solve_penalised(game, 0.0)
    loosest = loosest_saddle(game)
    if game.uncertainty.divergence(loosest.mixture) <= tau * (1 + 1e-12):
        return loosest

    search = _MultiplierSearch(game, tau)
    low, high = 0.0, 1.0
    while (overshoot := search.overshoot(high)) < 0 and high < 10 / TOLERANCE:
        low, high = high, high * min(100.0, 2 / max(1 + overshoot, 0.01))
    if overshoot > 0:
        brentq(search.overshoot, low, high, xtol=1 / MOST_LAM, rtol=1e-12, disp=False)
    return search.best()


class _MultiplierSearch:
    """Tries values of 1/λ, in which √D is close to linear, each starting from the last."""

    def __init__(self, game: Game, tau: float) -> None:
        self._game, self._tau = game, tau
        self._tried: list[Saddle] = []
        self._overshoots = {0.0: -1.0}

    def overshoot(self, inverse_lam: float) -> float:
        """Return √(D/τ) − 1, or exactly 0 once the budget is met and the answer certified."""
        if inverse_lam not in self._overshoots:
            start = self._tried[-1].point if self._tried else None
            saddle = solve_penalised(self._game, 1 / inverse_lam, start)
            spent = self._game.uncertainty.divergence(saddle.mixture)
            self._tried.append(self._within_budget(saddle, spent))
            overshoot = float(np.sqrt(spent) / np.sqrt(self._tau) - 1)
            is_done = abs(overshoot) <= 1e-7 and self._tried[-1].gap <= 3 * TOLERANCE
            self._overshoots[inverse_lam] = 0.0 if is_done else overshoot
        return self._overshoots[inverse_lam]

    def best(self) -> Saddle:
        last = self._tried[-1]
        return last if last.gap <= 3 * TOLERANCE else min(self._tried, key=lambda each: each.gap)

    def _within_budget(self, saddle: Saddle, spent: float) -> Saddle:
        """Turn bounds for λ into bounds for τ."""
        mixture, centre = saddle.mixture, self._game.uncertainty.centre
        if spent > self._tau:
            # D is convex and 0 at the centre, so this is feasible.
            mixture = centre + (mixture - centre) * (self._tau / spent)
        upper = saddle.upper + saddle.lam * self._tau  # weak duality
        lower = self._game.lower_bound(saddle.point, mixture, 0.0)
        return Saddle(saddle.point, mixture, saddle.lam, upper, lower)
