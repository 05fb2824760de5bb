"""Is SRM better than the alternatives here, and how sure can I be?"""

from srm_core.sections import compare
from srm_core.ui.frame import open_page
from srm_core.ui.state.caches import readable_studies
from srm_core.ui.state.studies import visible_studies
from srm_core.ui.widgets.blocks import draw
from srm_core.ui.widgets.controls import sidebar_controls

with open_page(__file__, "Compare") as url:
    selection = sidebar_controls(url)
    draw(url, compare.page(selection, list(readable_studies(visible_studies()).values())))
