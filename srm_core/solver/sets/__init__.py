"""The uncertainty sets. Pages, commands and tests take theirs from `SETS`."""

from srm_core.solver.sets.base import UncertaintySet
from srm_core.solver.sets.kl import KullbackLeibler
from srm_core.solver.sets.l2 import SquaredL2
from srm_core.solver.sets.laplacian import Laplacian

SETS: dict[str, type[UncertaintySet]] = {
    "l2": SquaredL2,
    "kl": KullbackLeibler,
    "laplacian": Laplacian,
}

__all__ = ["SETS", "UncertaintySet"]
