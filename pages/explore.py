"""What do λ, τ and sparsity do to the graph, the adversary and my weights?"""

from srm_core.ui import explore_panels as panels
from srm_core.ui.controls import sidebar_controls
from srm_core.ui.export_panels import downloads
from srm_core.ui.frame import open_page

with open_page(__file__, "Explore") as view:
    selection = sidebar_controls(view)

    panels.heading(selection)
    panels.live_view(view, selection)
    panels.peeking_note()
    panels.details(view, selection)
    downloads(selection)
