"""What is predicted, and so the loss and how outputs combine. A task knows only arrays."""

from srm_core.tasks.classification import Classification
from srm_core.tasks.task import Risk, RiskAt, Task

TASKS: dict[str, Task] = {"classification": Classification()}

__all__ = ["TASKS", "Risk", "RiskAt", "Task"]
