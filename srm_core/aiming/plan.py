"""What to deploy at a destination, why, and what to expect."""

import json
from dataclasses import asdict, dataclass, fields
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from srm_core.aiming.backtest import Trial
from srm_core.aiming.recalibration import Recalibration
from srm_core.arrays import Array, Vector
from srm_core.errors import InputError, listing
from srm_core.output import as_json_text, reserved_file, save_text
from srm_core.solver import Solution
from srm_core.study.checks import read_predictions
from srm_core.study.shares import in_model_order
from srm_core.tasks import TASKS

if TYPE_CHECKING:
    from pandas import DataFrame

FORMAT, VERSION = "srm-lab plan", 1


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """An ensemble for one destination. `recommend` makes it.

    Attributes:
        summary: One sentence on what to deploy, and what to expect.
        reasons: Sentences on how each part was chosen, and on the backtest's limits.
        weights: (models,), summing to 1.
        recalibration: Its `slope` and `biases` act on the weighted mean P, as
            softmax(slope · log P + biases) for classes and as slope · P + bias for regression.
        solution: SRM on the sources, with the prior that aims at the destination. For a place,
            or given labels, `weights` can differ from its weights.
        models: The study's names, in the order of `weights`.
        classes: The names, in the order of a prediction's columns; none for regression.
        task: "classification" or "regression".

    Example:
        >>> from srm_core import Study, recommend
        >>> study = Study.open("wages-late-1")
        >>> plan = recommend(study, ordered=True)
        >>> plan.predict(study.predictions("test-ood")).shape[1], list(plan.backtest)
        (2, ['labelled_rows', 'scored_rows', 'plan_loss', 'uniform_loss', 'error', 'saved'])
    """

    summary: str
    reasons: list[str]
    weights: Vector
    recalibration: Recalibration
    solution: Solution
    models: list[str]
    classes: list[str]
    task: str
    _trials: list[Trial]
    _fingerprint: str  # of the study

    @property
    def backtest(self) -> "DataFrame":
        """What the same procedure scored on each past period or left-out place.

        The losses are log losses or squared errors, and `saved` is the percentage of plain
        averaging's loss that the plan saved. `error` is its standard error over the rows.
        """
        from pandas import DataFrame  # slow to import, and planning does not need it

        columns = [each.name for each in fields(Trial)] + ["saved"]
        rows = [[getattr(trial, name) for name in columns] for trial in self._trials]
        return DataFrame(rows, columns=columns).set_index("environment")

    def predict(self, predictions: ArrayLike) -> Array:
        """Turn the models' predictions on new rows into the plan's.

        Args:
            predictions: (models, rows, classes) probabilities, or (models, rows) for the second
                of two classes or for regression, with the models in the order of `models`. A
                DataFrame with a column per model is matched by name.

        Returns:
            (rows, classes) probabilities, or (rows,) values for regression.

        Example:
            >>> from srm_core import Study, recommend
            >>> study = Study.from_arrays(
            ...     predictions=[[1.0, 2.0], [3.0, 5.0]], labels=[2.0, 3.5], environments=[1, 1]
            ... )
            >>> recommend(study).predict([[10.0], [20.0]])
            array([15.])
        """
        checked = read_predictions(in_model_order(predictions, self.models), self.task)
        if len(checked) != len(self.models) or sum(checked.shape[2:]) != len(self.classes):
            classes = f", {len(self.classes)}" if self.classes else ""
            raise InputError(
                f"predictions has shape {np.shape(predictions)}. Pass ({len(self.models)}, rows"
                f"{classes}), with the models in this order: {listing(self.models)}."
            )
        return self.recalibration.predict(TASKS[self.task], checked, self.weights)

    def to_json(self) -> str:
        """Return what `save` writes."""
        solution = {name: getattr(self.solution, name) for name in _solution_fields()}
        document = {
            "format": FORMAT,
            "version": VERSION,
            **{name: value for name, value in vars(self).items() if not name.startswith("_")},
            "recalibration": vars(self.recalibration),
            "solution": solution,
            "backtest": [{**asdict(trial), "saved": trial.saved} for trial in self._trials],
            "study": {"fingerprint": self._fingerprint},
        }
        return as_json_text(document) + "\n"

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the plan as JSON, whole or not at all. It holds no row of the data.

        Example:
            >>> from srm_core import Plan, Study, recommend
            >>> recommend(Study.open("adult")).save("plan.json")
            >>> Plan.open("plan.json").weights.shape
            (10,)
        """
        with reserved_file(Path(path), overwrite):
            save_text(Path(path), [self.to_json()])

    @classmethod
    def open(cls, path: str | PathLike[str]) -> "Plan":
        """Read a plan that `save` or `srm-lab recommend` wrote. It needs no study."""
        try:
            return _from_document(json.loads(Path(path).read_bytes()), str(path))
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(
                f"{path} is not a plan, or is damaged. Give the JSON that `srm-lab recommend "
                "--out` or the Recommend page wrote."
            ) from error

    def __repr__(self) -> str:
        return f"<Plan: {self.summary}>"

    def _repr_html_(self) -> str:
        reasons = "".join(f"<li>{escape(reason)}</li>" for reason in self.reasons)
        backtest = self.backtest.to_html(float_format="{:.4g}".format) if self._trials else ""
        # The classes keep a notebook from reading "$" in a name as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(self.summary)}</b></p>'
            f"<ul>{reasons}</ul>{backtest}</div>"
        )


def _solution_fields() -> list[str]:
    return [each.name for each in fields(Solution) if each.name[0] != "_"]


def _from_document(document: dict[str, Any], name: str) -> Plan:
    if document["format"] != FORMAT:
        raise ValueError
    if document["version"] > VERSION:
        raise InputError(f"{name} was written by a newer SRM Lab. Upgrade this one to read it.")
    models, classes = list(document["models"]), list(document["classes"])
    weights = np.array(document["weights"], dtype=float).reshape(len(models))
    slope = float(document["recalibration"]["slope"])
    biases = np.array(document["recalibration"]["biases"], dtype=float).reshape(len(classes) or 1)
    is_valid = np.isfinite([slope, *biases]).all() and weights.min() >= 0
    if not (is_valid and np.isclose(weights.sum(), 1) and document["task"] in TASKS):
        raise ValueError
    solution = {name: document["solution"][name] for name in _solution_fields()}
    for key in ("weights", "mixture", "prior", "risks"):
        solution[key] = np.array(solution[key], dtype=float)
    solution.update(lam=float(solution["lam"]), _pool=tuple(models), _class_count=len(classes))
    return Plan(
        document["summary"],
        document["reasons"],
        weights,
        Recalibration(slope, biases),
        Solution(**solution),
        models,
        classes,
        document["task"],
        [Trial(*(row[each.name] for each in fields(Trial))) for row in document["backtest"]],
        document["study"]["fingerprint"],
    )
