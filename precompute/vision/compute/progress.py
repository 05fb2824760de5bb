"""Progress with the time remaining: a bar in a terminal, and a line now and then in a log."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta
from time import monotonic
from typing import TypeVar

from rich.progress import Progress

from precompute.progress import console

Result = TypeVar("Result")
SECONDS_BETWEEN_LOOKS, SECONDS_BETWEEN_LINES = 1.0, 30.0


def with_progress(
    results: Iterable[Result],
    costs: Sequence[int],
    what: str,
    measure: Callable[[], int] | None = None,
) -> Iterator[Result]:
    """Pass on one result per cost. Costs are in any unit that is proportional to time.

    `measure` returns the cost done so far, for tasks that are too long to count only whole.
    """
    total, finished, has_ended = sum(costs), 0, threading.Event()
    if not console.is_terminal:
        console.print(f"{what}…")
    # Rich's default window of 30 s would forget the last result before a slow task gave the next.
    bar = Progress(
        console=console, transient=True, disable=not console.is_terminal, speed_estimate_period=1e6
    )

    def watch(before: int) -> None:
        task = bar.add_task(what, total=total, completed=before)
        started = last_line = monotonic()
        while not has_ended.wait(SECONDS_BETWEEN_LOOKS):
            done, now = measure() if measure else finished, monotonic()
            bar.update(task, completed=done)
            if bar.disable and before < done < total and now - last_line >= SECONDS_BETWEEN_LINES:
                left = timedelta(seconds=round((now - started) * (total - done) / (done - before)))
                console.print(f"{what}: {done / total:.0%}, {left} remaining")
                last_line = now

    with bar:
        threading.Thread(target=watch, args=[measure() if measure else 0], daemon=True).start()
        try:
            for result, cost in zip(results, costs, strict=True):
                finished += cost
                yield result
        finally:
            has_ended.set()
