"""The panels of the Explore page."""

import streamlit as st

from srm_core.charts import paths
from srm_core.charts.cards import cards_html
from srm_core.charts.differences import shuffles_figure
from srm_core.charts.risks import risk_figure, risk_grid
from srm_core.charts.shares import shares_html
from srm_core.charts.wording import study_facts, verdict_html
from srm_core.ui import components
from srm_core.ui.panels import shared as shared_panels
from srm_core.ui.state import caches
from srm_core.ui.state.selection import Selection
from srm_core.ui.state.url import UrlState
from srm_core.ui.widgets import sliders
from srm_core.ui.widgets.text import paragraph, showing_errors


def heading(selection: Selection) -> None:
    shared_panels.heading("How should these models be combined?", selection)


@st.fragment
@showing_errors()
def live_view(url: UrlState, selection: Selection) -> None:
    """The sliders and all that follows them mid-drag. Only this runs while one is held."""
    current = sliders.follow_drag(url, selection)
    snapshot = current.snapshot
    components.live_view(
        sliders.KEY,
        controls=sliders.describe(current, is_live=True),
        graph=shared_panels.adversary_graph(current),
        verdict=verdict_html(current.study, snapshot, current.split),
        shares=shares_html(snapshot.solution, snapshot.full_graph_prior),
        cards=cards_html(snapshot),
    )


def peeking_note() -> None:
    paragraph(
        "Tuning the sliders by eye on these scores makes them look better than new data will. "
        "“Choose λ for me” in the sidebar tunes on the training environments alone.",
        "note",
        "No peeking.",
    )


def details(url: UrlState, selection: Selection) -> None:
    """Show one further panel. Only the chosen one is computed."""
    panels = {
        "risks": ("Each model's risk", _risks),
        "path": ("The whole λ path", _path),
        "structure": ("Does the structure matter here?", _structure),
        "steps": ("Gradient steps", _steps),
        "about": ("About this study", _about),
    }
    if selection.settings.solver != "gda":
        del panels["steps"]
    shared_panels.look_closer(url, "panel", panels)(url, selection)


def _risks(url: UrlState, selection: Selection) -> None:
    grid = risk_grid(selection.study, selection.settings, selection.snapshot.solution)
    outlines = " Outlines mark where a model trained." if grid.trained_on.any() else ""
    paragraph(
        f"Risk is the log loss on an environment's fitting rows; lower is better.{outlines}", "note"
    )
    components.chart("risks", risk_figure(grid), "Each model's risk in each environment")


def _path(url: UrlState, selection: Selection) -> None:
    path = caches.lam_path(selection.study, selection.settings)
    current = selection.snapshot.solution
    paragraph(
        f"{len(path)} exact solves from Group DRO to the prior only, on the fitting rows. The "
        "frontier shows what a better worst environment costs on average; it can double back, "
        "because the adversary weighs more than the worst. Models that never get half a percent of "
        "the weight are left out.",
        "note",
    )
    left, right = st.columns(2, gap="medium")
    with left:
        components.chart("path", paths.weights_path_figure(path, current), "Weights along λ")
    with right:
        components.chart(
            "frontier", paths.frontier_figure(path, current), "Average against worst risk"
        )


def _structure(url: UrlState, selection: Selection) -> None:
    metric = shared_panels.metric_control(url, selection.study)
    with st.spinner("Solving with shuffled priors…"):
        shuffles = caches.shuffle_priors(
            selection.study, selection.settings, selection.split, metric
        )
    if shuffles is None:
        st.info(
            "Shuffling changes nothing at these settings: the prior is uniform, or the adversary "
            "ignores it. Choose a centrality prior and a λ above 0."
        )
        return
    paragraph(shuffles.verdict(metric), "finding")
    paragraph(
        "Each shuffle deals the same prior values out to the environments at random, and solves "
        "again. If the graph tells us something, the real prior should beat nearly all of them. "
        "All share the same test rows, so a small lead can be luck: Compare gives its interval "
        "against the uniform prior.",
        "note",
    )
    components.chart("shuffles", shuffles_figure(shuffles, metric), "Scores of shuffled priors")


def _steps(url: UrlState, selection: Selection) -> None:
    solution = selection.snapshot.solution
    assert solution.trajectory is not None
    figures = paths.trajectory_figures(solution, solution.trajectory)
    for column, name, figure in zip(st.columns(2), ("weights", "adversary"), figures, strict=True):
        with column:
            components.chart(f"steps-{name}", figure, f"The {name} at each gradient step")


def _about(url: UrlState, selection: Selection) -> None:
    for lead, text in study_facts(selection.study, selection.graph_layout).items():
        paragraph(text, "fact", lead)
