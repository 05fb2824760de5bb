"""What every method in the table must do, and the simple ones by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from srm_core import Study
from srm_core.evaluation.methods import METHODS
from srm_core.solver import Settings
from srm_core.study.scores import predict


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


def test_selection_methods_by_hand():
    # Alone, the models get 3, 2 and 1 of the 4 rows. The second mends the first's one mistake,
    # and the third then undoes that.
    probabilities = [[0.9, 0.9, 0.9, 0.4], [0.4, 0.4, 0.9, 0.9], [0.6, 0.1, 0.1, 0.1]]
    study = Study.from_arrays(probabilities=probabilities, labels=[1] * 4, environments=[0] * 4)
    weights = {key: method.fit(study, Settings(), None).weights for key, method in METHODS.items()}
    assert weights["best-single"].tolist() == [1, 0, 0]
    assert weights["greedy"].tolist() == [0.5, 0.5, 0]
    # 2·log(0.4 + 0.5w) + log(0.9 − 0.5w) peaks at w = 14/15, which 15 picks reach exactly.
    assert_allclose(weights["selection"], [14 / 15, 1 / 15, 0])
    assert_allclose(weights["erm"], [14 / 15, 1 / 15, 0], atol=1e-6)
