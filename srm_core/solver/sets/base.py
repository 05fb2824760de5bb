"""The interface of an uncertainty set. A set is either smooth or polyhedral."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from scipy.sparse import csc_array

from srm_core.arrays import Mask, Matrix, Vector
from srm_core.graph import Graph

Flow = tuple[int, int, float]  # from one environment, to a neighbour, this much mass


@dataclass(frozen=True)
class UncertaintySet(ABC):
    """The mixtures q with D(q) ≤ τ, for a convex divergence D that is 0 at `centre` alone."""

    title: ClassVar[str]
    help: ClassVar[str]  # one sentence on what the adversary does
    is_smooth: ClassVar[bool]
    has_prior: ClassVar[bool] = True  # otherwise the centre is uniform
    needs_prior_mass: ClassVar[bool] = False  # whether D is infinite where p = 0 < q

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
        """Return a q on the simplex that maximises q·risks − λ·D(q), for λ > 0."""

    def notes(self, tau: float) -> list[str]:
        """Return what a reader should know of a solution with this divergence."""
        return []

    def flows(self, mixture: Vector) -> list[Flow]:
        """Return how mass travels along the graph's edges, if D says so."""
        return []


class SmoothSet(UncertaintySet):
    """D is strictly convex with two derivatives, so the worst mixture moves with the risks."""

    is_smooth = True
    is_quadratic: ClassVar[bool] = False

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


@dataclass(frozen=True)
class Polytope:
    """D(q) is the least cost·x over x ≥ 0 with mass·x = q and constraints·x = constraints·idle."""

    mass: Matrix | csc_array  # (environments, variables)
    constraints: Matrix | csc_array  # independent rows
    cost: Vector
    idle: Vector  # the x that leaves q at the centre, for free
    inner: Vector  # any x that meets the constraints with no entry at 0
    most_cost: float  # no mixture's divergence is larger


class PolyhedralSet(UncertaintySet):
    """D is a linear program, so the worst mixture jumps between corners."""

    is_smooth = False

    @abstractmethod
    def polytope(self) -> Polytope: ...

    @abstractmethod
    def worst_case(self, risks: Vector, lam: float) -> tuple[Vector, float]:
        """Return a worst mixture and its divergence, for λ ≥ 0."""

    def worst_mixture(self, risks: Vector, lam: float) -> Vector:
        return self.worst_case(risks, lam)[0]

    def read(self, polytope: Polytope, variables: Vector) -> tuple[Vector, float]:
        """Return the mixture, and at least its divergence, though x may be off by round-off."""
        mixture = polytope.mass @ variables
        mixture /= mixture.sum()
        return mixture, self.divergence(mixture)
