"""What do λ, τ and sparsity do to the graph, the adversary and my weights?"""

from srm_core.ui.frame import open_page
from srm_core.ui.panels import explore as panels
from srm_core.ui.panels.downloads import downloads
from srm_core.ui.widgets.controls import sidebar_controls

with open_page(__file__, "Explore") as url:
    selection = sidebar_controls(url)

    panels.heading(selection)
    panels.live_view(url, selection)
    panels.peeking_note()
    panels.details(url, selection)
    downloads(selection)
