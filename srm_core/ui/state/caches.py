"""Bounded caches, shared by all visitors. Studies are keyed by identity, settings by value."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from srm_core.charts.network import GraphMap
from srm_core.errors import InputError
from srm_core.evaluation import ablations, benchmark, comparison, path, snapshot, structure
from srm_core.records import alignment, gates, history, table_one
from srm_core.solver import Problem, Settings, Solution
from srm_core.study import Study
from srm_core.study.files import MANIFEST

take_snapshot = lru_cache(256)(snapshot.take_snapshot)
compare = lru_cache(32)(comparison.compare)
ablate = lru_cache(64)(ablations.ablate)
run_trials = lru_cache(16)(benchmark.run_trials)
shuffle_priors = lru_cache(16)(structure.shuffle_priors)
graph_map = lru_cache(32)(GraphMap.of)
read_runs = lru_cache(8)(history.read_runs)
read_alignment = lru_cache(8)(alignment.Alignment.of)
read_gates = lru_cache(8)(gates.read_gates)
read_table_one = lru_cache(8)(table_one.read_table_one)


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
    """Empty every cache here, so that a removed study does not stay in memory."""
    for each in list(globals().values()):
        if hasattr(each, "cache_clear"):
            each.cache_clear()


@lru_cache(64)
def _open_study(folder: Path, modified: int) -> Study:
    return Study.open(folder)


def travel(study: Study, settings: Settings) -> path.Travel:
    """Taken on the full graph, so that the λ scale holds still while edges are pruned."""
    return _travel(study, replace(settings, lam=None, tau=None, keep_edges=1.0, solver="exact"))


@lru_cache(64)
def _travel(study: Study, settings: Settings) -> path.Travel:
    return path.Travel.of(Problem.of(study, settings))


def widest_tau(study: Study, settings: Settings) -> float:
    return _widest_tau(study, replace(settings, lam=None, tau=None))


@lru_cache(256)
def _widest_tau(study: Study, settings: Settings) -> float:
    return travel(study, settings).widest_tau(Problem.of(study, settings))


def lam_path(study: Study, settings: Settings) -> list[Solution]:
    return _lam_path(study, replace(settings, lam=None, tau=None, solver="exact"))


@lru_cache(32)
def _lam_path(study: Study, settings: Settings) -> list[Solution]:
    return path.lam_path(Problem.of(study, settings), travel(study, settings))
