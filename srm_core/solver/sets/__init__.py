"""The uncertainty sets. Pages, commands and tests take theirs from `SETS`."""

from srm_core.solver.sets.base import PolyhedralSet, SmoothSet, UncertaintySet
from srm_core.solver.sets.chi2 import ChiSquared
from srm_core.solver.sets.cvar import ConditionalValueAtRisk
from srm_core.solver.sets.kl import KullbackLeibler
from srm_core.solver.sets.l2 import SquaredL2
from srm_core.solver.sets.laplacian import Laplacian
from srm_core.solver.sets.tv import TotalVariation
from srm_core.solver.sets.wasserstein import Wasserstein

SETS: dict[str, type[UncertaintySet]] = {
    "l2": SquaredL2,
    "kl": KullbackLeibler,
    "chi2": ChiSquared,
    "tv": TotalVariation,
    "cvar": ConditionalValueAtRisk,
    "wasserstein": Wasserstein,
    "laplacian": Laplacian,
}

__all__ = ["SETS", "PolyhedralSet", "SmoothSet", "UncertaintySet"]
