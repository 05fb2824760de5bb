"""“Run your own”: a bounded run of evolution in a separate process."""

import secrets
import shlex
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import streamlit as st

from srm_core.errors import InputError
from srm_core.records.history import CHECKPOINT, History, read_runs
from srm_core.records.settings import ALGORITHMS, CLUSTERERS, PRESETS, STARTS, RunSettings
from srm_core.study import Study
from srm_core.study.saving import working_folder
from srm_core.ui.panels.part_pages import NamedStudy
from srm_core.ui.state.jobs import Job, is_read_only
from srm_core.ui.state.studies import visible_studies
from srm_core.ui.state.url import UrlState
from srm_core.ui.widgets.text import paragraph, showing_errors

KEY = "yours"
MOST_KEPT = 8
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


@dataclass
class OwnRun:
    source: Path
    settings: RunSettings
    scratch: TemporaryDirectory[str]  # removed when the run is forgotten
    job: Job
    _latest: History | None = field(default=None)

    def history(self) -> History | None:
        """Return the generations so far."""
        out = Path(self.scratch.name, "study")
        if self._latest is None or self._latest.last < self.settings.generations:
            if out.exists():
                self._latest = read_runs(Study.open(out))[1][self.settings.key]
            with suppress(OSError):  # not written yet, or just removed
                self._latest = History.from_bytes((working_folder(out) / CHECKPOINT).read_bytes())
        return self._latest


# By the token in the URL, so that a reloaded page finds its run again and can cancel it.
_recent: dict[str, OwnRun] = {}


def visitors_run(url: UrlState, named: NamedStudy) -> OwnRun | None:
    run = _recent.get(url.choice("own-run", ["", *_recent]))
    return run if run and run.source == _folder_of(named) else None


def _folder_of(named: NamedStudy) -> Path:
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
        elif st.button("Start the run", type="primary", help="Trains real models, on one core."):
            if (earlier := visitors_run(url, named)) and earlier.job.is_running:
                raise InputError("Your last run is still going. Cancel it, or wait for it to end.")
            url.set("own-run", _start(named, settings))
            url.set("right", KEY)
            url.set("generation")
            url.set("own")
            url.write("Evolution")
            st.rerun()
        words = ["python", "-m", "precompute", "evolve", named.name, *settings.flags()]
        st.code(shlex.join([*words, "--out", "studies/my-run"]), "sh", wrap_lines=True)


def _number(url: UrlState, name: str) -> float:
    label, least, most, step, about = NUMBERS[name]
    default, asked = getattr(RunSettings, name), url.number(f"own-{name}", most)
    value = type(default)(default if asked is None or asked < least else asked)
    binding = url.bind(f"own-{name}", value, lambda now: [] if now == default else [f"{now:g}"])
    st.number_input(label, least, most, step=step, help=about, width=140, **binding)
    return value


def _start(named: NamedStudy, settings: RunSettings) -> str:
    scratch = TemporaryDirectory(prefix="srm-lab-", ignore_cleanup_errors=True)
    source, token = _folder_of(named), secrets.token_urlsafe(9)
    job = Job(["evolve", str(source), *settings.flags(), "--out", "study"], Path(scratch.name))
    _recent[token] = OwnRun(source, settings, scratch, job)
    for old in list(_recent)[:-MOST_KEPT]:
        del _recent[old]
    return token


def status(run: OwnRun) -> None:
    history, planned = run.history(), run.settings.generations
    if run.job.is_running:
        done = 0 if history is None else history.last
        prepared = f"generation {done} of {planned}" if history else "clustering and training"
        with st.container(horizontal=True, vertical_alignment="center"):
            st.progress(done / planned, f"Your run: {prepared}…")
            st.button("Cancel", on_click=run.job.cancel, help="The generations so far stay.")
    elif run.job.failure:
        kept = f" Generations 0 to {history.last} are kept." if history else ""
        paragraph(f"{run.job.failure}{kept}", "note", "Your run stopped.")
