"""Choose where torch computes."""

import torch

from srm_core.errors import InputError, require_one_of


def resolve_device(name: str) -> torch.device:
    """Return the named device. "auto" is CUDA if there is one, then Apple's MPS, then the CPU."""
    found = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    require_one_of(name, ["auto", *found], "device")
    if name == "auto":
        name = next(filter(found.get, found))
    elif not found[name]:
        raise InputError(
            f"torch {torch.__version__} finds no {name.upper()} device on this machine. Use "
            "--device cpu, or check the GPU's driver and that this build of torch supports it."
        )
    return torch.device(name)
