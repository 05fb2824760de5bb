"""The executor interface, and the executors that need no cluster."""

import multiprocessing
import os
import pickle
import signal
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

from srm_core.errors import InputError

MOST_THREADS = 4  # each holds a copy of its training rows

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")


class Executor(Protocol):
    def map(
        self, task: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Result]:
        """Yield `task(shared, item)` for each item, in order.

        `task` is a module-level function whose result depends on its arguments alone. `shared`
        travels to each worker once, for as long as successive calls pass the same object.
        """
        ...


class InProcess:
    def map(
        self, task: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Result]:
        return (task(shared, item) for item in items)


class InThreads:
    """For tasks that free the GIL and use one core each, as XGBoost does on a small table."""

    def map(
        self, task: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Result]:
        from joblib import cpu_count  # slow to import

        with ThreadPoolExecutor(min(MOST_THREADS, cpu_count())) as pool:
            yield from pool.map(partial(task, shared), items)


class LocalProcesses:
    def __init__(self, pool: ProcessPoolExecutor, scratch: Path) -> None:
        self._pool, self._scratch = pool, scratch
        self._shared: object = None
        self._file: Path | None = None

    def map(
        self, task: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Result]:
        if self._file is None or shared is not self._shared:
            with tempfile.NamedTemporaryFile(dir=self._scratch, delete=False) as file:
                pickle.dump(shared, file, pickle.HIGHEST_PROTOCOL)
            self._shared, self._file = shared, Path(file.name)
        return self._pool.map(partial(_run, task, self._file), items)


@contextmanager
def local_processes(jobs: int) -> Iterator[LocalProcesses]:
    # Spawned, because a forked copy of OpenMP or CUDA can hang.
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _follow_parent)
    with tempfile.TemporaryDirectory(prefix="srm-lab-") as scratch:
        try:
            yield LocalProcesses(pool, Path(scratch))
        except BrokenProcessPool as error:
            advice = "Use fewer --jobs." if jobs > 1 else "Close other programs, or use fewer rows."
            raise InputError(
                f"A worker process died, most likely for lack of memory. {advice}"
            ) from error
        finally:
            pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it even when it is killed."""

    def exit_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _run(task: Callable[[Any, Any], Any], shared: Path, item: object) -> Any:
    return task(_load(shared), item)


@lru_cache(1)
def _load(file: Path) -> Any:
    return pickle.loads(file.read_bytes())  # written by the parent, in a private folder
