"""What the procedures for periods and for places have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from srm_core.aiming.sources import Ensemble, Sources
from srm_core.solver import Solution


@dataclass(frozen=True, eq=False)
class Choice:
    """What a procedure makes of some sources, before it sees any label of the destination."""

    ensemble: Ensemble
    solution: Solution
    averaging: Ensemble  # of the same members
    # How far the destination's biases may lie from the ensemble's, and the labels' own noise.
    spread: Callable[[], tuple[float, float]]
    reasons: Callable[[], list[str]]
    bolder: Ensemble | None = None  # a start that pays once labels can correct it


class Procedure(Protocol):
    sources: Sources
    noun: str  # "period" or "place"

    def choose(self) -> Choice:
        """Aim at the destination from all the sources."""

    def rehearse(self) -> dict[int, Choice]:
        """Map sources to what the whole procedure, choices included, makes without them."""
