"""Results in words, including those that do not favour SRM."""

from srm_core.evaluation.held_out import describe_rows
from srm_core.metrics.intervals import SMALL_GROUP, Difference
from srm_core.metrics.table import Metric
from srm_core.study import Scores, Split

AGAINST_UNIFORM = {
    1: "SRM is better than uniform weights",
    0: "No detectable difference between SRM and uniform weights",
    -1: "Uniform is better than SRM",
}


def against_uniform(
    metric: Metric, srm: Scores, uniform: Scores, difference: Difference, split: str
) -> tuple[str, str]:
    """Return the finding, and the rest of the sentence that backs it."""
    rows = describe_rows(split, sum(srm.group_sizes.values()))
    return AGAINST_UNIFORM[difference.sign(metric)], (
        f"on {rows}: {metric.name} is {metric.level(metric.of(srm))} against "
        f"{metric.level(metric.of(uniform))}, a difference of "
        f"{metric.change(difference.estimate)} {metric.unit} "
        f"(95% interval {difference.span(metric)})."
    )


def small_groups(split: Split) -> list[str]:
    """Return the groups that count towards the worst but are too small to trust."""
    return [
        split.group_names[group]
        for group in split.ranked_groups
        if (split.groups == group).sum() < SMALL_GROUP
    ]
