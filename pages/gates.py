"""Does weighting the experts per row help, and which loss is best?"""

from srm_core.records.gates import PART
from srm_core.sections.gates import INTRODUCTION, QUESTION, gates
from srm_core.ui.frame import open_page
from srm_core.ui.panels.part_pages import has_part, introduce_study
from srm_core.ui.widgets.blocks import draw

with open_page(__file__, "Gates") as url:
    named = introduce_study(url, QUESTION, INTRODUCTION)
    if has_part(url, named, PART):
        draw(url, gates(named.study))
