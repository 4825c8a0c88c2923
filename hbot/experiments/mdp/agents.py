"""hDQN and flat DQN for the stochastic MDP: their settings, networks and training step."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from hbot.envs.mdp import ONE_HOT, STATE_COUNT, ChainEnv, TabularPolicy
from hbot.experiments.dqn_run_settings import DQNRunSettings
from hbot.rl.dqn import ACTION_MASK_KEY, DQN, DQNSettings, select_greedy_actions
from hbot.rl.meta_controller import MetaControllerLearner
from hbot.rl.policy import TensorDict, build_mlp
from hbot.rl.vector_env import ArrayDict, StepResult

HIDDEN_SIZE = 64
CONTROLLER_DQN = DQNSettings(
    n_step=1,
    buffer_size=50_000,
    batch_size=256,
    replay_ratio=2.0,
    learning_rate=2e-3,
    target_update_interval=20,
)
META_DQN = replace(CONTROLLER_DQN, buffer_size=20_000, replay_ratio=8.0)


@dataclass(frozen=True)
class FlatSettings(DQNRunSettings):
    total_timesteps: int = 200_000
    num_envs: int = 64
    anneal_fraction: float = 0.95
    dqn: DQNSettings = CONTROLLER_DQN


@dataclass(frozen=True)
class HierarchySettings(FlatSettings):
    meta: DQNSettings = META_DQN


DEFAULTS = {"hdqn": HierarchySettings(), "dqn": FlatSettings()}


class QNetwork(nn.Module):
    def __init__(self, input_keys: tuple[str, ...], action_count: int) -> None:
        super().__init__()
        self._input_keys = input_keys
        self.layers = build_mlp(STATE_COUNT * len(input_keys), HIDDEN_SIZE, action_count)

    def forward(self, obs: TensorDict) -> Tensor:
        return self.layers(torch.cat([obs[name] for name in self._input_keys], -1))


class Networks(nn.Module):
    """A controller and, for hDQN, the meta-controller that selects its goals."""

    def __init__(self, settings: FlatSettings) -> None:
        super().__init__()
        self.meta = QNetwork(("state",), STATE_COUNT) if isinstance(settings, HierarchySettings) else None
        self.controller = QNetwork(("state", "goal") if self.meta else ("state",), 2)

    def tabulate_policy(self) -> TabularPolicy:
        """Tabulate the greedy action for every state and goal."""
        states, goals = np.indices((STATE_COUNT, STATE_COUNT)).reshape(2, -1)
        actions = select_greedy_actions(self.controller, _build_controller_obs(states, goals))
        goal_by_state = (
            select_greedy_actions(self.meta, _build_meta_obs(np.arange(STATE_COUNT))).tolist()
            if self.meta
            else [0] * STATE_COUNT
        )
        return TabularPolicy(goal_by_state, actions.reshape(STATE_COUNT, STATE_COUNT))


class Learner:
    def __init__(self, networks: Networks, settings: FlatSettings, rng: np.random.Generator) -> None:
        self._controller, self._meta = DQN(networks.controller, settings.dqn, rng), None
        self.components = {"controller": self._controller}
        if networks.meta and isinstance(settings, HierarchySettings):
            self._meta = MetaControllerLearner(networks.meta, settings.meta, settings.num_envs, rng)
            self.components["meta"] = self._meta.dqn

    def step(self, env: ChainEnv, epsilon: float) -> StepResult:
        if self._meta is None:
            return self._controller.step(env, epsilon)
        goals = self._meta.select_goals(_build_meta_obs(env.states), epsilon)
        obs = _build_controller_obs(env.states, goals)
        actions = self._controller.select_actions(obs, epsilon)
        result = env.step(actions)
        is_reached = env.entered_states == goals  # The intrinsic reward.
        self._controller.store_transition(
            obs, actions, StepResult(is_reached[None], result.durations, is_reached | result.done)
        )
        self._controller.train_step()
        self._meta.record_step(result.rewards[0], is_reached, result.done)
        return result


def _build_meta_obs(states: np.ndarray) -> ArrayDict:
    """The mask excludes the current state as a goal."""
    return {"state": ONE_HOT[states], ACTION_MASK_KEY: ONE_HOT[states] == 0}


def _build_controller_obs(states: np.ndarray, goals: np.ndarray) -> ArrayDict:
    return {"state": ONE_HOT[states], "goal": ONE_HOT[goals]}
