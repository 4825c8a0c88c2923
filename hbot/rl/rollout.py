"""Collecting fixed-length rollouts of a policy from a vector environment."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hbot.rl.device import get_device
from hbot.rl.policy import EPISODE_START_KEY, Policy, TensorDict, move_tensors, to_tensors
from hbot.rl.returns import compute_smdp_return
from hbot.rl.vector_env import VectorEnv


class Rollout(NamedTuple):
    """The tensors are on the policy's device."""

    obs: TensorDict  # [T * B, ...]
    actions: Tensor  # [T * B, ...]
    rewards: np.ndarray  # [T, B]
    discounts: np.ndarray  # [T, B]
    next_obs: TensorDict  # [B, ...]
    episode_scores: list[float]


class RolloutCollector:
    """Owns the policy's recurrent state, which continues from one rollout to the next."""

    def __init__(self, policy: Policy, env: VectorEnv, num_envs: int, rng: np.random.Generator) -> None:
        self._policy, self._env, self._rng = policy, env, rng
        self._device = get_device(policy)
        self._state = self._initial_state = move_tensors(policy.get_initial_state(num_envs), self._device)
        self._episode_start = torch.ones(num_envs, dtype=torch.bool, device=self._device)

    @torch.no_grad()
    def collect_rollout(self, num_steps: int, gamma: float, reward_scale: float) -> Rollout:
        observations, actions, rewards, discounts, episode_scores = [], [], [], [], list[float]()
        for _ in range(num_steps):
            observations.append(obs := self._observe())
            actions.append(self._policy.sample_actions(obs, self._rng))
            next_state = self._policy.compute_next_state(obs)
            result = self._env.step(actions[-1])
            reward, discount = compute_smdp_return(result.rewards, result.durations, gamma)
            reward *= reward_scale
            if result.truncated is not None and result.final_obs is not None:
                final_state = {name: tensor[result.truncated] for name, tensor in next_state.items()}
                final_obs = to_tensors(result.final_obs, self._device) | final_state
                final_values = self._policy.predict_values(final_obs).numpy(force=True)
                reward[result.truncated] += discount[result.truncated] * final_values
            if next_state:
                self._update_state(next_state, torch.tensor(result.done, device=self._device))
            rewards.append(reward)
            discounts.append(discount * ~result.done)
            episode_scores.extend(result.episode_scores)
        return Rollout(
            {name: _concatenate_padded([obs[name] for obs in observations]) for name in observations[0]},
            _concatenate_padded([torch.from_numpy(step_actions) for step_actions in actions]).to(
                self._device
            ),
            np.stack(rewards),
            np.stack(discounts),
            self._observe(),
            episode_scores,
        )

    def _observe(self) -> TensorDict:
        obs = to_tensors(self._env.observe(), self._device)
        return obs | self._state | {EPISODE_START_KEY: self._episode_start} if self._state else obs

    def _update_state(self, next_state: TensorDict, done: Tensor) -> None:
        self._episode_start = done
        self._state = {
            name: torch.where(done.view(-1, *[1] * (tensor.ndim - 1)), self._initial_state[name], tensor)
            for name, tensor in next_state.items()
        }


def _concatenate_padded(batches: Sequence[Tensor]) -> Tensor:
    """Concatenate along the first dimension, padding the others with zeros: unit counts vary by step."""
    if len({batch.shape[1:] for batch in batches}) == 1:
        return torch.cat(list(batches))
    padded = batches[0].new_zeros((len(batches), *np.max([batch.shape for batch in batches], 0)))
    for destination, batch in zip(padded, batches, strict=True):
        destination[tuple(map(slice, batch.shape))] = batch
    return padded.flatten(0, 1)
