"""The interface of the networks that A3C and APPO train."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from hbot.rl.device import CPU
from hbot.rl.sampling import RandomSource
from hbot.rl.vector_env import ArrayDict

TensorDict = dict[str, Tensor]
EPISODE_START_KEY = "episode_start"
LSTM_STATE_KEY = "lstm_state"


class Policy(nn.Module):
    """An actor and a critic. The parameters of a submodule named `critic` have their own learning rate.

    A policy keeps no per-game state. Its caller adds the recurrent state to `obs`, and stores the next one.
    """

    # Above 1, `evaluate_actions` gets time-major sequences of this length with `EPISODE_START_KEY`, and
    # `LSTM_STATE_KEY` for only the first step of each.
    sequence_length = 1
    # Whether `--device` applies: its methods create every tensor on the device of `obs`.
    supports_cuda = False

    def sample_actions(self, obs: TensorDict, rng: RandomSource | None) -> np.ndarray:
        """Sample an action per row, or take the most probable one if `rng` is None."""
        raise NotImplementedError

    def evaluate_actions(self, obs: TensorDict, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the log-probabilities of `actions`, the entropies and the values, each [B]."""
        raise NotImplementedError

    def predict_values(self, obs: TensorDict) -> Tensor:
        raise NotImplementedError

    def compute_auxiliary_loss(self, obs: TensorDict, returns: Tensor) -> Tensor | float:
        """Return a term to add to the loss. `returns` are the critic's targets."""
        return 0

    def get_initial_state(self, num_envs: int) -> TensorDict:
        return {}

    def compute_next_state(self, obs: TensorDict) -> TensorDict:
        return {}


def to_tensors(arrays: ArrayDict, device: torch.device = CPU) -> TensorDict:
    tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
    return tensors if device == CPU else move_tensors(tensors, device)


def move_tensors(tensors: TensorDict, device: torch.device) -> TensorDict:
    return {name: tensor.to(device) for name, tensor in tensors.items()}


class _MLP(nn.Sequential):
    """Skips the module hooks, which cost more than the arithmetic at a batch size of 1."""

    def forward(self, input: Tensor) -> Tensor:
        for layer in self:
            input = layer.forward(input)
        return input


def build_mlp(*layer_sizes: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for input_size, output_size in pairwise(layer_sizes):
        layers += [nn.Linear(input_size, output_size), nn.ReLU(inplace=True)]
    return _MLP(*layers[:-1])
