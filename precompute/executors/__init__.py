"""One way to run many tasks: in this process, in local processes, or on a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

from precompute.executors.local import Executor, InProcess, InThreads, local_processes
from precompute.extras import require_extra
from srm_core.errors import InputError

__all__ = ["Executor", "InProcess", "open_executor"]


@contextmanager
def open_executor(
    jobs: int = 1, scheduler: str | None = None, threaded: bool = False
) -> Iterator[Executor]:
    """`threaded` says that the tasks suit threads, if they stay in this process."""
    if scheduler is not None:
        if jobs > 1:
            raise InputError("Give --jobs for local processes or --scheduler for Dask, not both.")
        if not scheduler.strip():  # an unset shell variable, on which Dask would start a cluster
            raise InputError("--scheduler is empty. Give an address, as in tcp://HOST:8786.")
        require_extra("dask", "distributed")
        from precompute.executors.cluster import dask_cluster

        with dask_cluster(scheduler) as cluster:
            yield cluster
    elif jobs == 1:
        yield InThreads() if threaded else InProcess()
    else:
        with local_processes(jobs) as executor:
            yield executor
