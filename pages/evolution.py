"""How do the clusters and features that models train on change over generations?"""

from srm_core.records import alignment, history
from srm_core.ui.frame import open_page
from srm_core.ui.panels.evolution import details
from srm_core.ui.panels.evolution_player import two_runs
from srm_core.ui.panels.part_pages import has_part, introduce_study

with open_page(__file__, "Evolution") as url:
    named = introduce_study(
        url,
        "What does evolution make the models train on?",
        "A genetic algorithm picks each model's clusters of rows and its features. Fitness is "
        "out-of-bag accuracy: each cluster is scored by the models that never saw it.",
    )
    if has_runs := has_part(url, named, history.PART):
        two_runs(url, named)
    if has_runs or alignment.PART in named.study.parts:
        details(url, named)
