"""Results in words, including those that do not favour SRM."""

import numpy as np

from srm_core.evaluation.held_out import describe_rows
from srm_core.metrics import Difference, Metric
from srm_core.study import Split

SMALL_GROUP = 100  # with fewer rows, an accuracy can be off by more than 10 points
AGAINST_UNIFORM = {
    1: "{} is better than uniform weights",
    0: "No detectable difference between {} and uniform weights",
    -1: "Uniform is better than {}",
}


def against_uniform(
    metric: Metric,
    srm: float,
    uniform: float,
    lead: Difference,
    split: str,
    rows: int,
    name: str = "SRM",
) -> tuple[str, str]:
    """Return the finding, and the rest of the sentence that backs it."""
    return AGAINST_UNIFORM[lead.sign(metric)].format(name), (
        f"on {describe_rows(split, rows)}: {metric.name} is {metric.level(srm)} against "
        f"{metric.level(uniform)}, a difference of {metric.amount(lead.estimate)} "
        f"(95% interval {lead.span(metric)})."
    )


def loss_note(loss: Metric, lead: Difference) -> str:
    """For a verdict of no difference: say so if the loss that was fitted does differ."""
    if not lead.sign(loss):
        return ""
    side = "better" if lead.sign(loss) > 0 else "worse"
    return (
        f"{loss.title}, which the weights are fitted to, does differ: it is {side} than that of "
        f"uniform weights by {lead.margin(loss)}."
    )


def small_groups(split: Split) -> dict[str, int]:
    """Return the sizes of the groups that count towards the worst but are too small to trust."""
    sizes = np.bincount(split.groups).tolist()
    small = [group for group in split.ranked_groups if sizes[group] < SMALL_GROUP]
    return {split.group_names[group]: sizes[group] for group in small}
