"""Every metric, curve and interval against scikit-learn."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from srm_core.metrics import METRICS, OVERALL, Outcomes, differences
from srm_core.metrics.curves import reliability, thresholds
from tests.support.scoring import Rows


def of_classes(function, **options):
    def score(labels, prediction, sample_weight):
        averaged = {} if prediction.shape[1] == 2 or not options else {"average": "macro"}
        chosen = prediction.argmax(axis=1)
        return function(labels, chosen, sample_weight=sample_weight, **options, **averaged)

    return score


def of_scores(function, **options):
    def score(labels, prediction, sample_weight):
        scores = prediction[:, 1] if prediction.shape[1] == 2 else prediction
        return function(labels, scores, sample_weight=sample_weight, **options)

    return score


def calibration_error(labels, prediction, sample_weight):
    rows = np.repeat(np.arange(len(labels)), sample_weight.astype(int))
    labels, prediction = labels[rows], prediction[rows]
    events, forecasts = labels == prediction.argmax(axis=1), prediction.max(axis=1)
    if prediction.shape[1] == 2:
        events, forecasts = labels == 1, prediction[:, 1]
    observed, forecast = calibration_curve(events, forecasts, n_bins=10)
    sizes = np.bincount(np.ceil(forecasts * 10).astype(int))
    return np.average(np.abs(observed - forecast), weights=sizes[sizes > 0])


PEERS = {
    "accuracy": of_classes(sk.accuracy_score),
    "balanced_accuracy": of_classes(sk.balanced_accuracy_score),
    "log_loss": sk.log_loss,
    "brier": of_scores(sk.brier_score_loss),
    "auc": of_scores(sk.roc_auc_score, multi_class="ovr"),
    "average_precision": of_scores(sk.average_precision_score),
    "precision": of_classes(sk.precision_score, zero_division=0),
    "recall": of_classes(sk.recall_score, zero_division=0),
    "f1": of_classes(sk.f1_score, zero_division=0),
    "calibration_error": calibration_error,
    "rmse": sk.root_mean_squared_error,
    "mae": sk.mean_absolute_error,
    "r2": sk.r2_score,
}


def example(seed, classes, rows=120, pool=15):
    """Rows share a few predictions, so that scores tie. Without classes it is regression."""
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 4, rows) * 1.0
    if not classes:
        labels = 1e6 + rng.normal(size=rows)
        return labels, labels + rng.normal(size=rows), weights
    prediction = rng.dirichlet(np.ones(classes), pool)[rng.integers(pool, size=rows)]
    return np.arange(rows) % classes, prediction, weights


CASES = [
    (each.key, count)
    for each in OVERALL
    if each.key in PEERS
    for count in ((0,) if each.task == "regression" else (2, 3))
]


@pytest.mark.parametrize(("key", "classes"), CASES)
def test_a_score_and_its_worst_group_form(key, classes):
    labels, prediction, weights = example(0, classes)
    groups, metric = np.arange(len(labels)) // 40, METRICS[key]
    outcomes = Outcomes(Rows(labels, groups, weights), prediction)
    overall, *each = (
        PEERS[key](labels[rows], prediction[rows], sample_weight=weights[rows])
        for rows in (groups >= 0, *(groups == np.arange(3)[:, None]))
    )
    assert outcomes.score(metric) == pytest.approx(overall)
    worst = min(each) if metric.greater_is_better else max(each)
    assert outcomes.score(metric.in_worst_group) == pytest.approx(worst)


@given(st.integers(0, 10**6), st.integers(2, 30), st.integers(1, 20))
def test_ranking_metrics_with_any_ties(seed, rows, pool):
    labels, prediction, weights = example(seed, 2, rows, pool)
    for key in ("auc", "average_precision"):
        expected = PEERS[key](labels, prediction, weights)
        assert METRICS[key](labels, prediction, weights) == pytest.approx(expected)


@pytest.mark.slow
@pytest.mark.parametrize(("key", "classes"), [("auc", 2), ("r2", 0)])
def test_an_interval_is_that_of_resampling_rows_by_hand(key, classes):
    labels, first, weights = example(0, classes)
    second, split = np.roll(first, 1, axis=0), Rows(labels, row_weights=weights)
    leads = []
    for rows in np.random.default_rng(0).integers(len(labels), size=(1000, len(labels))):
        score = partial(PEERS[key], labels[rows], sample_weight=weights[rows])
        leads.append(score(first[rows]) - score(second[rows]))
    [found] = differences([(Outcomes(split, first), Outcomes(split, second))], METRICS[key])
    assert_allclose([found.low, found.high], np.quantile(leads, [0.025, 0.975]), rtol=1e-6)


def test_curves_and_the_best_threshold():
    labels, prediction, weights = example(0, 2)
    scores = prediction[:, 1]
    found = thresholds(labels == 1, scores, weights)
    false, true, _ = sk.roc_curve(labels, scores, sample_weight=weights, drop_intermediate=False)
    assert_allclose([found.false_positive_rate, found.recall], [false[1:], true[1:]])
    precision, recall, _ = sk.precision_recall_curve(labels, scores, sample_weight=weights)
    assert_allclose([found.precision, found.recall], [precision[-2::-1], recall[-2::-1]])
    best = max(sk.f1_score(labels, scores >= each, sample_weight=weights) for each in set(scores))
    assert sk.f1_score(labels, scores >= found.best(), sample_weight=weights) == best
    forecast, observed, _ = reliability(labels, prediction, None)
    assert_allclose([observed, forecast], calibration_curve(labels, scores, n_bins=10))


def test_one_positive_row_is_no_evidence():
    split = Rows([1] + [0] * 50)
    finds, misses = (Outcomes(split, np.tile(each, (51, 1))) for each in np.eye(2)[::-1])
    for key in ("recall", "worst_group_recall"):
        [lead] = differences([(finds, misses)], METRICS[key])
        assert (lead.estimate, lead.sign(METRICS[key])) == (1, 0)
