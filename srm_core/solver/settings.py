"""The options of `solve`, checked once and hashable, so that they can key a cache."""

import math
from dataclasses import dataclass
from numbers import Real

from srm_core.errors import InputError, require_one_of
from srm_core.graph import CENTRALITIES, DISTANCES
from srm_core.solver.sets import SETS
from srm_core.tasks import TASKS

DEFAULT_LAM = 1.0
PRIORS = {
    **{key: f"{key.capitalize()} centrality" for key in CENTRALITIES},
    "uniform": "Uniform",
    "size": "Environment size",
    "recent": "Recent periods",
}
SOLVERS = ("exact", "gda")
COMBINATIONS = TASKS["classification"].combinations


@dataclass(frozen=True)
class Settings:
    """See `srm_core.solve` for what each means."""

    lam: float | str | None = None
    tau: float | None = None
    divergence: str = "l2"
    prior: str | tuple[float, ...] = "closeness"
    keep_edges: float = 1.0
    distance: str = "w2"
    combine: str = "probabilities"
    shrinkage: float = 0.0
    solver: str = "exact"
    grouping: str | None = None
    models: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if self.lam is not None and self.tau is not None:
            raise InputError("Give lam (λ) or tau (τ), not both: each determines the other.")
        if self.lam is not None and not (isinstance(self.lam, str) and self.lam == "auto"):
            _check_number("lam (λ)", self.lam, "Use 0 for Group DRO, up to inf for the prior only.")
        if self.tau is not None:
            _check_number("tau (τ)", self.tau, "Use 0 for the prior only, up to inf for Group DRO.")
        _check_number("keep_edges", self.keep_edges, "Give a share from 0 to 1.", most=1)
        _check_number("shrinkage", self.shrinkage, "Use 0 for none, up to 1e6.", most=1e6)
        require_one_of(self.divergence, SETS, "divergence")
        require_one_of(self.distance, DISTANCES, "distance")
        require_one_of(self.combine, COMBINATIONS, "way to combine models called")
        require_one_of(self.solver, SOLVERS, "solver")
        if isinstance(self.prior, str):
            require_one_of(self.prior, PRIORS, "prior")
        if self.solver == "gda" and self.tau is not None:
            raise InputError(
                "The gradient method takes lam (λ), not tau (τ). Give lam, or use solver='exact'."
            )
        if self.solver == "gda" and not SETS[self.divergence].is_smooth:
            raise InputError(
                f"The gradient method needs a divergence with a gradient, and {self.divergence} "
                "has none at its corners. Use solver='exact'."
            )
        if self.models is not None and (
            not self.models or len(set(self.models)) < len(self.models)
        ):
            raise InputError("models must name at least one model, and none twice.")

    def summary(self) -> str:
        """Return the settings that are set, as the arguments of `solve`."""
        return ", ".join(
            f"{name}={value}" for name, value in vars(self).items() if value is not None
        )


def _check_number(name: str, value: object, fix: str, most: float = math.inf) -> None:
    if not isinstance(value, Real) or math.isnan(value):
        raise InputError(f"{name} must be a number, but is {value!r}. {fix}")
    if float(value) < 0:
        raise InputError(f"{name} cannot be negative, but is {value}. {fix}")
    if float(value) > most:
        raise InputError(f"{name} is too large at {value}. {fix}")
