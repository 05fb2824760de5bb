"""What the visitor has chosen: a study, a split and the solver's settings."""

from dataclasses import dataclass, replace

from srm_core.charts.network import GraphLayout
from srm_core.evaluation.snapshot import Snapshot
from srm_core.solver import Settings
from srm_core.solver.settings import DEFAULT_LAM
from srm_core.study import Study
from srm_core.ui.state import caches
from srm_core.ui.state.url import UrlState


@dataclass(frozen=True)
class Selection:
    name: str
    study: Study
    split: str
    settings: Settings

    @property
    def title(self) -> str:
        return self.study.title or self.name

    @property
    def snapshot(self) -> Snapshot:
        return caches.take_snapshot(self.study, self.settings, self.split)

    @property
    def graph_layout(self) -> GraphLayout:
        return caches.graph_layout(
            self.study.grouping(self.settings.grouping), self.settings.distance
        )

    def with_sliders(self, url: UrlState) -> "Selection":
        """Return this selection with the URL's λ or τ, and its share of edges."""
        lam, tau, edges = url.number("lam"), url.number("tau"), url.number("edges", most=1)
        keep_edges = 1.0 if edges is None else edges
        if lam is None and tau is not None and self.settings.solver == "gda":
            # The gradient method takes λ only: carry over the one that this τ stands for.
            exact = replace(self.settings, lam=None, tau=tau, keep_edges=keep_edges, solver="exact")
            lam = float(f"{replace(self, settings=exact).snapshot.solution.lam:.3g}")
            url.set("lam", f"{lam:g}")
        if lam is not None:
            url.set("tau")
            tau = None
        if lam is None and tau is None:
            lam = DEFAULT_LAM
        return replace(
            self, settings=replace(self.settings, lam=lam, tau=tau, keep_edges=keep_edges)
        )
