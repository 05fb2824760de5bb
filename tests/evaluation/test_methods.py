"""What every method in the table must do, and the simple ones by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.datasets import make_classification
from sklearn.ensemble import StackingClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from srm_core import Study
from srm_core.evaluation.methods import METHODS
from srm_core.solver import Settings
from srm_core.study.scores import predict
from tests.support.synthetic import regression_arrays


@pytest.mark.parametrize("key", METHODS)
def test_a_method_predicts_from_its_own_models_and_rows_alone(arrays, key):
    settings, rows = Settings(models=("model 1", "model 3", "model 4")), np.arange(200)
    study, predictions = Study.from_arrays(**arrays), arrays["probabilities"].copy()
    predictor = METHODS[key].fit(study, settings, rows)
    prediction = predictor(predictions)
    assert prediction.min() >= 0
    assert_allclose(prediction.sum(axis=1), 1)
    assert_allclose(predict(study.fit, predictor), prediction, atol=1e-5)

    arrays["labels"][200:] = 0
    predictions[1] = predictions[0]
    refitted = METHODS[key].fit(Study.from_arrays(**arrays), settings, rows)
    assert_allclose(refitted(predictions), prediction)


@pytest.mark.parametrize("key", METHODS)
def test_a_method_does_regression_alike_in_any_unit(key):
    arrays = regression_arrays()
    rescaled = arrays | {name: arrays[name] / 1e4 - 3 for name in ("predictions", "labels")}
    first, second = (
        METHODS[key].fit(Study.from_arrays(**each), Settings(), None)(each["predictions"])
        for each in (arrays, rescaled)
    )
    assert_allclose((second + 3) * 1e4, first, atol=0.05)
    assert np.corrcoef(first, arrays["labels"])[0, 1] > 0.6


def test_pooled_erm_has_the_lowest_loss_over_all_rows(arrays):
    arrays["environments"] = np.minimum(np.arange(300) // 20, 2)
    study, of_label = (
        Study.from_arrays(**arrays),
        arrays["probabilities"][:, range(300), arrays["labels"]],
    )
    best = minimize(lambda z: -np.log(softmax(z) @ of_label).mean(), np.zeros(4), tol=1e-10)
    pooled, equal = (
        METHODS[key].fit(study, Settings(), None).weights for key in ("pooled-erm", "erm")
    )
    assert_allclose(pooled, softmax(best.x), atol=1e-3)
    assert np.abs(pooled - equal).max() > 0.05


@pytest.mark.parametrize("classes", [2, 3])
def test_stacking_is_scikit_learns(classes):
    inputs, labels = make_classification(400, n_informative=5, n_classes=classes, random_state=0)
    members = [
        each.fit(inputs[:200], labels[:200]) for each in (GaussianNB(), KNeighborsClassifier())
    ]
    inputs, labels = inputs[200:], labels[200:]
    peer = StackingClassifier(list(zip("ab", members, strict=True)), cv="prefit").fit(
        inputs, labels
    )
    pool = np.array([each.predict_proba(inputs) for each in members])
    study = Study.from_arrays(probabilities=pool, labels=labels, environments=np.arange(200) % 2)
    assert_allclose(
        METHODS["stacking"].fit(study, Settings(), None)(pool),
        peer.predict_proba(inputs),
        atol=1e-3,
    )


def test_selection_methods_by_hand():
    # Alone, the models get 3, 2 and 1 of the 4 rows. The second mends the first's one mistake,
    # and the third then undoes that.
    probabilities = [[0.9, 0.9, 0.9, 0.4], [0.4, 0.4, 0.9, 0.9], [0.6, 0.1, 0.1, 0.1]]
    study = Study.from_arrays(probabilities=probabilities, labels=[1] * 4, environments=[0] * 4)
    keys = "best-single", "greedy", "selection", "erm"
    weights = {key: METHODS[key].fit(study, Settings(), None).weights for key in keys}
    assert weights["best-single"].tolist() == [1, 0, 0]
    assert weights["greedy"].tolist() == [0.5, 0.5, 0]
    # 2·log(0.4 + 0.5w) + log(0.9 − 0.5w) peaks at w = 14/15, which 15 picks reach exactly.
    assert_allclose(weights["selection"], [14 / 15, 1 / 15, 0])
    assert_allclose(weights["erm"], [14 / 15, 1 / 15, 0], atol=1e-6)
