"""What a worker process needs to know, and which GPU is its own."""

import getpass
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path

import joblib
import torch
from filelock import BaseFileLock, FileLock, Timeout

from precompute.devices import resolve_device
from precompute.executors import Executor
from precompute.vision.compute.cache import default_cache

# A Dask worker with several threads must still run one of our tasks at a time.
task_lock = threading.Lock()
_held_locks: list[BaseFileLock] = []


@dataclass(frozen=True, eq=False)
class WorkerSettings:
    """Where workers compute, and where they keep the results. Each gets a copy."""

    cache: Path
    device: str  # "cpu", "cuda" or "mps"
    threads: int | None = None  # per process, where several share this machine

    def enter(self) -> torch.device:
        """Set this process up, and return its device."""
        if self.threads:
            torch.set_num_threads(self.threads)
        device = _own_device(self.device)
        if device.index is not None:
            torch.cuda.set_device(device)  # which holds for this thread only
        return device


def set_up_workers(
    executor: Executor, cache: Path | None, device: str, jobs: int = 1
) -> WorkerSettings:
    # Asked of a worker: a cluster's login node has no GPU.
    (found,) = executor.map(_device_type, None, [device])
    threads = max(1, joblib.cpu_count() // jobs) if jobs > 1 else None
    return WorkerSettings((cache or default_cache()).absolute(), found, threads)


def _device_type(_: None, name: str) -> str:
    return resolve_device(name).type


@cache
def _own_device(name: str) -> torch.device:
    device = resolve_device(name)
    if device.type != "cuda" or torch.cuda.device_count() == 1:
        return device
    gpus = range(torch.cuda.device_count())
    index = claim_gpu([str(torch.cuda.get_device_properties(each).uuid) for each in gpus])
    return torch.device("cuda", index)


def claim_gpu(gpus: Sequence[str]) -> int:
    """Return the position of the GPU that the fewest of this user's workers have claimed.

    A claim is a file lock, so it ends with its process and a restarted worker takes it over.
    """
    for seat in count():
        name = f"srm-lab-{getpass.getuser()}-{gpus[seat % len(gpus)]}-{seat // len(gpus)}.lock"
        lock = FileLock(Path(tempfile.gettempdir()) / name, thread_local=False)
        with suppress(Timeout):
            lock.acquire(blocking=False)
            _held_locks.append(lock)
            break
    return seat % len(gpus)
