"""The studies that a visitor can see, and the control that chooses one."""

from pathlib import Path

import streamlit as st

from srm_core.study import Study, available_studies
from srm_core.ui import caches
from srm_core.ui.text import code
from srm_core.ui.view import View

STUDY_FIELDS = ("grouping", "split", "models", "shares")


def visible_studies() -> dict[str, Path]:
    return available_studies()


def pick_study(view: View, home: str = "adult") -> tuple[str, Study]:
    folders = visible_studies()
    readable = caches.readable_studies(folders)
    titles = {
        name: (readable[name].title or name) if name in readable else f"{name} (cannot be opened)"
        for name in sorted(folders, key=lambda name: name != home)
    }
    repeated = {title for title in titles.values() if list(titles.values()).count(title) > 1}
    titles = {name: name if title in repeated else title for name, title in titles.items()}

    asked = view.values.get("study", [home])[-1]
    if asked not in folders:
        st.warning(f"There is no study {code(asked)} on this server, so the first one is shown.")
    name = view.choice("study", list(titles))

    def switch(chosen: str) -> list[str]:
        for each in STUDY_FIELDS:
            view.set(each)
        return [chosen]

    st.selectbox(
        "Study",
        list(titles),
        format_func=titles.__getitem__,
        help="A pool of trained models with its cached predictions. "
        "Your own are listed from the `studies` folder.",
        **view.bind("study", name, switch),
    )
    return name, caches.open_study(folders[name])
