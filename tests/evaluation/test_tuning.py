"""The shortcut for many environments, against solving every candidate everywhere."""

import pytest

from srm_core.evaluation.screening import TIE
from srm_core.evaluation.tuning import candidates, held_out_losses, tuned
from srm_core.solver import Problem, Settings
from tests.support.synthetic import synthetic_study


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "options"), [(1, {}), (2, {"divergence": "kl", "keep_edges": 0})])
def test_the_shortcut_chooses_what_the_full_search_does(seed, options):
    study, settings = synthetic_study(seed, rows=900, environments=26), Settings("auto", **options)
    means = held_out_losses(Problem.from_study(study, settings), candidates(settings)).mean(axis=1)
    chosen = tuned(study, settings)
    expected = candidates(settings)[(means <= means.min() + TIE).argmax()]
    assert (chosen.lam, chosen.shrinkage) == expected
