"""Is SRM better than the alternatives here, and how sure can I be?"""

from srm_core.ui.frame import open_page
from srm_core.ui.panels import compare as panels
from srm_core.ui.panels.ablations import ablations, benchmark
from srm_core.ui.widgets.controls import sidebar_controls

with open_page(__file__, "Compare") as url:
    selection = sidebar_controls(url)
    panels.heading(url, selection)
    question = panels.question_controls(url, selection)

    panels.verdict(question)
    panels.methods(question)
    panels.groups_and_learners(question)
    panels.two_adversaries(selection)
    ablations(url, question)
    benchmark(url, question)
