"""Adapters between a batch of games and Gymnasium's spaces: for the controller, and for economy commands."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import spaces

from hbot.agents.options import OptionBase
from hbot.encoders import features
from hbot.encoders.action_masks import create_order_table
from hbot.encoders.crop import CROP, CROP_AREA, update_crops
from hbot.encoders.economy_features import ECONOMY_FEATURE_NAMES, encode_economy
from hbot.envs import command_kernels
from hbot.envs.compilation import compile_function
from hbot.envs.option_kernels import MAX_CANDIDATES
from hbot.envs.option_vector_env import MAX_IDLE_WAITS, OptionVectorEnv
from hbot.game import ability_types
from hbot.game.maps import Map
from hbot.game.observation import ACTION, CROP_SIZE

ECONOMY_FEATURE_SPACE = spaces.Box(-3, 3, (len(ECONOMY_FEATURE_NAMES),), np.float32)


class SpaceAdapter(ABC):
    """An instance serves one batch of games."""

    observation_space: spaces.Space[Any]
    action_space: spaces.Space[Any]
    action_names: tuple[str, ...]  # Of the values of an action's first component.
    options: Sequence[OptionBase] = ()

    @abstractmethod
    def encode_observations(self, env: OptionVectorEnv) -> tuple[Any, np.ndarray]:
        """Return new observations, and the flat boolean action masks, which the next call may overwrite."""

    @abstractmethod
    def apply_actions(self, env: OptionVectorEnv, actions: np.ndarray) -> np.ndarray:
        """Advance every game, and return the rewards [steps, B]. A masked action is a no-op.

        Call it after `encode_observations`.
        """


class OptionSpaceAdapter(SpaceAdapter):
    """An action waits (0) or starts an option on the first free channel, until the next decision."""

    def __init__(self, options: Sequence[OptionBase]) -> None:
        self.options, self.action_names = options, ("Wait", *(option.spec.name for option in options))
        self.observation_space = deepcopy(ECONOMY_FEATURE_SPACE)
        self.action_space = spaces.Discrete(1 + len(options))

    def encode_observations(self, env: OptionVectorEnv) -> tuple[Any, np.ndarray]:
        self._action_masks = env.get_action_mask()
        totals = encode_economy(env.simulator.player_stats, env.simulator.loops_left, compile_function)
        return totals, self._action_masks

    def apply_actions(self, env: OptionVectorEnv, actions: np.ndarray) -> np.ndarray:
        env.run_options(actions * self._action_masks[env.simulator.all_env_indices, actions], MAX_IDLE_WAITS)
        return env.pop_rewards()[0]


class EconomySpaceAdapter(SpaceAdapter):
    """An action is an order (0 is the no-op), the actor's cell index and the target's cell index.

    A cell selects the nearest legal actor or target, so only the order is masked.
    """

    def __init__(self, game_map: Map) -> None:
        orders = game_map.flat_option.orders
        self.orders, self._indices = create_order_table(orders), np.zeros(MAX_CANDIDATES, np.int64)
        self.action_names = ("NoOp", *(ability_types.ABILITY_DATA[order.ability].name for order in orders))
        planes = spaces.Box(0, 255, (features.PLANE_COUNT, CROP_SIZE, CROP_SIZE), np.uint8)
        self.observation_space = spaces.Dict(planes=planes, totals=deepcopy(ECONOMY_FEATURE_SPACE))
        self.action_space = spaces.MultiDiscrete([1 + len(orders), CROP_AREA, CROP_AREA])
        self._crops = np.zeros(0, CROP)

    def encode_observations(self, env: OptionVectorEnv) -> tuple[Any, np.ndarray]:
        simulator, num_envs = env.simulator, env.num_envs
        if len(self._crops) != num_envs:
            self._crops, self._actions = np.zeros(num_envs, CROP), np.zeros(num_envs, ACTION)
            self._action_masks = np.ones((num_envs, 1 + len(self.orders) + 2 * CROP_AREA), bool)
        (stats, units), crops = simulator.get_economy_view(), self._crops
        terrain = simulator.get_terrain_grid(simulator.all_env_indices).reshape(num_envs, CROP_AREA)
        compile_function(update_crops)(crops, terrain, units, stats)
        planes: np.ndarray = np.empty((num_envs, features.PLANE_COUNT, CROP_AREA), np.uint8)
        compile_function(features.write_batch_planes)(units, stats, crops, planes)
        self._arguments = self.orders, units, stats, crops, self._indices, self._action_masks
        compile_function(command_kernels.write_order_masks)(*self._arguments)
        planes = planes.reshape(num_envs, -1, CROP_SIZE, CROP_SIZE)
        return {
            "planes": planes,
            "totals": encode_economy(stats, simulator.loops_left, compile_function),
        }, self._action_masks

    def apply_actions(self, env: OptionVectorEnv, actions: np.ndarray) -> np.ndarray:
        count = compile_function(command_kernels.write_economy_actions)(
            *self._arguments, actions, self._actions
        )
        return env.simulator.step_games(self._actions[:count])
