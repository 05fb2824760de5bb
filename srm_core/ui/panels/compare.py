"""The panels of the Compare page that are always shown."""

from dataclasses import dataclass, replace

import streamlit as st

from srm_core.charts import tables
from srm_core.charts.differences import forest_figure
from srm_core.charts.style import number
from srm_core.charts.text_table import TextTable
from srm_core.errors import listing
from srm_core.evaluation import findings
from srm_core.evaluation.comparison import Comparison
from srm_core.evaluation.headline import shown_metrics
from srm_core.evaluation.methods import METHODS
from srm_core.evaluation.verdicts import SMALL_GROUP, small_groups
from srm_core.frames.selection import Selection
from srm_core.metrics import WORST_GROUP, Metric
from srm_core.metrics.difference import RESAMPLES
from srm_core.sections import explore, live
from srm_core.ui import components
from srm_core.ui.panels import shared as shared_panels
from srm_core.ui.state import caches
from srm_core.ui.state.url import UrlState
from srm_core.ui.widgets.blocks import draw
from srm_core.ui.widgets.text import paragraph


@dataclass(frozen=True)
class Question:
    selection: Selection
    metric: Metric
    comparison: Comparison


def heading(url: UrlState, selection: Selection) -> None:
    draw(url, explore.heading("Is SRM better than the alternatives here?", selection))
    draw(url, [live.sliders(selection)])


def question_controls(url: UrlState, selection: Selection) -> Question:
    with st.container(horizontal=True, gap="medium"):
        metric = shared_panels.metric_control(url, selection.study)
        reference = url.pick(
            st.selectbox,
            "against",
            "Differences from",
            {key: method.title for key, method in METHODS.items()},
            width=220,
            help="The method that every other is set against, row by row.",
        )
    with st.spinner("Fitting every method…"):
        comparison = caches.compare(selection.study, selection.settings, selection.split, reference)
    return Question(selection, metric, comparison)


def verdict(question: Question) -> None:
    comparison, metric = question.comparison, question.metric
    finding, backing = findings.verdict(comparison, metric)
    paragraph(f"{backing} {findings.against(comparison, 'erm', metric)}", "finding", finding)
    notes = list(question.selection.solution.notes)
    if metric is WORST_GROUP and (small := small_groups(comparison.split)):
        named = listing(f"“{name}” ({size} rows)" for name, size in small.items())
        notes.append(f"Groups too small to trust can decide this score: {named}.")
    if notes:
        paragraph(" ".join(notes), "note")


def methods(question: Question) -> None:
    comparison, metric = question.comparison, question.metric
    rows = [
        (METHODS[key].title, difference, METHODS[key].colour)
        for key, difference in comparison.against_reference(metric).items()
    ]
    figure = forest_figure(rows, metric, f"minus {METHODS[comparison.reference].title}")
    components.chart("forest", figure, "Each method's difference, with its interval")
    paragraph(
        f"Lines are paired 95% intervals from {RESAMPLES:,} resamples of the rows; a dot is filled "
        "where its line misses 0. They cover chance in the test rows, not in training, and "
        "with this many lines one may miss 0 by luck.",
        "note",
    )
    st.subheader("All methods", anchor=False)
    chosen_first = shown_metrics(comparison.study, metric)
    components.table(tables.methods_table(comparison, chosen_first), "Every method's scores")
    with st.expander("What the methods do"):
        meanings = [[method.title, method.explanation] for method in METHODS.values()]
        with st.container(key="prose-table"):
            components.table(TextTable(["Method", "What it does"], meanings), "The methods")


def groups_and_learners(question: Question) -> None:
    st.subheader("Accuracy per group", anchor=False)
    components.table(
        tables.groups_table(question.comparison, question.metric), "Accuracy per group"
    )
    if small_groups(question.comparison.split):
        paragraph(
            f"With under {SMALL_GROUP} rows, an accuracy can be off by 10 points or more.", "note"
        )
    st.subheader("Individual learners", anchor=False)
    count = len(question.comparison.learner_scores(question.metric))
    paragraph(f"Each of the {count} models alone, then together.", "note")
    components.table(
        tables.learners_table(question.comparison, [question.metric]), "The models alone"
    )


def two_adversaries(selection: Selection) -> None:
    """The paper's Figure 1."""
    st.subheader("Where each adversary puts its weight", anchor=False)
    group_dro = replace(selection, settings=replace(selection.settings, lam=0.0, tau=None))
    titles = (f"SRM, λ = {number(selection.solution.lam)}.", "Group DRO.")
    sides = zip(
        st.columns(2, gap="medium"), ("srm", "dro"), titles, (selection, group_dro), strict=True
    )
    for column, key, title, each in sides:
        solution = each.solution
        heaviest = solution.mixture.argmax()
        with column:
            text = (
                f"“{solution.environments[heaviest]}” gets most: {solution.mixture[heaviest]:.0%}."
            )
            paragraph(text, "fact", title)
            components.show(live.graph(each, f"graph-{key}"))
