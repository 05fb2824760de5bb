"""Every method on one split, with paired intervals in any metric."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from srm_core.arrays import Vector
from srm_core.errors import require_one_of
from srm_core.evaluation.held_out import outcomes_of, split_names
from srm_core.evaluation.methods import METHODS, Method
from srm_core.evaluation.methods.selection import average
from srm_core.metrics import Difference, Metric, Outcomes, differences
from srm_core.solver import Settings
from srm_core.study import Split, Study
from srm_core.study.scores import Weighted


@dataclass(frozen=True, eq=False)
class Comparison:
    """Fitted methods and their predictions. Intervals are computed when first asked for."""

    study: Study
    settings: Settings
    split_name: str
    reference: str  # the method that the table's differences are taken from
    methods: Mapping[str, Method]
    weights: dict[str, Vector]  # over the whole pool, for the methods that are only weights
    outcomes: dict[str, Outcomes[Split]]
    _differences: dict[Metric, dict] = field(default_factory=dict, init=False)
    _learners: dict[Metric, Vector] = field(default_factory=dict)

    @property
    def split(self) -> Split:
        return self.outcomes["srm"].split

    @property
    def rival(self) -> str:
        """The method that SRM alone is set against."""
        return "uniform" if self.reference == "srm" else self.reference

    def score(self, method: str, metric: Metric) -> float:
        return self.outcomes[method].score(metric)

    def against_reference(self, metric: Metric) -> dict[str, Difference]:
        found = self._paired(metric)
        return {key: found[key, self.reference] for key in self.methods if key != self.reference}

    def srm_minus(self, method: str, metric: Metric) -> Difference:
        return self._paired(metric)["srm", method]

    def _paired(self, metric: Metric) -> dict[tuple[str, str], Difference]:
        if metric not in self._differences:
            keys = {pair for key in self.methods for pair in [(key, self.reference), ("srm", key)]}
            pairs = [(self.outcomes[first], self.outcomes[second]) for first, second in keys]
            self._differences[metric] = dict(zip(keys, differences(pairs, metric), strict=True))
        return self._differences[metric]

    def learner_scores(self, metric: Metric) -> Vector:
        """Return the score of each model alone."""
        if metric not in self._learners:
            positions = self.study.model_positions(self.settings.models)
            self._learners[metric] = np.array(
                [self._alone(each).score(metric) for each in positions]
            )
        return self._learners[metric]

    def _alone(self, position: int) -> Outcomes[Split]:
        def fit(study: Study, settings: Settings, rows: object) -> Weighted:
            return average(study, settings, [position])

        return outcomes_of(fit, self.study, self.settings, self.split_name)

    def learner_summary(self, metric: Metric) -> dict[str, float]:
        values = self.learner_scores(metric)
        spread = values.std(ddof=1) if len(values) > 1 else 0.0
        summary = {"min": values.min(), "max": values.max(), "mean": values.mean(), "sd": spread}
        return {name: float(value) for name, value in summary.items()}


def compare(
    study: Study,
    settings: Settings,
    split: str,
    reference: str = "uniform",
    methods: Mapping[str, Method] = METHODS,
) -> Comparison:
    require_one_of(reference, methods, "method")
    require_one_of(split, split_names(study), "split", "this study")
    fitted = {key: method.fit(study, settings, None) for key, method in methods.items()}
    weights = {key: each.weights for key, each in fitted.items() if isinstance(each, Weighted)}
    outcomes = {
        key: outcomes_of(method.fit, study, settings, split, fitted[key])
        for key, method in methods.items()
    }
    return Comparison(study, settings, split, reference, methods, weights, outcomes)
