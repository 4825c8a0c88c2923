"""Controllers that select the next option for a batch of games."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import torch

from hbot.encoders.controller_codec import ControllerCodec
from hbot.encoders.controller_observation import ControllerObservation
from hbot.policies.discrete_policy import Policy
from hbot.rl.policy import to_tensors
from hbot.rl.sampling import RandomSource, sample_categorical, sample_valid_action
from hbot.rl.vector_env import ArrayDict


class ControllerOutput(NamedTuple):
    actions: np.ndarray  # [B]: `WAIT`, or 1 + the index of the option to start
    probabilities: np.ndarray | None = None  # [B, 1 + options]
    values: np.ndarray | None = None  # [B]
    fsm_states: Sequence[str] | None = None  # [B]


class BatchedController(ABC):
    """Keeps no per-game state: the executor owns it, and passes it in."""

    option_names: Collection[str] | None = None  # The options that it can select; None for any.

    def get_initial_state(self, num_envs: int) -> ArrayDict:
        return {}

    @abstractmethod
    def select_options(
        self, obs: ControllerObservation, state: ArrayDict, rng: RandomSource
    ) -> ControllerOutput:
        """Return one action per game, and update the arrays of `state` [B, ...] in place."""


class LearnedController(BatchedController):
    """Samples from its policy. An argmax would stall: "soon" is learned as a small probability per step."""

    def __init__(self, policy: Policy, codec: ControllerCodec, reward_scale: float | None = None) -> None:
        """With the `reward_scale` of its training, it also reports values, in the map's points."""
        self.policy, self.codec, self.reward_scale = policy, codec, reward_scale
        self.option_names = codec.option_names

    def get_initial_state(self, num_envs: int) -> ArrayDict:
        return {
            key: tensor.detach().numpy().copy()
            for key, tensor in self.policy.get_initial_state(num_envs).items()
        }

    @torch.inference_mode()
    def select_options(
        self, obs: ControllerObservation, state: ArrayDict, rng: RandomSource
    ) -> ControllerOutput:
        inputs = to_tensors(self.codec.encode_observation(obs) | state)
        probabilities = self.policy.compute_masked_logits(inputs).softmax(-1).numpy()
        values = self.policy.predict_values(inputs).numpy() / self.reward_scale if self.reward_scale else None
        for key, tensor in self.policy.compute_next_state(inputs).items():
            state[key][:] = tensor.numpy()
        actions = sample_categorical(probabilities, rng.random(len(probabilities)))
        return ControllerOutput(
            self.codec.decode_actions(actions, obs.option_names),
            self.codec.decode_probabilities(probabilities, obs.option_names),
            values,
        )


class RandomController(BatchedController):
    def select_options(
        self, obs: ControllerObservation, state: ArrayDict, rng: RandomSource
    ) -> ControllerOutput:
        return ControllerOutput(sample_valid_action(obs.action_mask, rng.random(len(obs.action_mask))))


class SingleOptionController(BatchedController):
    """Starts the agent's first option whenever it is available."""

    def __init__(self, option_name: str) -> None:
        self.option_names = (option_name,)

    def select_options(
        self, obs: ControllerObservation, state: ArrayDict, rng: RandomSource
    ) -> ControllerOutput:
        return ControllerOutput(obs.action_mask[:, 1].astype(np.int64))
