"""hDQN's learned meta-controller: a DQN whose actions are goals, trained on the extrinsic reward."""

import numpy as np
from torch import nn

from hbot.rl.dqn import DQN, DQNSettings
from hbot.rl.vector_env import ArrayDict


class MetaControllerLearner:
    """At every step, call `select_goals`, step the environments, then call `record_step`."""

    def __init__(
        self, network: nn.Module, settings: DQNSettings, num_envs: int, rng: np.random.Generator
    ) -> None:
        """`network` outputs a Q-value per goal. An observation's action mask may exclude goals."""
        self.dqn = DQN(network, settings, rng)
        self.goals = np.zeros(num_envs, np.int64)
        self.needs_goal = np.ones(num_envs, bool)
        self._start_obs: ArrayDict = {}
        self._returns, self._discounts = np.zeros(num_envs), np.ones(num_envs)

    def select_goals(self, obs: ArrayDict, epsilon: float) -> np.ndarray:
        """Select a goal where `needs_goal` is set, and return all goals. `obs` covers every environment."""
        if len(env_indices := np.flatnonzero(self.needs_goal)):
            self._start_obs = self._start_obs or {name: array.copy() for name, array in obs.items()}
            for name, array in obs.items():
                self._start_obs[name][env_indices] = array[env_indices]
            self.goals[env_indices] = self.dqn.select_actions(
                self._get_start_obs(env_indices), epsilon, env_indices
            )
            self._returns[env_indices], self._discounts[env_indices] = 0, 1
            self.needs_goal[env_indices] = False
        return self.goals.copy()

    def record_step(self, rewards: np.ndarray, goal_done: np.ndarray, episode_done: np.ndarray) -> None:
        """Accumulate one step's extrinsic `rewards` [B], and train on the goals that ended.

        A goal that lasted k steps has the reward R = sum of gamma^i r_i and the discount gamma^k.
        """
        self._returns += self._discounts * rewards
        self._discounts *= self.dqn.settings.gamma * ~episode_done
        self.needs_goal = goal_done | episode_done
        if len(env_indices := np.flatnonzero(self.needs_goal)):
            obs, goals = self._get_start_obs(env_indices), self.goals[env_indices]
            self.dqn.buffer.add(
                env_indices, obs, goals, self._returns[env_indices], self._discounts[env_indices]
            )
            self.dqn.train_step()

    def _get_start_obs(self, env_indices: np.ndarray) -> ArrayDict:
        return {name: array[env_indices] for name, array in self._start_obs.items()}
