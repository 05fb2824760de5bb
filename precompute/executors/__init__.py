"""One way to run many tasks: in this process, in local processes, or on a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

from precompute.executors.local import Executor, InProcess, local_processes

__all__ = ["Executor", "InProcess", "open_executor"]


@contextmanager
def open_executor(jobs: int = 1, scheduler: str | None = None) -> Iterator[Executor]:
    if jobs == 1:
        yield InProcess()
    else:
        with local_processes(jobs) as executor:
            yield executor
