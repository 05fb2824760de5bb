"""Does weighting the experts per row help, and which loss is best?"""

from srm_core.records import gates
from srm_core.ui.frame import open_page
from srm_core.ui.panels import gates as panels
from srm_core.ui.panels.part_pages import has_part, introduce_study

with open_page(__file__, "Gates") as url:
    named = introduce_study(
        url,
        "Does weighting the experts per row help?",
        "A gate is a small network that reads a row and weights fixed models, the experts, for it.",
    )
    if has_part(url, named, gates.PART):
        choice = panels.controls(url, named)
        panels.verdict(choice)
        panels.table_two(url, named, choice)
        panels.weights_by_cluster(choice)
        panels.learning_curves(choice)
        panels.one_row(url, choice)
