"""The weights that A3C's workers share, and the optimizer that updates them."""

import sys
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from hbot.rl.device import CPU
from hbot.rl.policy import TensorDict
from hbot.rl.workers import SharedArray

SUPPORTS_CUDA_IPC = sys.platform == "linux"


class ParameterServer(Protocol):
    """A `SharedAdam`, or a proxy for one on another machine."""

    def get_timesteps(self) -> int: ...

    def add_timesteps(self, count: int) -> None: ...

    def get_weights(self) -> Tensor: ...

    def apply_gradient(self, gradient: Tensor, learning_rate: float) -> Tensor: ...

    def state_dict(self) -> TensorDict: ...


class _DeviceArray:
    """The GPU's counterpart of a `SharedArray`. torch shares it with a spawned worker through CUDA IPC."""

    def __init__(self, size: int, device: torch.device) -> None:
        self._tensor = torch.zeros(size, device=device)

    def tensor(self) -> Tensor:
        return self._tensor


class SharedAdam:
    """The weights and Adam's moment estimates, as flat vectors in shared memory, without locks."""

    BETAS = (0.9, 0.999)

    def __init__(
        self, weights: Tensor, lr_multipliers: Tensor, state: TensorDict | None, device: torch.device = CPU
    ) -> None:
        """`lr_multipliers` scales the learning rate per weight. `state` is a result of `state_dict`."""

        def create_vector() -> SharedArray | _DeviceArray:
            is_on_gpu = device != CPU and SUPPORTS_CUDA_IPC
            return _DeviceArray(len(weights), device) if is_on_gpu else SharedArray(len(weights))

        self._lr_multipliers = create_vector()
        # The names are checkpoint keys.
        self._arrays = {name: create_vector() for name in ("weights", "mean", "square")}
        self._arrays["counts"] = self._counts = SharedArray(2, np.int64)  # Updates and timesteps.
        self._lr_multipliers.tensor().copy_(lr_multipliers)
        for name, values in (state or {"weights": weights}).items():
            self._arrays[name].tensor().copy_(values)

    def get_timesteps(self) -> int:
        return int(self._counts.numpy()[1])

    def add_timesteps(self, count: int) -> None:
        self._counts.numpy()[1] += count

    def get_weights(self) -> Tensor:
        return self._arrays["weights"].tensor().clone()

    def apply_gradient(self, gradient: Tensor, learning_rate: float) -> Tensor:
        """Apply one Adam step and return a copy of the updated weights."""
        weights, exp_avg, exp_avg_sq, counts = (array.tensor() for array in self._arrays.values())
        gradient = gradient.to(weights.device)
        counts[0] += 1
        bias_correction1, bias_correction2 = (1 - beta ** int(counts[0]) for beta in self.BETAS)
        exp_avg.lerp_(gradient, 1 - self.BETAS[0])
        exp_avg_sq.lerp_(gradient.square(), 1 - self.BETAS[1])
        denominator = (exp_avg_sq / bias_correction2).sqrt_().add_(1e-8)
        weights.addcdiv_(
            exp_avg * self._lr_multipliers.tensor(), denominator, value=-learning_rate / bias_correction1
        )
        return weights.clone()

    def state_dict(self) -> TensorDict:
        return {name: array.tensor().to(CPU, copy=True) for name, array in self._arrays.items()}
