"""Run torch well on each kind of device."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from srm_core.errors import InputError

Module = TypeVar("Module", bound=nn.Module)
Result = TypeVar("Result")

IMAGE_VALUES = 3 * 224 * 224


def placed(module: Module, device: torch.device) -> Module:
    layout: Any = {"memory_format": _layout(device)}
    return module.to(device, **layout)


def sent(values: Tensor, device: torch.device) -> Tensor:
    """Move inputs as they are stored, which is smaller than float32."""
    if device.type == "cuda":
        return values.pin_memory().to(device, non_blocking=True)
    return values.to(device)


def as_input(values: Tensor) -> Tensor:
    layout = _layout(values.device) if values.ndim == 4 else torch.preserve_format
    return values.to(torch.float32, memory_format=layout)


def _layout(device: torch.device) -> torch.memory_format:
    # Some backward passes on MPS fail in channels-last.
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


def half_precision(device: torch.device) -> str | None:
    """Name the 16-bit type that the device computes faster than float32, if it has one."""
    if device.type == "cpu":
        return "bfloat16" if torch.cpu._is_avx512_bf16_supported() else None
    return "float16" if device.type == "cuda" else None


def mixed_precision(device: torch.device, half: str | None) -> AbstractContextManager[Any]:
    return torch.autocast(device.type, getattr(torch, half)) if half else nullcontext()


def batch_rows(device: torch.device, values_per_row: int) -> int:
    """A CPU is fastest when a batch's activations stay in its caches; a GPU wants big batches."""
    images = {"cuda": 256, "mps": 64}.get(device.type, 4 * torch.get_num_threads())
    return max(1, images * IMAGE_VALUES // values_per_row)


@contextmanager
def explaining_full_memory() -> Iterator[None]:
    """For what no smaller batch can cure, such as the weights themselves."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise InputError(
            "The GPU runs out of memory however small the batch. Use a smaller --backbone or "
            "--size, fewer models or --jobs, or --device cpu."
        ) from error


class ShrinkingBatch:
    """A batch size that halves, and stays halved, whenever the device runs out of memory."""

    def __init__(self, rows: int) -> None:
        self.rows = rows

    @explaining_full_memory()
    def run(self, attempt: Callable[[int], Result]) -> Result:
        while True:
            try:
                return attempt(self.rows)
            except RuntimeError:  # MPS, cuBLAS and cuDNN have no class for a lack of memory
                if self.rows == 1:
                    raise
            # Out here, because the exception held on to the failed attempt's tensors.
            self.rows //= 2
            (torch.mps if torch.mps.is_available() else torch.cuda).empty_cache()
