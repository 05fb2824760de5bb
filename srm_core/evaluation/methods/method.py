"""What a method is."""

from collections.abc import Callable
from dataclasses import dataclass

from srm_core.arrays import Indices, Vector
from srm_core.solver import Settings
from srm_core.study import Study
from srm_core.study.scores import Predictor, Weighted

# Takes the positions of the fitting rows that it may use, or None for all. The predictor is
# given the whole pool's predictions, also when the settings name only some models.
Fit = Callable[[Study, Settings, Indices | None], Predictor]


@dataclass(frozen=True)
class Method:
    title: str
    explanation: str
    fit: Fit
    colour: str = "#6b7c8c"

    @property
    def name(self) -> str:
        """The title without its remark in brackets."""
        return self.title.partition(" (")[0]


def weighted(study: Study, settings: Settings, weights: Vector) -> Weighted:
    """Return the predictor with one weight per model that the settings name."""
    return Weighted(study.pool_weights(weights, settings.models), settings.combine, study.task)
