"""What do λ, τ and sparsity do to the graph, the adversary and my weights?"""

from srm_core.sections import explore
from srm_core.ui.frame import open_page
from srm_core.ui.panels.downloads import downloads
from srm_core.ui.widgets.blocks import draw
from srm_core.ui.widgets.controls import sidebar_controls

with open_page(__file__, "Explore") as url:
    selection = sidebar_controls(url, has_metric=True)
    draw(url, explore.page(selection))
    downloads(selection)
