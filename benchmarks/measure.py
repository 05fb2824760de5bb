"""Timing side by side, and what a benchmark reports."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from time import perf_counter

# The size that the speed targets are stated at. The data is synthetic.
HEADLINE = {"rows": 10_000, "models": 10, "environments": 15, "classes": 2}


@dataclass(frozen=True)
class Check:
    what: str
    measured: float
    at_least: float = -float("inf")
    at_most: float = float("inf")
    detail: str = ""

    @property
    def is_met(self) -> bool:
        return self.at_least <= self.measured <= self.at_most

    def __str__(self) -> str:
        target = f"≥ {self.at_least:g}" if self.at_least > -float("inf") else f"≤ {self.at_most:g}"
        verdict = "ok    " if self.is_met else "MISSED"
        return f"{verdict} {self.what}: {self.measured:.3g} (target {target}) {self.detail}"


def side_by_side(
    ours: Callable[[], object], peer: Callable[[], object], rounds: int, repeats: int = 1
) -> tuple[float, float]:
    """Return both median times. They take turns, so that a busy moment slows both."""
    times: tuple[list[float], list[float]] = ([], [])
    for _ in range(rounds):
        for task, record in [(ours, times[0])] * repeats + [(peer, times[1])]:
            started = perf_counter()
            task()
            record.append(perf_counter() - started)
    return median(times[0]), median(times[1])


def speed_up(what: str, times: tuple[float, float], at_least: float) -> Check:
    ours, peer = times
    return Check(
        what, peer / ours, at_least, detail=f"{ours * 1e3:.1f} ms against {peer * 1e3:.1f} ms"
    )
