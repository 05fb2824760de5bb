"""The Evolution page's further panels. Only the chosen one is computed."""

import streamlit as st

from srm_core.charts import evolution_tables as tables
from srm_core.charts.alignment import alignment_grid, scatter_figure
from srm_core.charts.curves import term_figures
from srm_core.records import alignment, findings, table_one
from srm_core.records.settings import AVERAGES
from srm_core.ui import components
from srm_core.ui.panels.part_pages import NamedStudy, figure_grid, has_part
from srm_core.ui.panels.shared import look_closer
from srm_core.ui.state import caches
from srm_core.ui.state.url import UrlState
from srm_core.ui.widgets.text import paragraph

TERMS = {"alpha": "α", "beta": "β"}


def details(url: UrlState, named: NamedStudy) -> None:
    listed, _ = caches.read_runs(named.study)
    panels = {"alignment": ("Does fitness predict accuracy?", _alignment)}
    if findings.repeated_presets(listed):
        panels["diversity"] = "Can diversity be kept?", _diversity
    if all(findings.term_families(listed, term) for term in TERMS):
        panels["terms"] = "The effects of α and β", _terms
    if table_one.PART in named.study.parts:
        panels["table-1"] = "Table 1", _table_one
    look_closer(url, "topic", panels)(url, named)


def _alignment(url: UrlState, named: NamedStudy) -> None:
    if not has_part(url, named, alignment.PART):
        return
    grid = caches.read_alignment(named.study)
    average = url.pick(
        st.segmented_control,
        "average",
        "Fitness",
        AVERAGES,
        required=True,
        help="The paper averages the clusters' accuracies. The guarded preset pools their rows.",
    )
    finding, backing = findings.alignment_finding(grid, average)
    paragraph(backing, "finding", finding)
    paragraph(
        f"Each cell is r² between fitness and {grid.split} accuracy over {grid.accuracy.shape[1]} "
        f"random ensembles of {grid.models}, drawn from {grid.candidates} models. ↓ marks a "
        "falling trend. Each row is a way to cluster the training rows into k clusters, and each "
        "block a start: how many of them a model trains on (Gaussian: about half). A high "
        "r² among poor ensembles does not make them good, so choose a cell and read its scatter.",
        "note",
    )
    cells = {cell.key: cell for cell in grid.cells}
    cell = cells[url.choice("cell", list(cells))]
    components.component("cells")(
        key="cells",
        data={**alignment_grid(grid, average), "chosen": cell.key, "description": "Alignment"},
        on_choice_change=lambda: url.set("cell", str(st.session_state["cells"]["choice"]["state"])),
    )
    fewer = f" DBSCAN found {cell.found} clusters." if cell.found < cell.clusters else ""
    r_squared = grid.correlation(cell, average) ** 2
    paragraph(f"r² = {r_squared:.2f}. Each dot is an ensemble.{fewer}", "fact", f"{cell.title}.")
    components.chart("scatter", scatter_figure(grid, cell, average), "Accuracy against fitness")


def _diversity(url: UrlState, named: NamedStudy) -> None:
    listed, runs = caches.read_runs(named.study)
    presets = findings.repeated_presets(listed)
    paragraph(
        "The paper asks how to keep a few clusters from taking over. In the diverse preset any "
        "model may breed, half the time with a mate, and its child can only replace the model "
        "with the most similar clusters, if it is fitter (crowding). These are the champions' "
        f"mean accuracies (%) over {len(presets['paper'])} seeds, with paired 95% t intervals "
        "over the seeds, which leave out the chance in the rows.",
        "note",
    )
    sheet = tables.presets_table(
        {name: [runs[key] for key in keys] for name, keys in presets.items()}
    )
    components.table(sheet, "The presets over several seeds")


def _terms(url: UrlState, named: NamedStudy) -> None:
    listed, runs = caches.read_runs(named.study)
    with st.container(horizontal=True, gap="medium"):
        term = url.pick(
            st.segmented_control,
            "term",
            "Vary",
            {"alpha": "α, for diversity", "beta": "β, for few clusters"},
            required=True,
            help="The two terms that the paper's Eq. 5 adds to a model's out-of-bag accuracy.",
        )
        families = {base.key: keys for base, keys in findings.term_families(listed, term).items()}
        titles = {key: listed[keys[0]].title for key, keys in families.items()}
        base = url.pick(
            st.selectbox, "base", "In", titles, width=320, help="The settings that stay the same."
        )
    compared = [runs[key] for key in families[base]]
    paragraph(findings.single_seed_caution(compared[0]), "note")
    figure_grid("terms", term_figures(compared, term, TERMS[term]))


def _table_one(url: UrlState, named: NamedStudy) -> None:
    scores = caches.read_table_one(named.study)
    finding, backing = findings.table_one_finding(scores)
    paragraph(backing, "finding", finding)
    with st.container(key="wide-table"):
        components.table(tables.table_one_rows(scores), "Table 1")
    paragraph(
        f"Accuracy (%), the mean of {scores.seeds} seeds, with 95% intervals for chance in the "
        "rows; differences are paired, in points. "
        "The paper's figures are as printed: it has its own random split, and reports the "
        "best of a grid for EVE-OOD and WEE-OOD, where ours use the defaults. MoE is a sparse "
        "mixture of neural experts and EoA an ensemble of weight-averaged networks. The paper "
        "does not define EVO and CoEVO, so those rows are our reading: selection on accuracy plus "
        "novelty. SRM reweights a champion's models at λ = 1, with its clusters as environments.",
        "note",
    )
