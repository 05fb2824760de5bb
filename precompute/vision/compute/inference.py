"""Run networks over shards, decoding each image once, and cache what they give."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from precompute.executors import Executor
from precompute.progress import tracked
from precompute.vision.compute import runtime
from precompute.vision.compute.cache import key_of, load_array, save_array
from precompute.vision.compute.workers import WorkerSettings, task_lock
from precompute.vision.data.shards import Shard
from srm_core.arrays import Array, Indices
from srm_core.errors import InputError

RESIDENT_NETWORKS = 16
GPU_SHARDS_PER_TASK = 8  # so that the next shard is decoded while the GPU works on this one

_resident: dict[tuple[str, str], tuple[nn.Module, runtime.ShrinkingBatch]] = {}


class Network(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def key(self) -> str: ...

    def build(self) -> nn.Module:
        """Return a module that maps a batch to its outputs by name."""
        ...


@dataclass(frozen=True, eq=False)
class Request:
    """Some outputs of one network on some images of one shard."""

    network: Network
    shard: Shard
    outputs: tuple[str, ...]
    positions: Indices | None = None  # within the shard; all of it by default
    source: Path | None = None  # a trunk's cached output, to read instead of the images

    @property
    def wanted(self) -> Indices:
        return np.arange(len(self.shard.rows)) if self.positions is None else self.positions

    def file(self, workers: WorkerSettings, output: str) -> Path:
        # The device counts, because a GPU computes in half precision.
        name = key_of(self.shard.key, self.positions, output, workers.device)
        return workers.cache / "outputs" / self.network.key / f"{name}.npy"

    def is_done(self, workers: WorkerSettings) -> bool:
        return all(self.file(workers, output).is_file() for output in self.outputs)


def run_requests(
    requests: Iterable[Request], workers: WorkerSettings, executor: Executor, what: str
) -> None:
    """Compute the outputs that the cache lacks. Requests on one shard share its decoding."""
    by_shard: dict[str, dict[Path, Request]] = {}
    for request in requests:
        if not request.is_done(workers):
            # By file, because studies may ask for the same thing.
            file = request.file(workers, request.outputs[-1])
            by_shard.setdefault(request.shard.key, {})[file] = request
    shards = [list(each.values()) for each in by_shard.values()]
    step = 1 if workers.device == "cpu" else GPU_SHARDS_PER_TASK
    if tasks := [shards[start : start + step] for start in range(0, len(shards), step)]:
        costs = [sum(len(each.wanted) for shard in task for each in shard) for task in tasks]
        for _ in tracked(executor.map(_run_shards, workers, tasks), what, costs):
            pass


def release_networks() -> None:
    _resident.clear()


def _run_shards(workers: WorkerSettings, shards: Sequence[Sequence[Request]]) -> None:
    with task_lock, torch.inference_mode(), runtime.explaining_full_memory():
        device = workers.enter()
        torch.backends.cudnn.benchmark = False  # it would tune anew for each shard's length
        in_use = {(each.network.key, workers.device) for shard in shards for each in shard}
        for idle in _resident.keys() - in_use:
            del _resident[idle]
        for requests, pixels in zip(shards, _decoded(shards, device), strict=True):
            inputs: dict[Path | None, Tensor] = {}
            for request in requests:
                if (source := request.source) not in inputs:
                    values = torch.from_numpy(np.array(load_array(source))) if source else pixels
                    inputs[source] = runtime.sent(values, device)
                _run_request(request, inputs[source], workers)


def _decoded(shards: Sequence[Sequence[Request]], device: torch.device) -> Iterator[Tensor]:
    """Yield each shard's pixels. Threads will do as loaders, because Pillow frees the GIL."""
    if not (loaders := runtime.loader_count(device)):
        yield from (_decode(requests, map) for requests in shards)
        return
    with ThreadPoolExecutor(loaders) as pool, ThreadPoolExecutor(1) as ahead:
        coming = ahead.submit(_decode, shards[0], pool.map)
        for requests in shards[1:]:
            ready, coming = coming.result(), ahead.submit(_decode, requests, pool.map)
            yield ready
        yield coming.result()


def _decode(requests: Sequence[Request], apply: Callable[..., Iterable[Array]]) -> Tensor:
    shard = requests[0].shard
    positions = sorted({at for each in requests if not each.source for at in each.wanted})
    pixels = np.zeros((len(shard.rows) if positions else 0, shard.size, shard.size, 3), np.uint8)
    for position, image in zip(positions, apply(shard.pixels, positions), strict=True):
        pixels[position] = image
    return torch.from_numpy(pixels).permute(0, 3, 1, 2)  # which leaves it channels-last


def _run_request(request: Request, inputs: Tensor, workers: WorkerSettings) -> None:
    network = request.network
    if (loaded := _resident.get((network.key, workers.device))) is None:
        with torch.inference_mode(False):
            module = runtime.placed(network.build().eval(), inputs.device)
        loaded = (
            module,
            runtime.ShrinkingBatch(runtime.batch_rows(inputs.device, inputs[0].numel())),
        )
        if len(_resident) < RESIDENT_NETWORKS:  # the rest are read again for each shard
            _resident[network.key, workers.device] = loaded
    module, batch = loaded
    outputs = batch.run(partial(_forward, module, inputs, request))
    for name, values in outputs.items():
        if not np.isfinite(values).all():
            raise InputError(
                f"The {name} of {network.name} hold NaN or numbers above 65,504. Check its "
                "weights, or train with a lower --rate."
            )
        save_array(request.file(workers, name), values)


def _forward(module: nn.Module, inputs: Tensor, request: Request, rows: int) -> dict[str, Array]:
    pieces: dict[str, list[Tensor]] = {name: [] for name in request.outputs}
    for positions in torch.tensor(request.wanted, device=inputs.device).split(rows):
        with runtime.mixed_precision(inputs.device):
            outputs = module(runtime.as_input(inputs[positions]))
        for name in pieces:
            pieces[name].append(outputs[name].half())
    return {name: torch.cat(each).contiguous().cpu().numpy() for name, each in pieces.items()}
