"""What every uncertainty set must do."""

import numpy as np
import pytest

from srm_core import solve
from srm_core.solver import SETS, Problem, Settings


@pytest.mark.parametrize("key", SETS)
def test_a_set_keeps_the_contract(study, key):
    uncertainty = Problem.from_study(study, Settings(divergence=key)).game.uncertainty
    divergence, rng = uncertainty.divergence, np.random.default_rng(0)
    assert type(uncertainty) is SETS[key]
    assert uncertainty.title
    assert uncertainty.help.endswith(".")
    assert divergence(uncertainty.centre) == pytest.approx(0, abs=1e-12)

    mixtures = rng.dirichlet(np.ones(5), 6)
    for one, other in zip(mixtures[:3], mixtures[3:], strict=True):
        assert 0 < divergence((one + other) / 2) <= (divergence(one) + divergence(other)) / 2 + 1e-9
    for lam in (0.02, 0.3, 5):
        risks = rng.random(5)
        worst = uncertainty.worst_mixture(risks, lam)
        assert worst.min() >= 0
        assert worst.sum() == pytest.approx(1)
        # The objective is concave, so no better point lies beyond a worse neighbour.
        rivals = [worst, *(0.99 * worst + 0.01 * each for each in (*mixtures, uncertainty.centre))]
        payoffs = [each @ risks - lam * divergence(each) for each in rivals]
        assert payoffs[0] >= max(payoffs) - 1e-9

    solution = solve(study, tau=0.01, divergence=key)
    assert solution.converged
    assert divergence(solution.mixture) == pytest.approx(0.01, rel=1e-4)
