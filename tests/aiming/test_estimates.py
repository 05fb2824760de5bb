"""The parts of a plan, each against another way to compute it."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_softmax
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct

from srm_core import Destination, Study
from srm_core.aiming.backtest import Trial, mean_saving
from srm_core.aiming.bias_forecast import forecast_biases
from srm_core.aiming.diagnosis import CAUSES, destination_side, diagnose, split_side
from srm_core.aiming.recalibration import OwnBiases, fit_recalibration, own_biases
from srm_core.tasks import TASKS

SOFTMAX = TASKS["classification"].link


@pytest.mark.parametrize("confidence", [1, 30])
def test_the_recalibration_matches_scipy(confidence):
    rng = np.random.default_rng(0)
    scores = log_softmax(confidence * rng.normal(size=(3, 200)), axis=0)
    labels, weights = rng.choice(3, 200, p=[0.6, 0.3, 0.1]), rng.random(200)

    def value(point):
        moved = log_softmax((1 + point[0]) * scores + point[1:, None], axis=0)
        return -moved[labels, range(200)] @ weights + point[0] ** 2 + 2.5 * point[1:] @ point[1:]

    found = fit_recalibration(SOFTMAX, scores, SOFTMAX.targets(labels, 3), weights, 2, 5)
    expected = minimize(value, np.zeros(4)).x
    assert [found.slope - 1, *found.biases] == pytest.approx(expected, abs=5e-3)


def test_an_environments_own_bias_is_the_log_of_its_odds():
    labels = np.repeat([1, 0, 1, 0], [800, 200, 500, 500])
    scores, counts = np.log(np.full((2, 2000), 0.5)), np.array([1000, 1000])
    own = own_biases(SOFTMAX, scores, SOFTMAX.targets(labels, 2), np.ones(2000), counts)
    assert own.values[1] - own.values[0] == pytest.approx([np.log(4), 0], abs=0.01)


def test_the_forecast_matches_scikit_learns_gaussian_process():
    times, biases = np.arange(5.0)[:, None], np.array([0.1, 0.3, 0.2, 0.6])
    sizes, kernel = np.array([10, 40, 20, 30]), DotProduct()
    process = GaussianProcessRegressor(kernel, alpha=2 / sizes, optimizer=None)
    mean, spread = process.fit(times[:4], biases).predict(times[4:], return_std=True)
    own = OwnBiases(biases[None], np.array([2.0]), 1.0)
    found, variance = forecast_biases(own, sizes, kernel(times)[None])
    assert [found[0], variance] == pytest.approx([mean[0], spread[0] ** 2])


def two_places(move=0.0, flip=False):
    """The model is right at the source. Its loss is highest near x = 0."""
    rng = np.random.default_rng(0)
    is_there = np.arange(3000) >= 1500
    x = rng.normal(2 - move * is_there, 0.7)
    labels = rng.random(3000) < expit(np.where(flip & is_there, 0, 2 * x))
    return Study.from_arrays(
        probabilities=[expit(2 * x)],
        labels=labels.astype(int),
        environments=is_there,
        features=x[:, None],
        holdout=[True],
        keep_inputs=True,
    )


@pytest.mark.parametrize("shift", ["inputs", "relation"])
def test_the_diagnosis_finds_the_planted_cause(shift):
    study = two_places(move=1.5) if shift == "inputs" else two_places(flip=True)
    sides = [split_side(study, each) for each in (study.fit, study.splits["test-ood"])]
    found = diagnose(TASKS[study.task], *sides)
    parts = [found.causes[cause].estimate for cause in CAUSES]
    change = study.evaluate([1]).log_loss - study.evaluate([1], "fit").log_loss
    assert found.uses_features and sum(parts) == pytest.approx(change) and found.change.low > 0
    assert parts[1] / change == pytest.approx(float(shift == "relation"), abs=0.2)
    assert (found.separation > 0.85) if shift == "inputs" else (found.separation < 0.55)


def test_without_labels_only_the_inputs_are_compared():
    study = two_places(move=1.5)
    there = destination_side(study, Destination(study.predictions("test-ood")))
    found = diagnose(TASKS[study.task], split_side(study, study.fit), there)
    assert not found.uses_features and found.causes is None and found.base_rates[1] is None
    assert found.separation > 0.85


def test_periods_that_agree_by_luck_do_not_give_a_narrow_interval():
    found = mean_saving([Trial(name, 0, 200, 0.95, 1.0, error=6.0) for name in "abcd"])
    assert [found.low, found.high] == pytest.approx([5 - 1.96 * 3, 5 + 1.96 * 3], abs=1e-3)
