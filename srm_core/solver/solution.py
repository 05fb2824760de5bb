"""What `solve` returns."""

from dataclasses import dataclass, field

from srm_core.arrays import Vector
from srm_core.solver.gda import Trajectory


@dataclass(frozen=True, eq=False)
class Solution:
    """A saddle point of the SRM game, with the proof of how good it is.

    Attributes:
        weights: w, (models,).
        mixture: q, (environments,): the adversary's share for each.
        prior: p, (environments,). The Laplacian divergence has none, and this is then uniform.
        risks: (environments,). Each environment's log loss at `weights`, on the fitting rows.
        value: The optimum of the form that was asked for: Eq. 9 for λ, Eq. 8 for τ.
        gap: The true optimum lies between `value - gap` and `value`.
        lam: λ as given or chosen, or the multiplier of the given τ.
        tau: τ as given, or the divergence that the adversary reaches at the given λ.
        converged: Whether the gap is at most 1e-7 (relative to `value`, if that exceeds 1).
        models: The names, in the order of `weights`.
        environments: The names, in the order of `mixture`, `prior` and `risks`.
        shrinkage: μ as given or chosen.
        combine: "probabilities" or "logits".
        notes: Sentences on anything that a reader of this result should know.
        trajectory: The gradient method's steps; None for the exact solver.

    Example:
        >>> from srm_core import Study, solve
        >>> study = Study.from_arrays(
        ...     probabilities=[[0.9, 0.3], [0.3, 0.9]], labels=[1, 1], environments=["a", "b"]
        ... )
        >>> solution = solve(study, tau=0, prior=[3, 2])
        >>> solution.environments, solution.risks.round(3), solution.converged
        (['a', 'b'], array([0.329, 0.734]), True)
    """

    weights: Vector
    mixture: Vector
    prior: Vector
    risks: Vector
    value: float
    gap: float
    lam: float
    tau: float
    converged: bool
    models: list[str]
    environments: list[str]
    shrinkage: float
    combine: str
    notes: list[str]
    trajectory: Trajectory | None = field(repr=False)
