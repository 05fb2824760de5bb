"""Progress with the time remaining: a bar in a terminal, and a line now and then in a log."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from time import monotonic
from typing import TypeVar

from rich.progress import Progress

from precompute.progress import console

Result = TypeVar("Result")
SECONDS_BETWEEN_LINES = 30.0


def with_progress(results: Iterable[Result], costs: Sequence[int], what: str) -> Iterator[Result]:
    """Pass on one result per cost. Costs are in any unit that is proportional to time."""
    total, done = sum(costs), 0
    started = last_line = monotonic()
    if not console.is_terminal:
        console.print(f"{what}…")
    # Rich's default window of 30 s would forget the last result before a slow task gave the next.
    with Progress(
        console=console, transient=True, disable=not console.is_terminal, speed_estimate_period=1e6
    ) as bar:
        task = bar.add_task(what, total=total)
        bar.advance(task, 0)
        for result, cost in zip(results, costs, strict=True):
            done += cost
            bar.advance(task, cost)
            now = monotonic()
            if bar.disable and done < total and now - last_line >= SECONDS_BETWEEN_LINES:
                left = timedelta(seconds=round((now - started) * (total - done) / done))
                console.print(f"{what}: {done / total:.0%}, {left} remaining")
                last_line = now
            yield result
