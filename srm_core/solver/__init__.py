"""Risks, divergences, the exact solver and the paper's gradient method."""

from srm_core.solver.problem import Problem
from srm_core.solver.settings import Settings
from srm_core.solver.solution import Solution

__all__ = ["Problem", "Settings", "Solution"]
