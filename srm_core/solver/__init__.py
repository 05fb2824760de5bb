"""The uncertainty sets, the exact solver and the paper's gradient method."""

from srm_core.solver.problem import Problem
from srm_core.solver.sets import SETS
from srm_core.solver.settings import PRIORS, Settings
from srm_core.solver.solution import Solution

__all__ = ["PRIORS", "SETS", "Problem", "Settings", "Solution"]
