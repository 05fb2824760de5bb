"""New rows' predictions and labels are matched by name, and never guessed at silently."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from srm_core import Destination, SRMRegressor, Study, recommend, solve
from srm_core.errors import InputError

RNG = np.random.default_rng(0)
LABELS, SITES = RNG.normal(size=90), np.arange(90) % 3
VALUES = LABELS + RNG.normal(size=(3, 90)) * [[0.3], [0.6], [2]]
FRAME = pd.DataFrame(VALUES.T, columns=list("abc")).assign(note="text")[["c", "note", "a", "b"]]


def study_of(names):
    return Study.from_arrays(
        predictions=VALUES, labels=LABELS, environments=SITES, model_names=names
    )


@pytest.mark.parametrize("models", [None, ["c", "a"], ["c", "b", "a"]])
@pytest.mark.parametrize("fit", [solve, recommend])
def test_a_frame_is_matched_by_name(fit, models):
    fitted = fit(study_of(list("abc")), models=models)
    expected = fitted.predict(VALUES)
    assert fitted.predict(FRAME) == pytest.approx(expected)
    assert fitted.predict(FRAME.drop(columns="note").T) == pytest.approx(expected)
    assert fitted.predict(FRAME[:3].drop(columns="note")) == pytest.approx(expected[:3])
    with pytest.raises(InputError, match="lacks or repeats 'a'"):
        fitted.predict(FRAME.rename(columns={"a": "A"}))


def test_default_axes_stay_positional():
    solution = solve(study_of([2, 1, 0]))
    assert solution.predict(pd.DataFrame(VALUES)) == pytest.approx(solution.weights @ VALUES)


def test_a_destination_frame_is_matched_by_name():
    study, named = study_of(list("abc")), Destination(FRAME, LABELS)
    expected = recommend(study, Destination(VALUES, LABELS)).weights
    assert recommend(study, named).weights == pytest.approx(expected)
    assert repr(named) == "<Destination of 90 rows, 90 labelled>"


def test_labels_that_could_be_names_or_positions_are_warned_of():
    chances = 1 / (1 + np.exp(-VALUES))
    study = Study.from_arrays(
        probabilities=chances, labels=1 + (LABELS > 0), environments=SITES, class_names=[1, 2]
    )
    with pytest.warns(UserWarning, match="could be positions"):
        recommend(study, Destination(chances[:, :2], np.array([1, 1])))
    with warnings.catch_warnings(action="error"):
        for clear in ([0, 1], [1, 2], ["1", "1"]):
            recommend(study, Destination(chances[:, :2], np.array(clear)))


def test_the_regressor_takes_a_destinations_labels_as_one_column():
    X, gaps = VALUES.T, pd.Series([1.0, None, 3.0])
    ensemble = SRMRegressor([Ridge(a).fit(X, LABELS) for a in (1, 99)], recommend=True)
    flat, column, none = (
        ensemble.fit(X, LABELS, SITES, destination=(X[:3], y)).predict(X)
        for y in (gaps, gaps.to_frame(), None)
    )
    assert column == pytest.approx(flat)
    assert column != pytest.approx(none)
