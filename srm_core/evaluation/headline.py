"""Which metrics a study is scored in, and which one leads."""

from srm_core.metrics import ACCURACY, METRICS, Metric
from srm_core.study import Study


def headline_metric(study: Study) -> Metric:
    """Return the score that the study's `score` tag names, or accuracy."""
    return METRICS.get(str(study.tags.get("score")), ACCURACY)
