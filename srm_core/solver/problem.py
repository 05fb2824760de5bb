"""From a study and settings to a game, and from its saddle point to a Solution."""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from srm_core.arrays import Indices, Matrix, Vector
from srm_core.errors import require_one_of
from srm_core.graph import Graph, centrality, prune
from srm_core.solver import exact, gda
from srm_core.solver.game import Game
from srm_core.solver.logit_risk import LogitRisk
from srm_core.solver.sets import SETS
from srm_core.solver.settings import DEFAULT_LAM, Settings
from srm_core.solver.simplex import uniform
from srm_core.solver.solution import Solution
from srm_core.study import Grouping, Study
from srm_core.study.checks import read_shares
from srm_core.tasks import TASKS, Risk

CONVERGED_GAP = 1e-7

# A grouping's rows in order of environment, and their probabilities, for as long as it lives.
_sorted_rows: WeakKeyDictionary[Grouping, tuple[Indices, Matrix]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Problem:
    """A study's fitting rows under one choice of settings. Nothing here sees a test row."""

    settings: Settings
    game: Game
    graph: Graph
    models: list[str]
    environments: list[str]
    notes: list[str]

    @classmethod
    def from_study(cls, study: Study, settings: Settings, rows: Indices | None = None) -> "Problem":
        """Set the problem up. With `rows`, use those fitting rows and their environments alone."""
        grouping = study.grouping(settings.grouping)
        require_one_of(settings.distance, grouping.distances, "distance", "this study")
        models = study.model_positions(settings.models)
        codes = grouping.codes if rows is None else grouping.codes[rows]
        counts = np.bincount(codes, minlength=len(grouping.environments))
        present = np.flatnonzero(counts)
        risk = _risk(study, grouping, settings.combine, models, rows, counts[present])
        distances = grouping.distances[settings.distance].between[np.ix_(present, present)]
        graph = prune(distances, settings.keep_edges, settings.distance)
        prior, notes = _prior(settings, graph, counts)
        return cls(
            settings,
            Game(risk, SETS[settings.divergence](prior, graph), float(settings.shrinkage)),
            graph,
            [study.pool.models[position] for position in models],
            [grouping.environments[position] for position in present],
            notes,
        )

    @property
    def prior(self) -> Vector:
        return self.game.uncertainty.centre

    def at(self, lam: float, shrinkage: float) -> "Problem":
        """Return the same problem at another λ and shrinkage."""
        settings = replace(self.settings, lam=lam, tau=None, shrinkage=shrinkage)
        return replace(self, settings=settings, game=replace(self.game, shrinkage=shrinkage))

    def solve(self) -> Solution:
        settings, game = self.settings, self.game
        lam = DEFAULT_LAM if settings.lam is None else float(settings.lam)
        notes, trajectory = list(self.notes), None
        if settings.tau is not None:
            saddle = exact.solve_budgeted(game, float(settings.tau))
        elif settings.solver == "exact":
            saddle = exact.solve_penalised(game, lam)
        else:
            played = game.unrestricted() if lam == 0 else game
            saddle, trajectory = gda.descend_ascend(played, lam)
            if gda.oscillates(played, lam, trajectory):
                notes.append(
                    f"The gradient method oscillates at λ = {lam:g}: its step of "
                    f"{gda.MIXTURE_RATE} overshoots. Lower λ, or use the exact solver."
                )
        return Solution(
            weights=_shared_equally(saddle.point.weights, game.risk),
            mixture=saddle.mixture.copy(),
            prior=self.prior.copy(),
            risks=saddle.point.risks,
            value=saddle.upper,
            gap=saddle.gap,
            lam=saddle.lam,
            tau=game.uncertainty.divergence(saddle.mixture)
            if settings.tau is None
            else float(settings.tau),
            converged=saddle.gap <= CONVERGED_GAP * max(1.0, abs(saddle.upper)),
            models=list(self.models),
            environments=list(self.environments),
            shrinkage=game.shrinkage,
            combine=settings.combine,
            notes=notes,
            trajectory=trajectory,
        )


def _risk(
    study: Study,
    grouping: Grouping,
    combine: str,
    models: list[int],
    rows: Indices | None,
    sizes: Indices,
) -> Risk:
    if grouping not in _sorted_rows:
        order: Indices = np.argsort(grouping.codes, kind="stable")
        by_model = np.ascontiguousarray(study.true_class_probabilities[order].T, dtype=float)
        _sorted_rows[grouping] = order, by_model
    order, probabilities = _sorted_rows[grouping]
    if rows is not None:
        is_used = np.isin(order, rows)
        order, probabilities = order[is_used], probabilities.compress(is_used, axis=1)
    if combine == "logits":
        return LogitRisk(study.fit, order, sizes, models)
    is_whole_pool = models == list(range(len(probabilities)))
    inputs = probabilities if is_whole_pool else probabilities[models]
    return TASKS["classification"].risk(study.fit.labels[order], inputs, sizes)


def _prior(settings: Settings, graph: Graph, counts: Indices) -> tuple[Vector, list[str]]:
    """Return the set's centre over the environments whose count is not 0, with notes on it."""
    kind, present = SETS[settings.divergence], counts > 0
    even = uniform(present.sum())
    if not kind.has_prior:
        note = f"The {kind.title} divergence has no prior, so the chosen one is not used."
        return even, [] if settings.prior in (Settings.prior, "uniform") else [note]
    if not isinstance(settings.prior, str):
        scores = read_shares(settings.prior, "prior", len(counts), "environment")[present]
    elif settings.prior == "uniform":
        scores = even
    elif settings.prior == "size":
        scores = counts[present].astype(float)
    else:
        scores = centrality(graph, settings.prior)
    if not scores.any():
        note = "No environment is more central than another, so the prior is uniform."
        return even, [note] if len(even) > 1 else []
    note = (
        f"The prior is 0 on {np.sum(scores == 0)} of {len(scores)} environments, and {kind.title} "
        "lets the adversary put nothing there unless λ is 0."
    )
    return scores / scores.sum(), [note] if kind.needs_prior_mass and not scores.all() else []


def _shared_equally(weights: Vector, risk: Risk) -> Vector:
    """Give identical models the same weight, which changes no prediction."""
    # Only models that begin alike are compared whole.
    sums = np.sum([block[:, :64].sum(axis=1) for block in risk.signatures()], axis=0)
    twins = np.arange(len(sums))
    for later, earlier in np.argwhere((sums[:, None] == sums) & (twins[:, None] > twins)):
        if twins[later] == later and all(
            np.array_equal(each[earlier], each[later]) for each in risk.signatures()
        ):
            twins[later] = twins[earlier]
    return np.bincount(twins, weights)[twins] / np.bincount(twins)[twins]
