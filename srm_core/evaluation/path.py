"""The whole way from Group DRO to the prior, and scales on which every part of it matters."""

from dataclasses import dataclass

import numpy as np

from srm_core.arrays import Vector
from srm_core.solver import Problem, Solution
from srm_core.solver.exact import loosest_saddle, solve_budgeted

PATH_POINTS = 50


@dataclass(frozen=True)
class Travel:
    """How far the adversary can move, and at which values of λ it does so."""

    loosest_mixture: Vector  # Group DRO's
    leaving_lam: float  # the mixture has come 2% of the way from there to the prior
    halfway_lam: float
    risk_range: tuple[float, float]  # over both ends

    @classmethod
    def of(cls, problem: Problem) -> "Travel":
        game = problem.game
        loosest = loosest_saddle(game)
        risks = np.concatenate([loosest.point.risks, solve_budgeted(game, 0.0).point.risks])
        widest = game.divergence(loosest.mixture)
        leaving, halfway = 0.0, 0.0
        if widest > 1e-12:
            # Near the prior every divergence is a squared distance, hence the squares.
            leaving, halfway = (solve_budgeted(game, widest * way**2).lam for way in (0.98, 0.5))
        if not halfway > leaving + 1e-8:  # the adversary has nothing to gain, so any scale does
            leaving, halfway = 0.0, 1.0
        return cls(loosest.mixture, leaving, halfway, (float(risks.min()), float(risks.max())))

    def lam_stops(self, count: int) -> list[float]:
        """Return λ from 0 to ∞, spaced so that the mixture moves about equally at each stop.

        The mixture rests until `leaving_lam`, and later nears the prior as 1/λ.
        """
        shares = np.linspace(0, 1, count)[1:-1]
        lams = self.leaving_lam + (self.halfway_lam - self.leaving_lam) * shares / (1 - shares)
        return _rounded([0.0, *lams, np.inf])

    def widest_tau(self, problem: Problem) -> float:
        """Return Group DRO's own divergence, beyond which τ changes nothing."""
        return problem.game.divergence(self.loosest_mixture)


def tau_stops(widest: float, count: int) -> list[float]:
    """Return τ from 0 towards `widest` in equal steps of √τ. The last, ∞, stands for `widest`."""
    return _rounded([*(widest * np.linspace(0, 1, count)[:-1] ** 2), np.inf])


def _rounded(values: list[float]) -> list[float]:
    """Keep three digits, so that a URL is short and says exactly what was solved."""
    return sorted({float(f"{value:.3g}") for value in values})


def lam_path(problem: Problem, travel: Travel, points: int = PATH_POINTS) -> list[Solution]:
    """Solve afresh at each λ, so that every point is what `solve` returns there."""
    return [problem.at(lam, problem.game.shrinkage).solve() for lam in travel.lam_stops(points)]
