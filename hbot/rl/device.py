"""Selecting the device that a network trains on."""

import torch
from torch import nn

from hbot.errors import HbotError

CPU = torch.device("cpu")
DEVICE_NAMES = ("cpu", "cuda", "auto")


def resolve_device(name: str | None) -> torch.device:
    """`name` is one of `DEVICE_NAMES`, or None for the CPU. `auto` is `cuda` if a GPU is available."""
    if name in ("cuda", "auto") and torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        cause = "torch finds none" if torch.backends.cuda.is_built() else "torch was built without CUDA"
        raise HbotError(f"--device cuda needs an NVIDIA GPU, and {cause}; use --device cpu or auto")
    return CPU


def get_device(network: nn.Module) -> torch.device:
    """Return the device of the network's parameters, or the CPU if it has none."""
    return next((parameter.device for parameter in network.parameters()), CPU)
