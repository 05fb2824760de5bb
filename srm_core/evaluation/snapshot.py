"""One solve with its held-out scores: everything that changes while a slider moves."""

from dataclasses import dataclass, replace
from time import perf_counter

from srm_core.arrays import Vector
from srm_core.evaluation.held_out import outcomes_of
from srm_core.evaluation.methods import METHODS
from srm_core.evaluation.methods.method import weighted
from srm_core.metrics import ACCURACY, WORST_GROUP, Difference, Metric, differences
from srm_core.solver import Problem, Settings, Solution
from srm_core.study import Scores, Split, Study
from srm_core.study.scores import summarise


@dataclass(frozen=True)
class Snapshot:
    solution: Solution
    seconds: float  # from the study and settings to the solution
    full_graph_prior: Vector
    split: Split
    srm: Scores
    uniform: Scores
    differences: dict[Metric, Difference]  # SRM minus uniform


def take_snapshot(study: Study, settings: Settings, split: str) -> Snapshot:
    started = perf_counter()
    solution = Problem.from_study(study, settings).solve()
    seconds = perf_counter() - started

    weights = weighted(study, settings, solution.weights)
    srm = outcomes_of(METHODS["srm"].fit, study, settings, split, weights)
    uniform = outcomes_of(METHODS["uniform"].fit, study, settings, split)
    metrics = ACCURACY, WORST_GROUP
    is_pruned = settings.keep_edges < 1
    unpruned = (
        Problem.from_study(study, replace(settings, keep_edges=1.0)) if is_pruned else solution
    )
    return Snapshot(
        solution=solution,
        seconds=seconds,
        full_graph_prior=unpruned.prior,
        split=srm.split,
        srm=summarise(srm, metrics),
        uniform=summarise(uniform, metrics),
        differences={each: differences([(srm, uniform)], each)[0] for each in metrics},
    )
