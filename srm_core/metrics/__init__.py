"""What a score is, and the one paired bootstrap. Everything here works on plain arrays.

To add a metric, define a `Metric` in a file of this folder and list it in `OVERALL`.
"""

from srm_core.metrics.bootstrap import differences, group_differences
from srm_core.metrics.classes import ACCURACY
from srm_core.metrics.difference import Difference
from srm_core.metrics.metric import Metric
from srm_core.metrics.outcomes import Outcomes
from srm_core.metrics.probabilities import LOG_LOSS

OVERALL = (
    ACCURACY,
    LOG_LOSS,
)
WORST_GROUP = ACCURACY.in_worst_group
METRICS = {metric.key: metric for metric in (ACCURACY, WORST_GROUP, *OVERALL)}

__all__ = ["Difference", "Metric", "Outcomes", "differences", "group_differences"]
