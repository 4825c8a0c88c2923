"""What the PettingZoo environments share: every agent stays from `reset` until the episode ends."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space
from pettingzoo import ParallelEnv

from hbot.envs.gym_arguments import parse_seeds
from hbot.envs.multi_agent.rendering import render_game
from hbot.errors import HbotError, match_choice
from hbot.sim.simulator import Simulator

type AgentDict = dict[str, Any]
type StepTuple = tuple[AgentDict, AgentDict, AgentDict, AgentDict, AgentDict]


class BaseParallelEnv(ParallelEnv):
    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 30, "is_parallelizable": True}
    simulator: Simulator  # Holds one game, once an episode has started.

    def __init__(self, name: str, spaces: Mapping[str, tuple[Space, Space]], render_mode: str | None) -> None:
        """`spaces` has each agent's observation space and action space."""
        self.metadata = self.metadata | {"name": f"hbot_{name}_v0"}
        modes = self.metadata["render_modes"]
        self.render_mode = None if render_mode is None else match_choice(render_mode, modes, "render_mode")
        self.possible_agents, self.agents = list(spaces), list[str]()
        self.observation_spaces = {agent: pair[0] for agent, pair in spaces.items()}
        self.action_spaces = {agent: pair[1] for agent, pair in spaces.items()}
        self._has_started = False

    def observation_space(self, agent: str) -> Space:
        self._check_agent(agent)
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space:
        self._check_agent(agent)
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: AgentDict | None = None) -> tuple[AgentDict, AgentDict]:
        if options:  # PettingZoo's API test requires that unknown options are accepted.
            logging.getLogger(__name__).warning("reset has no options, and ignores %s", list(options))
        result = self._start_episode(parse_seeds([seed], 1)[0])
        self.agents, self._has_started = list(self.possible_agents), True
        return result

    def step(self, actions: Mapping[str, Any]) -> StepTuple:
        if not self.agents:
            raise HbotError("no episode is running; call reset before step")
        if not isinstance(actions, Mapping):
            raise HbotError(f"actions must be a dict by agent id, not {type(actions).__name__}")
        for agent in actions:
            self._check_agent(agent)
        observations, rewards, terminated, truncated, infos = self._advance(actions)
        terminations, truncations = (dict.fromkeys(self.agents, flag) for flag in (terminated, truncated))
        if terminated or truncated:
            self.agents = []
        return observations, rewards, terminations, truncations, infos

    def render(self) -> np.ndarray | None:
        """Draw every unit, whatever the agents see."""
        if self.render_mode is None:
            return None
        self._check_started("render")
        return render_game(self.simulator)

    def _start_episode(self, seed: int | None) -> tuple[AgentDict, AgentDict]:
        """Return the observations and the infos."""
        raise NotImplementedError

    def _advance(self, actions: Mapping[str, Any]) -> tuple[AgentDict, AgentDict, bool, bool, AgentDict]:
        """Return the observations, the rewards, terminated, truncated and the infos."""
        raise NotImplementedError

    def _check_agent(self, agent: object) -> None:
        if agent not in self.possible_agents:
            raise HbotError(f"unknown agent {agent!r}; choose from {', '.join(self.possible_agents)}")

    def _check_started(self, method: str) -> None:
        if not self._has_started:
            raise HbotError(f"call reset before {method}")
