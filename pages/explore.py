"""What do λ, τ and sparsity do to the graph, the adversary and my weights?"""

from srm_core.ui.frame import open_page
from srm_core.ui.panels import explore as panels
from srm_core.ui.panels.downloads import downloads
from srm_core.ui.widgets.controls import sidebar_controls

with open_page(__file__, "Explore") as view:
    selection = sidebar_controls(view)

    panels.heading(selection)
    panels.live_view(view, selection)
    panels.peeking_note()
    panels.details(view, selection)
    downloads(selection)
