"""Every way to weight a pool, behind one interface. None of them sees a test row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from srm_core.arrays import Indices, Vector
from srm_core.evaluation.tuning import tuned
from srm_core.solver import SETS, Problem, Settings
from srm_core.study import Study
from srm_core.study.scores import score_rows

SELECTION_ROUNDS = 25

# Takes the fitting rows to use (None for all), and returns one weight per model of the study.
Fit = Callable[[Study, Settings, Indices | None], Vector]


@dataclass(frozen=True)
class Method:
    title: str
    explanation: str
    fit: Fit


def _solved(**changes: Any) -> Fit:
    """Return the method that is SRM with some of the settings changed."""

    def fit(study: Study, settings: Settings, rows: Indices | None) -> Vector:
        solution = Problem.from_study(
            study, replace(tuned(study, settings, rows), **changes), rows
        ).solve()
        return study.pool_weights(solution.weights, solution.models)

    return fit


def _uniform_prior(study: Study, settings: Settings, rows: Indices | None) -> Vector:
    # The Laplacian divergence has no prior to make uniform.
    divergence = settings.divergence if SETS[settings.divergence].has_prior else "l2"
    return _solved(prior="uniform", divergence=divergence)(study, settings, rows)


def _average_of(study: Study, positions: list[int]) -> Vector:
    return np.bincount(positions, minlength=len(study.models)) / len(positions)


def _uniform(study: Study, settings: Settings, rows: Indices | None) -> Vector:
    return _average_of(study, study.model_positions(settings.models))


def _ranked_by_accuracy(study: Study, settings: Settings, rows: Indices | None) -> list[int]:
    positions = study.model_positions(settings.models)
    alone = np.eye(len(study.models))[positions]
    hits = score_rows(study.fit, alone, settings.combine, rows)[0].sum(axis=1)
    return [positions[each] for each in np.argsort(-hits, kind="stable")]


def _best_single(study: Study, settings: Settings, rows: Indices | None) -> Vector:
    return _average_of(study, _ranked_by_accuracy(study, settings, rows)[:1])


def _greedy(study: Study, settings: Settings, rows: Indices | None) -> Vector:
    kept: list[int] = []
    most_hits = 0
    for position in _ranked_by_accuracy(study, settings, rows):
        weights = _average_of(study, [*kept, position])
        hits = score_rows(study.fit, weights[None], settings.combine, rows)[0].sum()
        if hits >= most_hits:
            kept, most_hits = [*kept, position], hits
    return _average_of(study, kept)


def _ensemble_selection(study: Study, settings: Settings, rows: Indices | None) -> Vector:
    """Caruana et al. (2004): add the model that lowers the pooled log loss most, repeatedly."""
    risk = Problem.from_study(study, settings, rows).game.risk
    picks = np.zeros(risk.model_count)
    best_loss, best_weights = np.inf, picks
    for size in range(1, SELECTION_ROUNDS + 1):
        options = picks + np.eye(risk.model_count)
        losses = [float(risk.at(option / size).risks @ risk.sizes) for option in options]
        picks = options[np.argmin(losses)]
        if min(losses) < best_loss:
            best_loss, best_weights = min(losses), picks / size
    return study.pool_weights(best_weights, settings.models)


METHODS = {
    "uniform": Method("Uniform", "The plain average of all models.", _uniform),
    "greedy": Method(
        "Greedy", "Ranks models by accuracy, and keeps each that does not lower it.", _greedy
    ),
    "best-single": Method("Best single model", "The most accurate model, alone.", _best_single),
    "selection": Method(
        "Ensemble selection",
        "Adds the model that lowers log loss most, with replacement, as AutoML tools do.",
        _ensemble_selection,
    ),
    "erm": Method(
        "ERM",
        "Lowest mean risk over the environments, with no adversary.",
        _solved(lam=np.inf, tau=None, prior="uniform", divergence="l2"),
    ),
    "uniform-prior": Method(
        "Uniform prior", "SRM without the graph: all environments start equal.", _uniform_prior
    ),
    "laplacian": Method(
        "Laplacian",
        "The adversary must treat similar environments alike.",
        _solved(divergence="laplacian"),
    ),
    "group-dro": Method(
        "Group DRO", "Lowest risk on the worst environment.", _solved(lam=0.0, tau=None)
    ),
    "srm": Method("SRM", "Your current settings.", _solved()),
}
