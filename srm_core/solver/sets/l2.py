"""D(q) = ‖q − p‖²."""

import numpy as np

from srm_core.arrays import Matrix, Vector
from srm_core.solver.sets.base import SmoothSet
from srm_core.solver.simplex import project_to_simplex


class SquaredL2(SmoothSet):
    title = "Squared ℓ2"
    help = "Adds mass to each environment in proportion to its excess risk."
    is_quadratic = True

    def divergence(self, mixture: Vector) -> float:
        offset = mixture - self.centre
        return float(offset @ offset)

    def gradient(self, mixture: Vector) -> Vector:
        return 2 * (mixture - self.centre)

    def hessian(self, mixture: Vector) -> Matrix:
        return 2 * np.eye(len(mixture))

    def worst_mixture(self, risks: Vector, lam: float) -> Vector:
        # Completing the square turns the maximisation into a projection.
        return project_to_simplex(self.centre + (risks - risks.max()) / (2 * lam))

    def response_curvature(self, mixture: Vector, jacobian: Matrix) -> Matrix:
        active = jacobian[mixture > 0]
        centred = active - active.sum(axis=0) / len(active)
        return centred.T @ centred / 2
