"""The panels of the Compare page that are computed when opened."""

from collections.abc import Sequence

import streamlit as st

from srm_core.charts import tables
from srm_core.charts.differences import forest_figure
from srm_core.charts.style import SRM
from srm_core.charts.text_table import TextTable
from srm_core.evaluation.ablations import ABLATIONS, available_ablations
from srm_core.evaluation.benchmark import (
    PAPER_RECIPE,
    BenchmarkRow,
    Trials,
    are_comparable,
    benchmark_rows,
    beside_paper,
    paper_rows,
    portable,
)
from srm_core.evaluation.held_out import split_names
from srm_core.evaluation.methods import METHODS
from srm_core.metrics import METRICS, Metric
from srm_core.ui import components
from srm_core.ui.panels.compare import Question
from srm_core.ui.state import caches
from srm_core.ui.state.studies import visible_studies
from srm_core.ui.state.url import UrlState
from srm_core.ui.widgets.text import paragraph


def ablations(url: UrlState, question: Question) -> None:
    selection, metric, rival = question.selection, question.metric, question.comparison.rival
    subject = selection.study, selection.settings, selection.split
    st.subheader("Ablations", anchor=False)
    for key in available_ablations(*subject):
        ablation = ABLATIONS[key]
        with (expander := url.expander(f"ablate-{key}", ablation.title)):
            if not expander.open:
                continue
            with st.spinner("Solving…"):
                results = caches.ablate(*subject, key, metric, rival)
            caveat = "Choosing a setting from this is peeking."
            if key == "corruption":
                sizes = sorted(
                    {len(selection.study.splits[each.variant.split]) for each in results}
                )
                caveat = f"Each is scored on {' or '.join(f'{size:,}' for size in sizes)} rows."
            paragraph(f"{ablation.explanation} {caveat}", "note")
            rows = [(each.variant.label, each.difference, SRM) for each in results]
            figure = forest_figure(rows, metric, f"SRM minus {METHODS[rival].title}")
            components.chart(f"ablation-{key}", figure, f"Ablation: {ablation.title}")
            sheet = tables.ablation_table(results, ablation.title, metric, rival)
            components.table(sheet, f"Ablation: {ablation.title}")


def benchmark(url: UrlState, question: Question) -> None:
    selection, metric = question.selection, question.metric
    st.subheader("Benchmark table", anchor=False)
    studies = tuple(
        other
        for other in caches.readable_studies(visible_studies()).values()
        if are_comparable(selection.study, other) and selection.split in split_names(other)
    )
    if not studies:
        st.info(
            "This study names no data set, so it joins no table. Give related studies "
            "`tags={'dataset': …, 'held_out': …, 'trial': …}` in `Study.from_arrays`."
        )
        return
    label = f"All {len(studies)} studies" if len(studies) > 1 else "The only study"
    with (expander := url.expander("benchmark", f"{label} of this data set and kind of pool")):
        if not expander.open:
            return
        with st.spinner("Fitting every method on every study…"):
            trials = caches.run_trials(studies, selection.settings, selection.split)
        rows = benchmark_rows(trials, metric)
        setting = portable(selection.settings).summary()
        if repeats := len(studies) - sum(len(part) for part in trials.values()):
            st.warning(f"Left out: {repeats} with the same `held_out` and `trial` tags as another.")
        dataset = str(selection.study.tags["dataset"])
        caption = (
            f"{dataset}: {metric.name} ({'%' if metric.is_share else 'nats'}) on "
            f"{selection.split}, mean ± standard error over trials. "
            f"The last column is a paired t interval over trials. Settings: {setting}."
        )
        sheet = tables.benchmark_table(rows, metric, question.comparison.rival)
        paragraph(
            f"{caption} Trials that share their test rows differ only in training, so this leaves "
            "out the chance in those rows. Each study uses its whole pool.",
            "note",
        )
        with st.container(key="wide-table"):
            components.table(sheet, "Benchmark table")
        with st.container(horizontal=True):
            data = (
                tables.benchmark_data(rows, metric, selection.split, setting)
                .csv()
                .encode("utf-8-sig")
            )
            st.download_button(
                "Download CSV",
                data,
                "benchmark.csv",
                "text/csv",
                on_click="ignore",
                help="One row per held-out part and method, with accuracies as fractions.",
            )
            st.download_button(
                "Download LaTeX",
                sheet.latex(caption),
                "benchmark.tex",
                "text/plain",
                on_click="ignore",
                help="This table, for the booktabs package.",
            )
        _paper_figures(question, trials)


def _paper_figures(question: Question, trials: Trials) -> None:
    study = question.selection.study
    if not (printed := paper_rows(str(study.tags["dataset"]))):
        paragraph(
            "The SRM paper did not use this data set, so it has no figures to set beside these.",
            "note",
        )
        return
    metric = METRICS[printed[0]["metric"]]
    pairs = beside_paper(benchmark_rows(trials, metric), printed)
    if pairs and question.selection.split == "test-ood":
        rival = question.comparison.rival if question.comparison.rival in printed[0] else "uniform"
        paragraph(
            f"{metric.title} (%). The pools differ, so compare the gaps between methods, not the "
            "levels. The paper's gaps come from its rounded figures.",
            "fact",
            "Beside the paper.",
        )
        components.table(_beside_paper_table(pairs, metric, rival), "Beside the paper")
    pool = study.pool.description or "models."
    paragraph(f"{len(study.models)} {pool}", "fact", "The pool here.")
    paragraph(PAPER_RECIPE, "fact", "The paper's pool.")
    paragraph(
        f"{metric.title} (%) as printed by Qiao, Chen and Peng (2025). "
        "These were not computed here.",
        "fact",
        "The paper's figures.",
    )
    components.table(tables.paper_table(printed), "The paper's figures")


def _beside_paper_table(
    pairs: Sequence[tuple[BenchmarkRow, dict[str, str]]], metric: Metric, rival: str
) -> TextTable:
    keys, title = (rival, "srm"), METHODS[rival].title
    body = []
    for row, printed in pairs:
        means = dict(zip(METHODS, metric.scale * row.means, strict=True))
        lead = row.srm_minus(rival)
        gap = float(printed["srm"]) - float(printed[rival])
        body.append(
            [
                row.held_out,
                *(f"{means[key]:.1f}" for key in keys),
                lead.text(metric) if lead else "needs 2 trials",
                *(printed[key] for key in keys),
                f"{gap:+.1f}".replace("-", "−"),
            ]
        )
    here = [f"{title}, here", "SRM, here", "Gap, here (95% interval)"]
    return TextTable(["Held out", *here, f"{title}, paper", "SRM, paper", "Gap, paper"], body)
