"""Structure-informed Risk Minimization: robust ensemble weights from cached predictions.

The names below are the public interface. Everything in the submodules is internal.
"""

from typing import TYPE_CHECKING

from srm_core.api import solve
from srm_core.errors import InputError
from srm_core.solver import Solution
from srm_core.study import Destination, Scores, Study

__all__ = ["Destination", "InputError", "SRMEnsemble", "Scores", "Solution", "Study", "solve"]

if TYPE_CHECKING:
    from srm_core.ensemble import SRMEnsemble
else:

    def __getattr__(name: str) -> type:
        """Import scikit-learn only for those who use it: the app starts faster without."""
        if name != "SRMEnsemble":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from srm_core.ensemble import SRMEnsemble

        return SRMEnsemble
