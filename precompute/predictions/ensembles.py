"""The ensemble that `predict` applies: solved now, or from saved weights or a saved plan."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from srm_core.aiming.plan import FORMAT, Plan
from srm_core.arrays import Array
from srm_core.errors import InputError
from srm_core.evaluation.tuning import solve_with
from srm_core.reporting.weights import read_weights
from srm_core.solver import Settings
from srm_core.study import Study
from srm_core.study.fingerprint import fingerprint
from srm_core.tasks import TASKS


def ensemble_of(study: Study, saved: Path | None, settings: Settings) -> Callable[[Array], Array]:
    """Return the function from the whole pool's predictions to the ensemble's."""
    if saved is None:
        solution = solve_with(study, settings)
        shares, how = study.pool_weights(solution.weights, solution.models), solution.combine
    elif _is_plan(saved):
        return _planned(study, saved)
    else:
        shares, how = read_weights(saved, study)
    return partial(TASKS[study.task].combine, weights=shares, how=how)


def _is_plan(path: Path) -> bool:
    with suppress(OSError, ValueError, AttributeError):  # `read_weights` names these
        return bool(json.loads(path.read_bytes()).get("format") == FORMAT)
    return False


def _planned(study: Study, path: Path) -> Callable[[Array], Array]:
    plan = Plan.open(path)
    if plan._fingerprint != fingerprint(study):
        raise InputError(
            f"The plan in {path.name} was made for another study, or for this one before it was "
            "rebuilt. Run `srm-lab recommend` on this study again."
        )
    used = study.model_positions(plan.models)
    return lambda predictions: plan.predict(predictions[used])
