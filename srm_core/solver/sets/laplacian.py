"""D(q) = qᵀLq, with L the Laplacian of the graph."""

from functools import cached_property

import numpy as np

from srm_core.arrays import Matrix, Vector
from srm_core.solver.sets.base import SmoothSet
from srm_core.solver.simplex import minimise_quadratic


class Laplacian(SmoothSet):
    title = "Laplacian"
    help = "Starts from uniform, and pays for treating similar environments differently."
    has_prior = False
    is_quadratic = True

    @cached_property
    def laplacian(self) -> Matrix:
        return self.graph.laplacian()

    def divergence(self, mixture: Vector) -> float:
        return max(0.0, float((mixture - self.centre) @ self.gradient(mixture)) / 2)

    def gradient(self, mixture: Vector) -> Vector:
        return 2 * self.laplacian @ (mixture - self.centre)

    def hessian(self, mixture: Vector) -> Matrix:
        return 2 * self.laplacian

    def worst_mixture(self, risks: Vector, lam: float) -> Vector:
        return minimise_quadratic(2 * lam * self.laplacian, -risks, self.centre)

    def response_curvature(self, mixture: Vector, jacobian: Matrix) -> Matrix:
        # Mass moves between the first active environment and the other active ones.
        active = np.flatnonzero(mixture > 0)
        moves = np.eye(len(mixture))[active[1:]] - np.eye(len(mixture))[active[0]]
        effects = moves @ jacobian
        return effects.T @ np.linalg.solve(2 * moves @ self.laplacian @ moves.T, effects)

    def response_slack(self, mixture: Vector, risks: Vector, lam: float) -> float:
        # A concave function lies under its tangent.
        slope = risks - lam * self.gradient(mixture)
        slack = slope.max() - slope @ mixture
        if slack > 1e-10:
            # A huge λ magnifies round-off in the slope. Dropping q ≥ 0 then bounds it better.
            slope = slope - slope.mean()
            slack = min(slack, slope @ np.linalg.solve(self.laplacian + 1, slope) / (4 * lam))
        return float(slack)
