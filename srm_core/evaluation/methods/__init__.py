"""Every way to combine a pool, behind one interface. None of them sees a test row.

To add one, define a `Method` in a file of this folder and list it in `METHODS`.
"""

from srm_core.evaluation.methods import recommend, selection, solved, stacking
from srm_core.evaluation.methods.method import Fit, Method

METHODS = {
    "uniform": selection.UNIFORM,
    "greedy": selection.GREEDY,
    "best-single": selection.BEST_SINGLE,
    "selection": selection.ENSEMBLE_SELECTION,
    "stacking": stacking.STACKING,
    "erm": solved.ERM,
    "pooled-erm": solved.POOLED_ERM,
    "uniform-prior": solved.UNIFORM_PRIOR,
    "laplacian": solved.LAPLACIAN,
    "group-dro": solved.GROUP_DRO,
    "recommend": recommend.RECOMMEND,
    "srm": solved.SRM,
}

__all__ = ["METHODS", "Fit", "Method"]
