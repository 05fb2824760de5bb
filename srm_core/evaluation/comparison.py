"""Every method on one split, with paired intervals and a verdict."""

from dataclasses import dataclass

import numpy as np

from srm_core.arrays import Vector
from srm_core.errors import require_one_of
from srm_core.evaluation.baselines import METHODS
from srm_core.evaluation.held_out import outcomes_of
from srm_core.evaluation.verdicts import against_uniform
from srm_core.metrics.intervals import AccuracyBootstrap, Difference, differences
from srm_core.metrics.table import METRICS, Metric
from srm_core.solver import Settings
from srm_core.study import Scores, Split, Study
from srm_core.study.scores import Outcomes, score_rows

Pair = tuple[str, str]
FINDINGS = {1: "is better", 0: "shows no detectable difference", -1: "is worse"}


@dataclass(frozen=True)
class Comparison:
    split_name: str
    split: Split
    reference: str  # the method that the table's differences are taken from
    weights: dict[str, Vector]  # by method, over the whole pool
    scores: dict[str, Scores]
    differences: dict[Metric, dict[Pair, Difference]]  # the first method minus the second
    group_differences: list[Difference]  # in accuracy, SRM minus `rival`
    learners: dict[str, Scores]  # each model alone

    @property
    def rival(self) -> str:
        return _rival(self.reference)

    def against_reference(self, metric: Metric) -> dict[str, Difference]:
        found = self.differences[metric]
        return {key: found[key, self.reference] for key in METHODS if key != self.reference}

    def verdict(self, metric: Metric) -> tuple[str, str]:
        difference = self.differences[metric]["srm", "uniform"]
        return against_uniform(
            metric, self.scores["srm"], self.scores["uniform"], difference, self.split_name
        )

    def against_erm(self, metric: Metric) -> str:
        """Say whether the adversary and the graph add anything to fitting the weights at all."""
        difference = self.differences[metric]["srm", "erm"]
        return (
            "Against ERM, which fits weights with no adversary and no graph, SRM "
            f"{FINDINGS[difference.sign(metric)]}: {metric.change(difference.estimate)} "
            f"{metric.unit} ({difference.span(metric)})."
        )

    def against_rival(self, metric: Metric) -> str:
        """Say how SRM does against the chosen reference, unless the verdict already does."""
        if self.rival == "uniform":
            return ""
        difference, rival = self.differences[metric]["srm", self.rival], METHODS[self.rival].title
        return (
            f"Against {rival}, SRM {FINDINGS[difference.sign(metric)]}: "
            f"{metric.change(difference.estimate)} {metric.unit} ({difference.span(metric)})."
        )

    def learner_summary(self, metric: Metric) -> dict[str, float]:
        values = np.array([metric.of(scores) for scores in self.learners.values()])
        spread = values.std(ddof=1) if len(values) > 1 else 0.0
        summary = {"min": values.min(), "max": values.max(), "mean": values.mean(), "sd": spread}
        return {name: float(value) for name, value in summary.items()}


def compare(study: Study, settings: Settings, split: str, reference: str = "uniform") -> Comparison:
    require_one_of(reference, METHODS, "method")
    weights = {key: method.fit(study, settings, None) for key, method in METHODS.items()}
    outcomes = {
        key: outcomes_of(method.fit, study, settings, split, weights[key])
        for key, method in METHODS.items()
    }
    rows = outcomes["srm"].split
    wanted = [(key, reference) for key in METHODS if key != reference]
    pairs = list(dict.fromkeys([*wanted, ("srm", "uniform"), ("srm", "erm")]))
    paired = [(outcomes[first], outcomes[second]) for first, second in pairs]

    positions = study.model_positions(settings.models)
    alone = score_rows(rows, np.eye(len(study.models))[positions], settings.combine)
    return Comparison(
        split_name=split,
        split=rows,
        reference=reference,
        weights=weights,
        scores={key: each.scores() for key, each in outcomes.items()},
        differences={
            metric: dict(zip(pairs, differences(paired, metric), strict=True))
            for metric in METRICS.values()
        },
        group_differences=AccuracyBootstrap(
            outcomes["srm"], outcomes[_rival(reference)]
        ).per_group(),
        learners={
            study.models[position]: Outcomes(correct, loss, rows).scores()
            for position, correct, loss in zip(positions, *alone, strict=True)
        },
    )


def _rival(reference: str) -> str:
    """Return the method that SRM alone is set against."""
    return "uniform" if reference == "srm" else reference
