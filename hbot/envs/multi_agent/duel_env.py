"""The 1v1 game as a PettingZoo environment for self-play: two agents, with fog, and a reward for winning."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hbot.config import check_integer
from hbot.envs.multi_agent import duel_interface
from hbot.envs.multi_agent.base_env import AgentDict, BaseParallelEnv
from hbot.envs.option_vector_env import sample_training_seeds
from hbot.errors import HbotError
from hbot.game.duel import match_race
from hbot.game.map_schema import MAX_LOOPS
from hbot.game.maps import Map
from hbot.game.observation import GAME_STEP
from hbot.game.spawns import MAX_UNITS
from hbot.sim import precompile
from hbot.sim.simulator import Simulator
from hbot.sim.state import TIE

AGENT_IDS = ("player_1", "player_2")


class DuelEnv(BaseParallelEnv):
    scalar_names, unit_columns = duel_interface.SCALAR_NAMES, duel_interface.UNIT_COLUMNS
    command_columns, spatial_planes = duel_interface.COMMAND_COLUMNS, duel_interface.SPATIAL_PLANES

    def __init__(
        self,
        game_map: Map,
        *,
        races: Sequence[str] = ("Terran", "Terran"),
        game_step: int = GAME_STEP,
        max_game_loops: int | None = None,
        max_units: int = 1024,
        max_commands: int = 32,
        render_mode: str | None = None,
    ) -> None:
        """`game_step` is the game loops of a step. `max_units` and `max_commands` size the spaces."""
        max_game_loops = game_map.max_duel_loops if max_game_loops is None else max_game_loops
        game_step = check_integer("game_step", game_step, 1, MAX_LOOPS)
        max_game_loops = check_integer("max_game_loops", max_game_loops, 1, MAX_LOOPS)
        max_units = check_integer("max_units", max_units, 1, MAX_UNITS)
        max_commands = check_integer("max_commands", max_commands, 1, MAX_UNITS)
        if not isinstance(races, list | tuple) or len(races) != len(AGENT_IDS):
            raise HbotError(f"races must be a list of two races, not {races!r:.60}")
        self.races = list(map(match_race, races))
        self.unit_type_names, self.ability_names = (
            game_map.tables.unit_type_names,
            game_map.tables.ability_names,
        )
        self._map, self._game_step = replace(game_map, max_duel_loops=max_game_loops), game_step
        self._rng = np.random.default_rng()
        self._interfaces = {
            agent: duel_interface.DuelInterface(game_map, player, max_units, max_commands)
            for player, agent in enumerate(AGENT_IDS, 1)
        }
        spaces = {
            agent: (side.observation_space, side.action_space) for agent, side in self._interfaces.items()
        }
        super().__init__(game_map.name, spaces, render_mode)
        precompile.warm_up_cache()

    def _start_episode(self, seed: int | None) -> tuple[AgentDict, AgentDict]:
        if seed is None:
            seed = int(sample_training_seeds(1, self._rng)[0])
        else:
            self._rng = np.random.default_rng(seed)
        self.simulator = Simulator([self._map.create_duel(seed, self.races)], [seed])
        return self._observe(
            {agent: side.start_game(self.simulator) for agent, side in self._interfaces.items()}
        )

    def _advance(self, actions: Mapping[str, Any]) -> tuple[AgentDict, AgentDict, bool, bool, AgentDict]:
        simulator, interfaces = self.simulator, self._interfaces
        commands = {
            agent: side.parse_commands(actions.get(agent, ()), agent) for agent, side in interfaces.items()
        }
        infos = {
            agent: {"action_results": side.apply_commands(commands[agent])}
            for agent, side in interfaces.items()
        }
        simulator.advance(simulator.all_env_indices, self._game_step)
        winner = int(simulator.winners[0])
        rewards = {
            agent: 0.0 if winner in (0, TIE) else 1.0 if winner == player else -1.0
            for player, agent in enumerate(AGENT_IDS, 1)
        }
        truncated = winner == TIE and bool(simulator.game_loops[0] >= self._map.max_duel_loops)
        observations, infos = self._observe(infos)
        return observations, rewards, winner != 0 and not truncated, truncated, infos

    def _observe(self, infos: AgentDict) -> tuple[AgentDict, AgentDict]:
        observations = {}
        for agent, interface in self._interfaces.items():
            observations[agent], infos[agent]["omitted_units"] = interface.observe()
        return observations, infos
