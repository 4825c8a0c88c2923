"""The adapter between a batch of games and Gymnasium's spaces, for per-marine commands."""

from typing import Any

import numpy as np
from gymnasium import spaces

from hbot.encoders.micro import action_space
from hbot.envs import command_kernels
from hbot.envs.compilation import compile_function
from hbot.envs.option_vector_env import OptionVectorEnv
from hbot.envs.space_adapters import SpaceAdapter
from hbot.errors import HbotError
from hbot.game import ability_types, unit_types
from hbot.game.maps import Map
from hbot.game.observation import ACTION
from hbot.game.spawns import AT_START, IN_WAVES, MAX_UNITS

# The default `max_marines` assumes that the mean time per wave is at least this. Bundled agents are slower.
MIN_LOOPS_PER_WAVE = 64
DIRECTION_NAMES = ("E", "NE", "N", "NW", "W", "SW", "S", "SE")


def compute_max_unit_count(spawns: np.ndarray, type_ids: list[int], wave_count: int = MAX_UNITS) -> int:
    """Return an upper bound, at least 1, on the units of `type_ids` alive during `wave_count` waves."""
    counts = spawns["count"][:, 1].astype(int) * np.isin(spawns["unit_type"], type_ids)
    at_start, per_wave = (counts * (spawns["when"] & when != 0) for when in (AT_START, IN_WAVES))
    # A wave spawns only when no objective is left, so objectives never accumulate. Other units do.
    is_objective = unit_types.IS_OBJECTIVE[spawns["unit_type"]]
    objective_count = max(at_start[is_objective].sum(), per_wave[is_objective].sum())
    other_count = (at_start + wave_count * per_wave)[~is_objective].sum()
    return int(np.clip(objective_count + other_count, 1, MAX_UNITS))


class MicroSpaceAdapter(SpaceAdapter):
    """An action has a component per marine: the no-op (0), an order in one of 8 directions, or a target."""

    def __init__(self, game_map: Map, max_marines: int | None = None) -> None:
        self._spec, spawns = game_map.flat_option, game_map.observed_spawns
        if max_marines is None:
            wave_count = -(-game_map.max_game_loops // MIN_LOOPS_PER_WAVE)
            max_marines = compute_max_unit_count(spawns, [unit_types.MARINE], wave_count)
        self._max_marines = min(max_marines, compute_max_unit_count(spawns, [unit_types.MARINE]))
        self._max_targets = compute_max_unit_count(spawns, [order.target_type for order in self._spec.orders])
        self._first_target_index = action_space.get_first_target_index(self._spec)
        self._action_count = self._first_target_index + self._max_targets
        self.observation_space = spaces.Dict(
            marines=spaces.Box(-4, 4, (self._max_marines, 6), np.float32),
            targets=spaces.Box(-4, 4, (self._max_targets, 5), np.float32),
            clock=spaces.Box(0, 1, (1,), np.float32),
        )
        self.action_space = spaces.MultiDiscrete([self._action_count] * self._max_marines)
        left, bottom, right, top = game_map.terrain.playable_area
        self._position_scale = max(right - left, top - bottom) / 2
        self._abilities = action_space.create_ability_table(self._spec)
        self._is_target = action_space.create_target_table(self._spec)
        order_names = [ability_types.ABILITY_DATA[ability].name for ability in self._abilities[:-1]]
        self.action_names = (
            "NoOp",
            *(f"{name}{direction}" for name in order_names for direction in DIRECTION_NAMES),
            *(f"Target{index}" for index in range(self._max_targets)),
        )
        self._counts = np.zeros((0, 2), np.int64)

    def encode_observations(self, env: OptionVectorEnv) -> tuple[Any, np.ndarray]:
        simulator, num_envs = env.simulator, env.num_envs
        if len(self._counts) != num_envs:
            self._counts, self._actions = (
                np.zeros((num_envs, 2), np.int64),
                np.zeros(num_envs * self._max_marines, ACTION),
            )
            self._indices = np.zeros((num_envs, 2, max(self._max_marines, self._max_targets)), np.int64)
        stats, units = (
            simulator.player_stats,
            simulator.get_contiguous_units(simulator.all_env_indices, army=True),
        )
        marines = np.zeros((num_envs, self._max_marines, 6), np.float32)
        targets = np.zeros((num_envs, self._max_targets, 5), np.float32)
        masks = np.zeros((num_envs, self._max_marines, self._action_count), bool)
        self._arguments = units, stats, self._indices, self._counts
        self._marine_count = compile_function(command_kernels.write_marine_observations)(
            self._is_target, self._position_scale, *self._arguments, marines, targets, masks
        )
        self._check_marine_count()
        clock = stats["loop"][:, None] / np.float32(self._spec.max_game_loops)
        return {"marines": marines, "targets": targets, "clock": clock}, masks.reshape(num_envs, -1)

    def apply_actions(self, env: OptionVectorEnv, actions: np.ndarray) -> np.ndarray:
        self._check_marine_count()  # In case the caller ignored the previous step's error.
        count = compile_function(command_kernels.write_marine_actions)(
            self._abilities, self._first_target_index, *self._arguments, actions, self._actions
        )
        return env.simulator.step_games(self._actions[:count])

    def _check_marine_count(self) -> None:
        if self._marine_count > self._max_marines:
            env_index = self._counts[:, command_kernels.MARINES].argmax()
            raise HbotError(
                f"environment {env_index} has {self._marine_count} marines, more than "
                f"max_marines={self._max_marines}; pass a larger max_marines ({MAX_UNITS} is always enough)"
            )
