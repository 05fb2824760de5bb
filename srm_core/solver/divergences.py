"""The divergences D that limit the adversary, and its best response under each."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import xlog1py

from srm_core.arrays import Mask, Matrix, Vector
from srm_core.solver.simplex import minimise_quadratic, project_to_simplex

LEAST_MASS = 1e-300  # keeps KL's derivatives finite


@dataclass(frozen=True)
class Divergence(ABC):
    centre: Vector  # where D is 0

    @property
    def support(self) -> Mask:
        """The environments on which mass has a finite cost."""
        return np.ones(len(self.centre), dtype=bool)

    @abstractmethod
    def __call__(self, mixture: Vector) -> float: ...

    @abstractmethod
    def gradient(self, mixture: Vector) -> Vector: ...

    @abstractmethod
    def hessian(self, mixture: Vector) -> Matrix: ...

    @abstractmethod
    def worst_mixture(self, risks: Vector, lam: float) -> Vector:
        """Return the q on the simplex that maximises q·risks − λ·D(q), for λ > 0."""

    @abstractmethod
    def response_curvature(self, mixture: Vector, jacobian: Matrix) -> Matrix:
        """Return λ·Jᵀ(∂q/∂R)J at a best response q: what the adversary adds to the Hessian."""

    def response_slack(self, mixture: Vector, risks: Vector, lam: float) -> float:
        """Bound how far `worst_mixture` fell short of the maximum: 0 for a closed form."""
        return 0.0


class SquaredL2(Divergence):
    """D(q) = ‖q − p‖²."""

    def __call__(self, mixture: Vector) -> float:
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


class KullbackLeibler(Divergence):
    """D(q) = Σ q·log(q / p)."""

    @property
    def support(self) -> Mask:
        return self.centre > 0

    def __call__(self, mixture: Vector) -> float:
        support = self.support
        if mixture[~support].any():
            return np.inf
        prior = self.centre[support]
        # Written in q/p − 1, so that a huge λ does not multiply round-off.
        excess = mixture[support] / prior - 1
        return max(0.0, float(prior @ (xlog1py(1 + excess, excess) - excess)))

    def gradient(self, mixture: Vector) -> Vector:
        return np.log(np.maximum(mixture, LEAST_MASS) / np.maximum(self.centre, LEAST_MASS))

    def hessian(self, mixture: Vector) -> Matrix:
        return np.diag(1 / np.maximum(mixture, 1e-100))

    def worst_mixture(self, risks: Vector, lam: float) -> Vector:
        tilted = self.centre * np.exp(np.minimum(risks - risks[self.support].max(), 0) / lam)
        return tilted / tilted.sum()

    def response_curvature(self, mixture: Vector, jacobian: Matrix) -> Matrix:
        centred = jacobian - mixture @ jacobian
        return (centred.T * mixture) @ centred


@dataclass(frozen=True)
class LaplacianSmoothness(Divergence):
    """D(q) = qᵀLq, which is 0 at the uniform mixture."""

    laplacian: Matrix

    def __call__(self, mixture: Vector) -> float:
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
