"""What the Evolution and Gates pages share: their study, and what to say when it lacks a part."""

from collections.abc import Mapping
from dataclasses import dataclass

import streamlit as st

from srm_core.charts.style import Figure
from srm_core.records import alignment, gates, history
from srm_core.study import Study
from srm_core.ui import components
from srm_core.ui.state import caches
from srm_core.ui.state.studies import pick_study, switch_study, visible_studies
from srm_core.ui.state.url import UrlState
from srm_core.ui.widgets.text import paragraph

HOME = "adult-evolved"
EVOLVE = "python -m precompute evolve TABLE --target COL --out studies/NAME"
ADDED_BY = {
    history.PART: ("no evolution run", EVOLVE),
    alignment.PART: ("no alignment grid", "python -m precompute align studies/NAME"),
    gates.PART: ("no gates", "python -m precompute gates studies/NAME"),
}


@dataclass(frozen=True)
class NamedStudy:
    name: str
    study: Study


def introduce_study(url: UrlState, question: str, introduction: str) -> NamedStudy:
    with st.sidebar:
        paragraph(
            "This page follows Merrill and Huang, Multi-Level Selection for OOD Ensembles. Their "
            "EVE-OOD (evolutionary voting ensemble) breeds ensembles whose models vote equally, "
            "and WEE-OOD (weighted evolutionary ensemble) also evolves the models' weights.",
            "note",
            "SRM Lab.",
        )
        name, study = pick_study(url, HOME)
        paragraph(
            "val-id and test-id are held-out rows that are distributed as the training rows are. "
            "val-ood and test-ood are out of distribution: from environments that no model saw.",
            "note",
            "The splits.",
        )
    st.title(question, anchor=False)
    paragraph(f"{study.description} {introduction}", "note", f"{study.title or name}.")
    return NamedStudy(name, study)


def has_part(url: UrlState, named: NamedStudy, part: str) -> bool:
    """If the study lacks the part, say how to add it and offer a study that has it."""
    if part in named.study.parts:
        return True
    lack, command = ADDED_BY[part]
    is_evolved = history.PART in named.study.parts
    commands = [command] if is_evolved or part == history.PART else [EVOLVE, command]
    how = "This adds that part:" if is_evolved else "Make a study with that part from your table:"
    paragraph(how, "finding", f"This study has {lack}.")
    st.code("\n".join(commands), "sh", wrap_lines=True)

    others = caches.readable_studies(visible_studies())
    if part in others.get(HOME, named.study).parts:
        st.button(
            f"Open “{others[HOME].title}”",
            on_click=switch_study,
            args=(url, HOME),
            type="primary",
            help="A bundled study that has this part.",
        )
    return False


def figure_grid(key: str, figures: Mapping[str, Figure]) -> None:
    """Show titled figures, two to a row."""
    for position, (title, figure) in enumerate(figures.items()):
        if position % 2 == 0:
            columns = st.columns(2, gap="medium")
        with columns[position % 2]:
            paragraph("", "fact", title)
            components.chart(f"{key}-{position}", figure, title)
