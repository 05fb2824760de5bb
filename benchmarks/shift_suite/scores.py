"""Every method's loss on one case's held-out rows."""

import numpy as np

from srm_core import Destination, Study
from srm_core.aiming.recommending import Planner
from srm_core.aiming.sources import Sources
from srm_core.arrays import Array
from srm_core.evaluation.methods import METHODS
from srm_core.solver import Settings
from srm_core.tasks import TASKS

RIVALS = ("uniform", "srm", "pooled-erm", "stacking", "selection")
REFITTED = ("stacking", "selection")  # also on the last period alone, and on the few labels
LABEL_COUNTS = (20, 50)
DRAWS = 3


def losses(study: Study) -> dict[str, dict[str, float]]:
    """Map each number of labels to the methods' mean losses, and to the backtest's saving."""
    task = TASKS[study.task]
    predictions, labels = study.predictions("test-ood"), study.splits["test-ood"].labels
    predictors = {key: METHODS[key].fit(study, Settings(), None) for key in RIVALS}
    if study.ordered:
        codes = study.grouping().codes
        last = np.flatnonzero(codes == codes.max())
        predictors |= {f"{key} last": METHODS[key].fit(study, Settings(), last) for key in REFITTED}
    unaided = {key: task.loss(labels, each(predictions)) for key, each in predictors.items()}

    planner, found = Planner(Sources(study)), {}
    for count in (0, *LABEL_COUNTS):
        draws = []
        for seed in range(DRAWS if count else 1):
            given, scored = np.split(np.random.default_rng(seed).permutation(len(labels)), [count])
            plan = planner.plan(
                Destination(predictions[:, given], labels[given]) if count else None
            )
            aided = {"recommend": plan.predict}
            if count:
                few = Study.from_arrays(
                    **_outputs(study, predictions[:, given]),
                    labels=labels[given],
                    environments=np.zeros(count),
                )
                aided |= {f"{key} few": METHODS[key].fit(few, Settings(), None) for key in REFITTED}
            rows = unaided | {
                key: task.loss(labels, each(predictions)) for key, each in aided.items()
            }
            draws.append({key: each[scored].mean() for key, each in rows.items()})
        found[str(count)] = {key: float(np.mean([each[key] for each in draws])) for key in draws[0]}
        found[str(count)]["backtest"] = float(plan.backtest["saved"].mean())
    return found


def _outputs(study: Study, predictions: Array) -> dict[str, Array]:
    return {"probabilities" if study.classes else "predictions": predictions}
