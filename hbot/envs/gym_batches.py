"""The batch of games behind a Gymnasium environment, and its creation from the environment's arguments."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from gymnasium import spaces

from hbot import file_io, plugins
from hbot.agents import model_loading
from hbot.agents.termination import Termination, create_termination
from hbot.config import check_integer
from hbot.envs.micro_space_adapter import MicroSpaceAdapter
from hbot.envs.option_vector_env import OptionVectorEnv
from hbot.envs.space_adapters import EconomySpaceAdapter, OptionSpaceAdapter, SpaceAdapter
from hbot.errors import HbotError
from hbot.game.maps import Map
from hbot.sim.state import GAME_STATE
from hbot.version import __version__

COMMANDS, OPTIONS = VIEWS = ("commands", "options")


class GameBatch(Protocol):
    observation_space: spaces.Space[Any]
    action_space: spaces.Space[Any]
    action_names: tuple[str, ...]

    @property
    def game_loops(self) -> np.ndarray: ...

    @property
    def terminated(self) -> np.ndarray: ...

    @property
    def scores(self) -> np.ndarray: ...

    def reset(self, env_indices: np.ndarray, seeds: Sequence[int]) -> None: ...

    def observe(self) -> tuple[Any, np.ndarray]:
        """Return new observations, and the flat boolean masks, which the next call may overwrite."""

    def step(self, actions: np.ndarray) -> np.ndarray:
        """Return the rewards [steps, B]. A terminated game ignores its action."""

    def get_units(self) -> np.ndarray: ...

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any]) -> None: ...

    def close(self) -> None: ...


class SimulatorBatch:
    """A `GameBatch` that reads the simulator's arrays."""

    def __init__(
        self, game_map: Map, num_envs: int, adapter: SpaceAdapter, termination: Termination | None = None
    ) -> None:
        self.observation_space, self.action_space = adapter.observation_space, adapter.action_space
        self.action_names, self._adapter = adapter.action_names, adapter
        placeholder_seeds, rng = np.zeros(num_envs, np.int64), np.random.default_rng(0)
        self._env = OptionVectorEnv([game_map], placeholder_seeds, adapter.options, rng, termination)
        self._simulator = self._env.simulator
        self.game_loops = self._simulator.game_loops
        # Compiled code trusts a game's record, so it must come from the same simulator and map.
        layout = repr((__version__, GAME_STATE.descr, num_envs, self.action_space, self.action_names))
        map_file = file_io.read_bytes(game_map.path, 64 * file_io.MEGABYTE)
        self._fingerprint = hashlib.sha256(layout.encode() + map_file).hexdigest()

    @property
    def terminated(self) -> np.ndarray:
        return self._simulator.terminated

    @property
    def scores(self) -> np.ndarray:
        return self._simulator.scores

    def reset(self, env_indices: np.ndarray, seeds: Sequence[int]) -> None:
        if env_indices[0] == 0:  # The termination's generator, seeded as in `hbot play`.
            self._env.rng.bit_generator.state = np.random.default_rng(seeds[0]).bit_generator.state
        self._env.reset(env_indices, seeds)

    def observe(self) -> tuple[Any, np.ndarray]:
        return self._adapter.encode_observations(self._env)

    def step(self, actions: np.ndarray) -> np.ndarray:
        return self._adapter.apply_actions(self._env, actions)

    def get_units(self) -> np.ndarray:
        return self._simulator.get_units(self._simulator.all_env_indices)

    def state_dict(self) -> dict[str, Any]:
        games, executor = self._simulator.save_games(), self._env.executor.state_dict()
        return {"fingerprint": self._fingerprint, "games": games, "executor": executor}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if state["fingerprint"] != self._fingerprint:
            raise HbotError(
                "the state is from another map, id, num_envs or version of hbot; it cannot be restored"
            )
        self._simulator.restore_games(state["games"])
        self._env.executor.load_state_dict(state["executor"])

    def close(self) -> None:
        pass


def create_command_adapter(game_map: Map, max_marines: int | None = None) -> SpaceAdapter:
    if game_map.flat_option.is_per_unit:
        return MicroSpaceAdapter(game_map, max_marines)
    return EconomySpaceAdapter(game_map)


def create_batch(
    game_map: Map,
    view: str,
    num_envs: int,
    max_marines: int | None,
    weights: str | Path | None,
    termination: plugins.InstanceSource[Termination] | None,
    options: Mapping[str, Any] | None,
) -> GameBatch:
    if not game_map.options:
        raise HbotError(f"{game_map.path} has no actions; add an `options` list or an [option] table")
    if max_marines is not None:
        check_integer("max_marines", max_marines, 1)
        if view != COMMANDS or not game_map.flat_option.is_per_unit:
            raise HbotError("max_marines applies only to raw commands on a map of marines")
    if view == COMMANDS:
        return SimulatorBatch(game_map, num_envs, create_command_adapter(game_map, max_marines))
    rule = None
    if isinstance(termination, str | Path):
        rule = create_termination(str(termination))
    elif termination is not None:
        rule = plugins.resolve_instance(termination, Termination, "termination")
    if options:
        from hbot.envs.bot_batch import BotBatch  # python-sc2 takes a second to import.

        return BotBatch(game_map, num_envs, weights, rule, options)
    stored_weights = model_loading.open_weights(game_map, weights)
    learned_options = [model_loading.load_option(stored_weights, game_map, spec) for spec in game_map.options]
    return SimulatorBatch(game_map, num_envs, OptionSpaceAdapter(learned_options), rule)
