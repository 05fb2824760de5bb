"""Choose where torch computes."""

from collections.abc import Callable

import torch

from srm_core.errors import InputError, require_one_of

DEVICES = ("auto", "cpu", "cuda", "mps")


def resolve_device(name: str) -> torch.device:
    """Return the named device. "auto" is CUDA if there is one, then Apple's MPS, then the CPU."""
    require_one_of(name, DEVICES, "device")
    is_available: dict[str, Callable[[], bool]] = {
        "cuda": torch.cuda.is_available,
        "mps": torch.backends.mps.is_available,
        "cpu": lambda: True,
    }
    if name == "auto":
        name = next(kind for kind, check in is_available.items() if check())
    elif not is_available[name]():
        raise InputError(
            f"torch {torch.__version__} finds no {name.upper()} device on this machine. Use "
            "--device cpu, or check the GPU's driver and that this build of torch supports it."
        )
    return torch.device(name)
