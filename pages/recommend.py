"""What should I deploy there, and what can I expect?"""

from srm_core.sections import explore, recommend
from srm_core.ui.frame import open_page
from srm_core.ui.panels.destination import study_controls, uploaded_destination
from srm_core.ui.widgets.blocks import draw

with open_page(__file__, "Recommend") as url:
    selection = study_controls(url)
    draw(url, explore.heading(recommend.QUESTION, selection))
    advice = recommend.advise(selection, uploaded_destination(selection))
    draw(url, recommend.verdict(advice))
    draw(url, recommend.details(advice))
