"""The panels of the Explore page."""

import streamlit as st

from srm_core.charts import paths
from srm_core.charts.cards import cards_html
from srm_core.charts.differences import shuffles_figure
from srm_core.charts.risks import risk_figure, risk_grid
from srm_core.charts.shares import shares_html
from srm_core.evaluation.metrics import ACCURACY, WORST_GROUP, headline_metric
from srm_core.evaluation.verdicts import against_uniform
from srm_core.ui import caches, components, shared_panels, sliders
from srm_core.ui.selection import Selection
from srm_core.ui.text import paragraph, paragraph_html, showing_errors
from srm_core.ui.view import View


def heading(selection: Selection) -> None:
    shared_panels.heading("How should these models be combined?", selection)


@st.fragment
@showing_errors()
def live_view(view: View, selection: Selection) -> None:
    """The sliders and all that follows them mid-drag. Only this runs while one is held."""
    current = sliders.follow_drag(view, selection)
    snapshot = current.snapshot
    components.live_view(
        sliders.KEY,
        controls=sliders.describe(current, is_live=True),
        graph=shared_panels.adversary_graph(current),
        verdict=_verdict_html(current),
        shares=shares_html(snapshot.solution, snapshot.full_graph_prior),
        cards=cards_html(snapshot),
    )


def _verdict_html(current: Selection) -> str:
    snapshot = current.snapshot
    metric = WORST_GROUP if headline_metric(current.study) is WORST_GROUP else ACCURACY
    finding, backing = against_uniform(
        metric, snapshot.srm, snapshot.uniform, snapshot.differences[metric], current.split
    )
    return paragraph_html(backing, "verdict", finding)


def peeking_note() -> None:
    paragraph(
        "Tuning the sliders by eye on these scores makes them look better than new data will. "
        "“Choose λ for me” in the sidebar tunes on the training environments alone.",
        "note",
        "No peeking.",
    )


def details(view: View, selection: Selection) -> None:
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
    st.subheader("Look closer", anchor=False)
    chosen = view.pick(
        st.pills,
        "panel",
        "Look closer",
        {key: title for key, (title, _) in panels.items()},
        required=True,
        wrap=True,
        label_visibility="collapsed",
    )
    panels[chosen][1](view, selection)


def _risks(view: View, selection: Selection) -> None:
    grid = risk_grid(selection.study, selection.settings, selection.snapshot.solution)
    outlines = " Outlines mark where a model trained." if grid.trained_on.any() else ""
    paragraph(
        f"Risk is the log loss on an environment's fitting rows; lower is better.{outlines}", "note"
    )
    components.chart("risks", risk_figure(grid), "Each model's risk in each environment")


def _path(view: View, selection: Selection) -> None:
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


def _structure(view: View, selection: Selection) -> None:
    with st.spinner("Solving with shuffled priors…"):
        shuffles = caches.shuffle_priors(selection.study, selection.settings, selection.split)
    if shuffles is None:
        st.info(
            "Shuffling changes nothing at these settings: the prior is uniform, or the adversary "
            "ignores it. Choose a centrality prior and a λ above 0."
        )
        return
    metric = shared_panels.metric_control(view, selection.study)
    paragraph(shuffles.verdict(metric), "finding")
    paragraph(
        "Each shuffle deals the same prior values out to the environments at random, and solves "
        "again. If the graph tells us something, the real prior should beat nearly all of them. "
        "All share the same test rows, so a small lead can be luck: Compare gives its interval "
        "against the uniform prior.",
        "note",
    )
    components.chart("shuffles", shuffles_figure(shuffles, metric), "Scores of shuffled priors")


def _steps(view: View, selection: Selection) -> None:
    solution = selection.snapshot.solution
    assert solution.trajectory is not None
    figures = paths.trajectory_figures(solution, solution.trajectory)
    for column, name, figure in zip(st.columns(2), ("weights", "adversary"), figures, strict=True):
        with column:
            components.chart(f"steps-{name}", figure, f"The {name} at each gradient step")


def _about(view: View, selection: Selection) -> None:
    study = selection.study
    source = "the models' outputs" if study.graph_source == "outputs" else "the rows' features"
    facts = {
        "Pool.": f"{len(study.models)} models. {study.pool.description}",
        "Classes.": ", ".join(study.classes[:20]) + ("…" if len(study.classes) > 20 else ""),
        "Rows.": ", ".join(
            f"{len(split):,} {name}"
            for name, split in {"fitting": study.fit, **study.splits}.items()
        ),
        "Graph.": f"Built from {source}. {selection.graph_map.noise_sentence()}",
        "Data.": study.provenance.get("credit"),
        "Made by.": study.provenance.get("command"),
    }
    for lead, text in facts.items():
        if text:
            paragraph(str(text), "fact", lead)
