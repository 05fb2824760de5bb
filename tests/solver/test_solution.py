"""What a user does with a Solution."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss

from srm_core import InputError, solve
from tests.support.synthetic import awkward_study


@pytest.mark.parametrize("combine", ["probabilities", "logits"])
@pytest.mark.parametrize("models", [None, ["model 4", "model 2"], [f"model {n}" for n in "4321"]])
def test_predict_gives_what_was_scored(arrays, study, combine, models):
    solution = solve(study, combine=combine, models=models)
    predicted = solution.predict(arrays["probabilities"])
    scored = study.evaluate(solution, "fit").log_loss
    assert log_loss(arrays["labels"], predicted) == pytest.approx(scored, abs=1e-6)


def test_predict_takes_the_chosen_models_alone(arrays, study):
    solution, pool = solve(study, models=["model 4", "model 2"]), arrays["probabilities"]
    assert_allclose(solution.predict(pool[[3, 1]]), solution.predict(pool))


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        (np.full((3, 2, 3), 1 / 3), "has 3 models.*model 1, model 2"),
        (np.full((4, 2), 0.5), "has 2 classes, but the study has 3"),
        (np.full((4, 2, 3), np.nan), "NaN"),
        (np.full((4, 2, 3), 2.0), "outside 0 to 1"),
    ],
)
def test_predict_names_what_is_wrong(study, predictions, message):
    with pytest.raises(InputError, match=message):
        solve(study).predict(predictions)


def test_the_displays_hold_names_as_text():
    solution = solve(awkward_study(), lam=0.5)
    heaviest = solution.models[solution.weights.argmax()]
    assert f"weights: {heaviest} {solution.weights.max():.3f}" in repr(solution)
    assert "λ = 0.5" in repr(solution)
    assert "&lt;b&gt;bold" in solution._repr_html_()
    assert "<b>" not in solution._repr_html_()
    assert solution.to_frame()["weight"].idxmax() == heaviest
    assert_allclose(
        solution.to_frame("environment").loc[solution.environments, "risk"], solution.risks
    )
