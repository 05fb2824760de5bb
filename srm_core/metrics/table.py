"""The three scores that methods are compared on, and how each is written."""

from dataclasses import dataclass

from srm_core.study import Scores, Study


@dataclass(frozen=True)
class Metric:
    key: str  # the attribute of Scores
    name: str
    is_accuracy: bool

    @property
    def title(self) -> str:
        return self.name.capitalize()

    @property
    def unit(self) -> str:
        return "points" if self.is_accuracy else "nats"

    @property
    def scale(self) -> int:
        return 100 if self.is_accuracy else 1

    def of(self, scores: Scores) -> float:
        return float(getattr(scores, self.key))

    def gain(self, difference: float) -> float:
        """Return a difference with its sign turned so that more is better."""
        return difference if self.is_accuracy else -difference

    def level(self, value: float) -> str:
        return f"{value:.1%}" if self.is_accuracy else f"{value:.4f}"

    def change(self, value: float) -> str:
        digits = 2 if self.is_accuracy else 4
        while value and not round(value * self.scale, digits) and digits < 7:
            digits += 1  # a sign must not stand before nothing but zeros
        text = f"{value * self.scale:+.{digits}f}"
        return text[1:] if value == 0 else text.replace("-", "−")


ACCURACY = Metric("accuracy", "accuracy", True)
WORST_GROUP = Metric("worst_group_accuracy", "worst-group accuracy", True)
LOG_LOSS = Metric("log_loss", "log loss", False)
METRICS = {metric.key: metric for metric in (ACCURACY, WORST_GROUP, LOG_LOSS)}


def headline_metric(study: Study) -> Metric:
    """Return the score that the study's `score` tag names, or accuracy."""
    return METRICS.get(str(study.tags.get("score")), ACCURACY)
