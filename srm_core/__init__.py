"""Structure-informed Risk Minimization: robust ensemble weights from cached predictions.

The names below are the public interface. Everything in the submodules is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from srm_core.aiming import Plan, recommend
from srm_core.api import solve
from srm_core.comparing import Comparison, compare
from srm_core.errors import InputError
from srm_core.solver import Solution
from srm_core.study import Destination, Scores, Study

__all__ = [
    "Comparison",
    "Destination",
    "InputError",
    "Plan",
    "SRMEnsemble",
    "SRMRegressor",
    "Scores",
    "Solution",
    "Study",
    "compare",
    "recommend",
    "solve",
]

if TYPE_CHECKING:
    from srm_core.ensemble import SRMEnsemble, SRMRegressor
else:

    def __getattr__(name: str) -> type:
        """Import scikit-learn only for those who use it: the app starts faster without."""
        if name not in ("SRMEnsemble", "SRMRegressor"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("srm_core.ensemble"), name)
