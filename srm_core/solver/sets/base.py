"""The interface of an uncertainty set."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from srm_core.arrays import Mask, Matrix, Vector
from srm_core.graph import Graph


@dataclass(frozen=True)
class UncertaintySet(ABC):
    """The mixtures q with D(q) ≤ τ, for a convex divergence D that is 0 at `centre` alone."""

    title: ClassVar[str]
    help: ClassVar[str]  # one sentence on what the adversary does
    has_prior: ClassVar[bool] = True  # otherwise the centre is uniform
    needs_prior_mass: ClassVar[bool] = False  # whether D is infinite where p = 0 < q
    is_quadratic: ClassVar[bool] = False

    centre: Vector
    graph: Graph

    @cached_property
    def support(self) -> Mask:
        """The environments on which mass has a finite cost."""
        return (self.centre > 0) | (not self.needs_prior_mass)

    @abstractmethod
    def divergence(self, mixture: Vector) -> float: ...

    @abstractmethod
    def worst_mixture(self, risks: Vector, lam: float) -> Vector:
        """Return the q on the simplex that maximises q·risks − λ·D(q), for λ > 0."""

    @abstractmethod
    def gradient(self, mixture: Vector) -> Vector: ...

    @abstractmethod
    def hessian(self, mixture: Vector) -> Matrix: ...

    @abstractmethod
    def response_curvature(self, mixture: Vector, jacobian: Matrix) -> Matrix:
        """Return λ·Jᵀ(∂q/∂R)J at a best response q: what the adversary adds to the Hessian."""

    def response_slack(self, mixture: Vector, risks: Vector, lam: float) -> float:
        """Bound how far `worst_mixture` fell short of the maximum: 0 for a closed form."""
        return 0.0
