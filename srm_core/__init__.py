"""Structure-informed Risk Minimization: robust ensemble weights from cached predictions.

The names below are the public interface. Everything in the submodules is internal.
"""

from srm_core.api import solve
from srm_core.errors import InputError
from srm_core.solver import Solution
from srm_core.study import Scores, Study

__all__ = ["InputError", "Scores", "Solution", "Study", "solve"]
