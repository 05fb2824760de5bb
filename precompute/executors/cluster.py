"""The executor for a Dask cluster."""

import pickle
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, get_worker
from distributed.client import FutureCancelledError

from precompute.executors.local import Item, Result, Shared
from precompute.progress import console
from srm_core.errors import InputError

CONNECT_SECONDS = 10


class _SharedValue(WorkerPlugin):
    """A `shared` value. As a plugin it reaches workers that join or restart later, which
    scattered data does not, and it does not draw every task to the worker that has it."""

    def __init__(self, shared: object) -> None:
        self.name = f"srm-lab-{uuid.uuid4().hex}"
        self._pickled = pickle.dumps(shared, pickle.HIGHEST_PROTOCOL)
        self._opened: list[Any] = []

    def value(self) -> Any:
        # Opened by a task: importing torch in `setup` would stall the worker's heartbeat.
        if not self._opened:
            self._opened.append(pickle.loads(self._pickled))
        return self._opened[0]


class DaskCluster:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._shared: object = None
        self._plugins: list[str] = []  # the last is that of `_shared`
        self._open_maps = 0

    def map(
        self, task: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Result]:
        if not self._plugins or shared is not self._shared:
            if not self._open_maps:
                self.unregister_plugins()
            plugin = _SharedValue(shared)
            self._client.register_plugin(plugin)
            self._shared = shared
            self._plugins.append(plugin.name)
        # As bytes, so that Dask neither looks inside the items nor imports torch on the scheduler.
        calls = [pickle.dumps((task, item), pickle.HIGHEST_PROTOCOL) for item in items]
        futures = self._client.map(
            _run, calls, key=task.__name__.strip("_"), pure=False, plugin=self._plugins[-1]
        )
        self._open_maps += 1
        return self._results(deque(futures))

    def _results(self, futures: deque[Any]) -> Iterator[Any]:
        try:
            while futures:
                yield futures.popleft().result()
        finally:
            self._open_maps -= 1
            futures.clear()  # which cancels what has not started

    def unregister_plugins(self) -> None:
        while self._plugins:
            self._client.unregister_worker_plugin(self._plugins.pop())


@contextmanager
def dask_cluster(address: str) -> Iterator[DaskCluster]:
    with _connect(address) as client:
        executor = DaskCluster(client)
        try:
            if not client.nthreads():
                console.print(f"Waiting for a worker. Start one with: dask worker {address}")
                client.wait_for_workers(1)
            yield executor
        except KilledWorker as error:
            raise InputError(
                "One task killed several Dask workers in turn, most likely for lack of memory. "
                "Give each worker more with --memory-limit."
            ) from error
        except FutureCancelledError as error:
            raise InputError(
                f"The Dask scheduler at {address} stopped or dropped the work. "
                "Start it again, and repeat the command."
            ) from error
        finally:
            if client.status == "running":
                with suppress(OSError):  # the scheduler may have just gone
                    executor.unregister_plugins()


def _connect(address: str) -> Client:
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r}. Give the address that `dask scheduler` "
            "prints, as in tcp://HOST:8786, or use --jobs for local processes."
        ) from error


def _run(call: bytes, plugin: str) -> Any:
    shared = get_worker().plugins[plugin]
    assert isinstance(shared, _SharedValue)
    task, item = pickle.loads(call)  # written by our own client, as all of Dask's tasks are
    return task(shared.value(), item)
