"""“Run your own”: the form that starts a run of evolution, and what became of each run."""

import shlex
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from srm_core.charts.evolution_tables import generations_table
from srm_core.errors import InputError
from srm_core.records.history import History
from srm_core.records.settings import ALGORITHMS, CLUSTERERS, PRESETS, STARTS, RunSettings
from srm_core.sections.blocks import Download
from srm_core.study import archive
from srm_core.ui.panels.part_pages import NamedStudy
from srm_core.ui.state import own_runs
from srm_core.ui.state.jobs import is_read_only
from srm_core.ui.state.own_runs import MOST_KEPT, OwnRun
from srm_core.ui.state.studies import visible_studies
from srm_core.ui.state.url import UrlState
from srm_core.ui.state.visitor import visitor_id
from srm_core.ui.widgets.blocks import draw
from srm_core.ui.widgets.text import paragraph, showing_errors

FIELD = "own-run"
TEMPORARY = f"A run is temporary: it ends with this server, or after {MOST_KEPT} newer runs on it."
LISTS = {
    "preset": (
        "Preset",
        {name: name.capitalize() for name in PRESETS},
        "Paper is as printed. Guarded keeps every cluster scored. Diverse adds crowding.",
    ),
    "algorithm": ("Algorithm", ALGORITHMS, "EVE crosses ensembles; WEE mutates their weights."),
    "clusterer": ("Clusterer", CLUSTERERS, "How the training rows are divided into clusters."),
    "start": ("Start", STARTS, "How many clusters each model trains on in generation 0."),
}
# Six models can meet the guard with any number of clusters.
NUMBERS: dict[str, tuple[str, Any, Any, Any, str]] = {  # label, least, most, step, help
    "clusters": ("Clusters k", 2, 50, 1, "How many clusters the training rows are divided into."),
    "models": ("Models N", 6, 25, 1, "How many models an ensemble has."),
    "generations": ("Generations", 1, 50, 1, "Each trains one new model per ensemble."),
    "seed": ("Seed", 0, 9999, 1, "The same seed gives the same run."),
    "alpha": ("α", 0.0, 1.0, 0.1, "Rewards a model for training on other clusters than the rest."),
    "beta": ("β", 0.0, 1.0, 0.1, "Rewards a model for training on few clusters."),
}


def key_of(position: int) -> str:
    """Return what `left` and `right` call the link's first, second, … own run."""
    return "yours" if position == 0 else f"yours-{position + 1}"


def linked_runs(url: UrlState, named: NamedStudy) -> dict[str, OwnRun | None]:
    """Return the own runs that the URL names, by key. One that is gone is None."""
    runs = {
        key_of(position): own_runs.find(token)
        for position, token in enumerate(url.values.get(FIELD, [])[:MOST_KEPT])
    }
    folder = _folder(named)
    runs = {key: run for key, run in runs.items() if run is None or run.source == folder}
    if not url.values.get(FIELD):  # a link that has lost its token must not show another run
        chosen = (each for side in ("left", "right") for each in url.values.get(side, []))
        runs |= {key: None for key in chosen if key == key_of(0)}
    return runs


def _folder(named: NamedStudy) -> Path:
    return visible_studies()[named.name].resolve()


def form(url: UrlState, named: NamedStudy) -> None:
    with (expander := url.expander("own", "Run your own")), showing_errors():
        if not expander.open:
            return
        values: dict[str, Any] = {}
        with st.container(horizontal=True):
            for name, (label, titles, about) in LISTS.items():
                values[name] = url.pick(st.selectbox, f"own-{name}", label, titles, help=about)
        with st.container(horizontal=True):
            values |= {name: _number(url, name) for name in NUMBERS}
        settings = RunSettings.from_preset(**values)
        if is_read_only():
            paragraph("This server is read-only. On your own machine, run:", "note")
        else:
            if st.button("Start the run", type="primary", help="Trains real models, on one core."):
                _start(url, named, settings)
            paragraph(f"{TEMPORARY} This command makes one that lasts:", "note")
        words = ["python", "-m", "precompute", "evolve", named.name, *settings.flags()]
        st.code(shlex.join([*words, "--out", "studies/my-run"]), "sh", wrap_lines=True)


def _number(url: UrlState, name: str) -> float:
    label, least, most, step, about = NUMBERS[name]
    field, default = f"own-{name}", getattr(RunSettings, name)
    asked = url.number(field, most)
    if asked is not None and (asked < least or asked != type(default)(asked)):
        url.reject(field)
        asked = None
    value = default if asked is None else type(default)(asked)
    binding = url.bind(field, value, lambda now: [] if now == default else [f"{now:g}"])
    st.number_input(label, least, most, step=step, help=about, width=120, **binding)
    return value


def _start(url: UrlState, named: NamedStudy, settings: RunSettings) -> None:
    """Start a run, and set it beside the visitor's last one if there is one."""
    folder = _folder(named)
    earlier = {
        token: run
        for token in url.values.get(FIELD, [])[1 - MOST_KEPT :]
        if (run := own_runs.find(token)) and run.source == folder
    }
    if any(run.job.is_running and run.owner == visitor_id() for run in earlier.values()):
        raise InputError("Your last run is still going. Cancel it, or wait for it to end.")
    url.set(FIELD, *earlier, own_runs.start(folder, settings, visitor_id()))
    if earlier:
        url.set("left", key_of(len(earlier) - 1))
    elif url.values.get("left", [""])[-1].startswith(key_of(0)):
        url.set("left")
    url.set("right", key_of(len(earlier)))
    url.set("generation")
    url.set("own")
    url.write("Evolution")
    st.rerun()


def title(key: str, run: OwnRun | None) -> str:
    whose = "Your" if run is None or run.owner == visitor_id() else "Shared"
    number = key.partition("-")[2] or "1"
    return f"{whose} run {number}: {run.settings.title if run else 'gone'}"


def status(url: UrlState, key: str, run: OwnRun | None, history: History | None) -> None:
    if run is None:
        st.warning(f"The run in this link is gone. {TEMPORARY} Choose another, or run your own.")
        return
    with st.container(horizontal=True, vertical_alignment="center", key=f"own-run-{key}"):
        if run.job.is_running:
            share, stage = own_runs.progress(history)
            st.progress(share, f"{title(key, run).partition(':')[0]}. {stage}…")
            if run.owner == visitor_id():
                about = "The generations so far stay."
                st.button("Cancel", f"cancel-{key}", about, on_click=run.job.cancel)
            return
        name = title(key, run).partition(":")[0]
        if run.job.failure:
            kept = f" Generations 0 to {history.last} are kept. {TEMPORARY}" if history else ""
            paragraph(f"{run.job.failure}{kept}", "note", f"{name} stopped.")
        else:
            lead = f"{name} finished in {run.job.seconds:.0f} s."
            paragraph(f"{TEMPORARY} Download it to keep it.", "note", lead)
        draw(url, _downloads(key.replace("yours", "my-run"), run, history))


def _downloads(name: str, run: OwnRun, history: History | None) -> list[Download]:
    files = []
    if run.is_finished:
        about = "The whole run and its champion. The Your data page and the commands open it."
        pack = partial(archive.pack, run.folder, name)
        files.append(Download("Study (zip)", f"{name}.zip", pack, about))
    if history:
        about = "The fittest ensemble's scores, generation by generation."
        table = generations_table(history)
        files.append(Download("Scores (CSV)", f"{name}-scores.csv", table.csv, about))
    return files
