"""A scenario as a PettingZoo environment: a batch of one game, with a dict entry for each agent."""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from hbot.envs.multi_agent.base_env import AgentDict, BaseParallelEnv
from hbot.envs.multi_agent.scenario_batch import BatchStep, ScenarioBatch
from hbot.errors import HbotError
from hbot.game.maps import Map
from hbot.game.scenario import NO_OP


class ScenarioEnv(BaseParallelEnv):
    """As in SMAC, a dead agent stays: it observes zeros, has only the no-op, and shares the team's reward."""

    def __init__(
        self, game_map: Map, *, illegal_actions: str = "error", render_mode: str | None = None
    ) -> None:
        batch = self._batch = ScenarioBatch(game_map, autoreset=False, illegal_actions=illegal_actions)
        self.simulator, self.max_steps = batch.simulator, batch.max_steps
        self.state_space = spaces.Box(-np.inf, np.inf, (batch.state_size,), np.float32)
        super().__init__(
            game_map.name, {agent: self._create_spaces() for agent in batch.agent_ids}, render_mode
        )

    def state(self) -> np.ndarray:
        self._check_started("state")
        return self._step.states[0].copy()

    def _create_spaces(self) -> tuple[spaces.Dict, spaces.Discrete]:
        observation_space = spaces.Dict(
            observation=spaces.Box(-1, 1, (self._batch.observation_size,), np.float32),
            action_mask=spaces.Box(0, 1, (self._batch.action_count,), np.int8),
        )
        return observation_space, spaces.Discrete(self._batch.action_count)

    def _start_episode(self, seed: int | None) -> tuple[AgentDict, AgentDict]:
        return self._observe(self._batch.reset(seed))

    def _advance(self, actions: Mapping[str, Any]) -> tuple[AgentDict, AgentDict, bool, bool, AgentDict]:
        step = self._batch.step([[self._get_action(actions, index) for index in range(len(self.agents))]])
        observations, infos = self._observe(step)
        rewards = dict.fromkeys(self.agents, float(step.rewards[0]))
        return observations, rewards, bool(step.terminated[0]), bool(step.truncated[0]), infos

    def _get_action(self, actions: Mapping[str, Any], index: int) -> int:
        agent = self.agents[index]
        if agent not in actions:
            if self._step.action_masks[0, index, NO_OP]:
                return NO_OP
            raise HbotError(f"actions has no entry for {agent}, which is alive")
        action, limit = actions[agent], self._batch.action_count
        try:
            value = operator.index(action)
        except TypeError:
            value = -1
        if not 0 <= value < limit or isinstance(action, bool):
            raise HbotError(
                f"the action of {agent} must be an integer from 0 to {limit - 1}, not {action!r:.40}"
            )
        return value

    def _observe(self, step: BatchStep) -> tuple[AgentDict, AgentDict]:
        self._step, episode = step, self._batch.episodes[0]
        rows = zip(
            self.possible_agents,
            step.observations[0].copy(),
            step.action_masks[0].astype(np.int8),
            strict=True,
        )
        info = {
            "battle_won": bool(step.won[0]),
            "dead_allies": int(episode["dead_allies"]),
            "dead_enemies": int(episode["dead_enemies"]),
        }
        observations = {
            agent: {"observation": features, "action_mask": mask} for agent, features, mask in rows
        }
        return observations, {agent: dict(info) for agent in observations}
