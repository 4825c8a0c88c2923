"""Observations and actions: the interface between an agent and a batch of real or simulated games."""

from typing import Any, Protocol

import numpy as np

GAME_STEP = 8  # Game loops per agent step.
CROP_SIZE = 36  # The width and height of the terrain crop around the main base.

NO_CARGO, MINERALS, GAS = 0, 1, 2

UNIT = np.dtype(
    [
        ("tag", np.int64),
        ("target", np.int64),  # The tag of the first order's target, or 0.
        ("target_unit_type", np.int32),
        ("unit_type", np.int32),
        ("x", np.float32),
        ("y", np.float32),
        ("build_progress", np.float32),  # 1 once completed.
        ("order_count", np.int32),  # The length of its order queue.
        ("order", np.int32),  # The first order's ability.
        ("order_x", np.float32),
        ("order_y", np.float32),
        ("order_progress", np.float32),
        ("cargo", np.int32),
        ("resource_amount", np.int32),
        ("harvesters", np.int32),  # For a refinery.
        ("health", np.float32),  # 0 for a resource in the fog of war.
        ("cooldown", np.float32),  # Game loops until its weapon is ready.
        ("is_reserved", np.int32),  # 1 if the host bot or another channel controls the unit.
    ]
)

ACTION = np.dtype(
    [
        ("env_index", np.int64),
        ("ability", np.int64),
        ("unit", np.int64),  # A tag.
        ("target", np.int64),  # A tag, or 0.
        ("x", np.float64),  # The target point, or NaN.
        ("y", np.float64),
        ("queue", np.int64),  # 1 appends the order to the unit's queue.
    ]
)


class Observation(Protocol):
    """What a player may know of B games. Unit tables and grids are built only for `env_indices`."""

    @property
    def player_stats(self) -> np.ndarray:
        """[B] of `PLAYER_STATS`."""

    def get_units(self, env_indices: np.ndarray, army: bool = True) -> np.ndarray:
        """Return [len(env_indices), U] of `UNIT`, zero-padded. Micro units are included only with `army`."""

    def get_terrain_grid(self, env_indices: np.ndarray) -> np.ndarray:
        """Return `PATHABLE` and `PLACEABLE` flags [len(env_indices), y, x], starting at `get_crop_origin`."""


def get_crop_origin(main_base_coordinate: Any) -> Any:
    """Return the terrain crop's lowest coordinate along one axis."""
    return np.floor(main_base_coordinate) - CROP_SIZE // 2


def create_actions(count: int) -> np.ndarray:
    """Return `count` rows of `ACTION` with no target."""
    actions = np.zeros(count, ACTION)
    actions["x"] = actions["y"] = np.nan
    return actions
