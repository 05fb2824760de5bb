"""One solve with its held-out scores: everything that changes while a slider moves."""

from dataclasses import dataclass, replace
from time import perf_counter

from srm_core.arrays import Vector
from srm_core.evaluation.baselines import METHODS
from srm_core.evaluation.held_out import outcomes_of
from srm_core.metrics.intervals import AccuracyBootstrap, Difference
from srm_core.metrics.table import ACCURACY, WORST_GROUP, Metric
from srm_core.solver import Problem, Settings, Solution
from srm_core.study import Scores, Split, Study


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

    weights = study.pool_weights(solution.weights, solution.models)
    srm = outcomes_of(METHODS["srm"].fit, study, settings, split, weights)
    uniform = outcomes_of(METHODS["uniform"].fit, study, settings, split)
    bootstrap = AccuracyBootstrap(srm, uniform)
    is_pruned = settings.keep_edges < 1
    unpruned = (
        Problem.from_study(study, replace(settings, keep_edges=1.0)) if is_pruned else solution
    )
    return Snapshot(
        solution=solution,
        seconds=seconds,
        full_graph_prior=unpruned.prior,
        split=srm.split,
        srm=srm.scores(),
        uniform=uniform.scores(),
        differences={ACCURACY: bootstrap.average(), WORST_GROUP: bootstrap.worst_group()},
    )
