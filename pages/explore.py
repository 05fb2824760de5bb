"""What do λ, τ and sparsity do to the graph, the adversary and my weights?"""

import streamlit as st

from srm_core.ui import explore_panels as panels
from srm_core.ui.controls import sidebar_controls
from srm_core.ui.frame import open_page
from srm_core.ui.sliders import live_sliders

with open_page(__file__, "Explore") as view:
    selection = sidebar_controls(view)
    panels.heading(selection)

    @st.fragment
    def live_view() -> None:
        """Only this part runs again while a slider is held."""
        current = live_sliders(view, selection)
        panels.verdict(current)
        graph_column, shares_column = st.columns([3, 2], gap="medium")
        with graph_column:
            panels.graph(current)
        with shares_column:
            panels.shares(current)
        panels.scores(current)

    live_view()
    panels.details(view, selection)
