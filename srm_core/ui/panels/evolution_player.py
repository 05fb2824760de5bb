"""The top of the Evolution page: two chosen runs, played side by side, and their curves."""

import html
from collections.abc import Callable
from functools import partial

import streamlit as st

from srm_core.charts.curves import RUN_COLOURS, run_figures
from srm_core.charts.player import player_data
from srm_core.charts.wording import paragraph_html
from srm_core.records import history
from srm_core.records.findings import run_finding
from srm_core.records.history import PREDICTIONS, History
from srm_core.records.settings import RunSettings
from srm_core.ui import components
from srm_core.ui.panels import own_run
from srm_core.ui.panels.part_pages import NamedStudy, figure_grid
from srm_core.ui.state import caches
from srm_core.ui.state.studies import visible_studies
from srm_core.ui.state.url import UrlState
from srm_core.ui.widgets.text import paragraph, showing_errors

KEY = "player"
NONE = "none"
REFRESH_SECONDS = 1

Choices = dict[str, tuple[str, Callable[[], History | None]]]  # by key: a title and a loader


def two_runs(url: UrlState, named: NamedStudy) -> None:
    yours = own_run.visitors_run(url, named)
    choices = _choices(named)
    first, gamed = next(iter(choices)), RunSettings.from_preset("paper").key
    defaults = (gamed, first) if gamed in choices and gamed != first else (first, NONE)
    if yours:
        choices[own_run.KEY] = f"Your run: {yours.settings.title}", yours.history
    titles = {key: title for key, (title, _) in choices.items()}
    about = (
        "Paper is the algorithm as printed. Guarded keeps three models off every cluster, so that "
        "each stays scored. Diverse adds crowding and crossover between models. EVE ensembles vote "
        "equally, and WEE ensembles evolve their weights. Type to search."
    )
    left, right = st.columns(2)
    chosen = [
        url.pick(left.selectbox, "left", "Run", titles, defaults[0], help=about),
        url.pick(
            right.selectbox,
            "right",
            "Beside it",
            {**titles, NONE: "Nothing"},
            defaults[1],
            help=about,
        ),
    ]
    is_live = bool(yours and yours.job.is_running)

    def load() -> list[History]:
        return [run for key in chosen if key != NONE and (run := choices[key][1]())]

    @showing_errors()
    def follow() -> None:
        if yours:
            if is_live and not yours.job.is_running:
                st.rerun()
            own_run.status(yours)
        if runs := load():
            _player(url, runs, is_live and own_run.KEY in chosen)
        url.write("Evolution")  # the frame does not, when only this fragment runs

    st.fragment(follow, run_every=REFRESH_SECONDS if is_live else None)()
    own_run.form(url, named)
    if runs := load():
        _curves(url, runs)


def _choices(named: NamedStudy) -> Choices:
    """Return the study's runs, then those of other studies of the same data."""
    choices: Choices = {}
    dataset = named.study.tags.get("dataset")
    others = caches.readable_studies(visible_studies())
    for name, study in {named.name: named.study, **others}.items():
        is_own = name == named.name
        if is_own or (history.PART in study.parts and study.tags.get("dataset") == dataset):
            listed, runs = caches.read_runs(study)
            for key, settings in listed.items():
                title = settings.title if is_own else f"{study.title or name}: {settings.title}"
                choices[key if is_own else f"{name}/{key}"] = title, partial(runs.get, key)
    return choices


def _player(url: UrlState, runs: list[History], is_live: bool) -> None:
    findings = map(run_finding, runs)
    st.html(
        '<div class="srm-finding">'
        + "".join(paragraph_html(backing, "fact", finding) for finding, backing in findings)
        + "</div>"
    )

    def remember() -> None:
        position = st.session_state[KEY]["position"]["state"]
        generation = position["generation"]
        url.set("generation", *([] if generation is None else [str(generation)]))
        url.set("ensemble", str(position["ensemble"]))

    numbers = map(str, range(1, min(run.settings.ensembles for run in runs) + 1))
    generation = url.number("generation", most=max(run.settings.generations for run in runs))
    position = {
        "generation": None if generation is None else int(generation),
        "ensemble": url.choice("ensemble", ["fittest", "all", *numbers]),
    }
    data = {
        "runs": [player_data(run, is_live) for run in runs],
        "colours": RUN_COLOURS,
        "position": position,
    }
    components.component(KEY)(
        key=KEY, data={**data, "isLive": is_live}, on_position_change=remember
    )
    paragraph(
        "Each column of a grid is a model, and a filled cell is a cluster or feature that it "
        "trains on; cells in the text colour are newborn. A red, hatched bar marks a cluster that "
        "every model trains on: nobody is left to score it, so its errors vanish from the fitness. "
        "Diversity is the mean cosine distance between models' clusters, from 0 (all alike) to 1.",
        "note",
    )


def _curves(url: UrlState, runs: list[History]) -> None:
    st.subheader("Over the generations", anchor=False)
    key = "".join(
        f'<span><i style="background:{colour}"></i>{html.escape(run.settings.title)}</span>'
        for run, colour in zip(runs, RUN_COLOURS, strict=False)
    )
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        prediction = url.pick(
            st.segmented_control,
            "prediction",
            "Accuracy of",
            {each: each.capitalize() for each in PREDICTIONS},
            required=True,
            help="The fittest ensemble alone, the average of all ensembles, or their average "
            "weighted by fitness. Selection never sees these accuracies.",
        )
        st.html(f'<p class="srm-key">{key}</p>', width="content")
    figure_grid("curves", run_figures(runs, prediction))
