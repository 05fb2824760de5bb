"""Bounded caches, shared by all visitors. Studies are keyed by identity, settings by value."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, cast

from srm_core.charts.network import lay_out_graph
from srm_core.errors import InputError
from srm_core.evaluation import ablations, benchmark, comparison, path, snapshot, structure
from srm_core.records import alignment, gates, history, table_one
from srm_core.solver import Problem, Settings, Solution
from srm_core.study import Study
from srm_core.study.files import MANIFEST

_clearers: list[Callable[[], None]] = []
Function = TypeVar("Function", bound=Callable[..., Any])


def shared(size: int) -> Callable[[Function], Function]:
    """Keep a function's last `size` results for all visitors, until `forget_studies`."""

    def decorate(function: Function) -> Function:
        cached = lru_cache(size)(function)
        _clearers.append(cached.cache_clear)
        return cast(Function, cached)

    return decorate


take_snapshot = shared(256)(snapshot.take_snapshot)
compare = shared(32)(comparison.compare)
ablate = shared(64)(ablations.ablate)
run_trials = shared(16)(benchmark.run_trials)
shuffle_priors = shared(16)(structure.shuffle_priors)
graph_layout = shared(32)(lay_out_graph)
read_runs = shared(8)(history.read_runs)
read_alignment = shared(8)(alignment.read_alignment)
read_gates = shared(8)(gates.read_gates)
read_table_one = shared(8)(table_one.read_table_one)


def open_study(folder: Path) -> Study:
    """Open a study once, and again when it has been rebuilt."""
    return _open_study(folder, (folder / MANIFEST).stat().st_mtime_ns)


def readable_studies(folders: dict[str, Path]) -> dict[str, Study]:
    """Open those that can be opened. A damaged one is reported when it is chosen."""
    studies = {}
    for name, folder in folders.items():
        try:
            studies[name] = open_study(folder)
        except (InputError, OSError):
            continue
    return studies


def forget_studies() -> None:
    """Empty every shared cache, so that a removed study does not stay in memory."""
    for clear in _clearers:
        clear()


@shared(64)
def _open_study(folder: Path, modified: int) -> Study:
    return Study.open(folder)


def path_scale(study: Study, settings: Settings) -> path.PathScale:
    """Taken on the full graph, so that the λ scale holds still while edges are pruned."""
    return _path_scale(study, replace(settings, lam=None, tau=None, keep_edges=1.0, solver="exact"))


@shared(64)
def _path_scale(study: Study, settings: Settings) -> path.PathScale:
    return path.PathScale.from_problem(Problem.from_study(study, settings))


def widest_tau(study: Study, settings: Settings) -> float:
    return _widest_tau(study, replace(settings, lam=None, tau=None))


@shared(256)
def _widest_tau(study: Study, settings: Settings) -> float:
    return path.widest_tau(Problem.from_study(study, settings))


def lam_path(study: Study, settings: Settings) -> list[Solution]:
    return _lam_path(study, replace(settings, lam=None, tau=None, solver="exact"))


@shared(32)
def _lam_path(study: Study, settings: Settings) -> list[Solution]:
    return path.lam_path(Problem.from_study(study, settings), path_scale(study, settings))
