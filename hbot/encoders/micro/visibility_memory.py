"""When each part of the playable area was last visible. The game reports only whether it ever was."""

import numpy as np

from hbot.encoders.micro.action_space import UnitGroup, get_positions
from hbot.game.player_stats import PLAYABLE_AREA_FIELDS

COLUMN_COUNT, ROW_COUNT = 11, 8  # Of the grid of sample points over the playable area.
VISIBLE_RADIUS = 8.2  # A sample point this close to a unit counts as visible.
MAX_AGE_LOOPS = 1200  # The age of a point that has never been visible.
SHORT_RANGE, LONG_RANGE = 4.0, 12.0  # The decay lengths of the exploration vectors, in cells.

_X_FRACTIONS, _Y_FRACTIONS = (
    axis.ravel()
    for axis in np.meshgrid(
        (np.arange(COLUMN_COUNT) + 0.5) / COLUMN_COUNT, (np.arange(ROW_COUNT) + 0.5) / ROW_COUNT
    )
)


def create_visibility_memory(num_envs: int) -> np.ndarray:
    """Return the game loop at which each sample point was last visible, [num_envs, points], for new games."""
    return np.full((num_envs, COLUMN_COUNT * ROW_COUNT), -MAX_AGE_LOOPS, np.float32)


def update_exploration_vectors(group: UnitGroup, memory: np.ndarray) -> list[np.ndarray]:
    """Update the group's rows of `memory`. Return vectors [B, U] toward stale points: near, far and best."""
    env_indices, player_stats = group.batch.env_indices, group.batch.player_stats
    game_loops = player_stats["loop"]
    left, bottom, right, top = (player_stats[edge] for edge in PLAYABLE_AREA_FIELDS)
    points = (left + (right - left) * _X_FRACTIONS + 1j * (bottom + (top - bottom) * _Y_FRACTIONS)).astype(
        np.complex64
    )
    offsets = points[:, None] - get_positions(group.units)[..., None]
    distances = np.abs(offsets) + 1e-6

    is_visible = ((distances < VISIBLE_RADIUS) & group.unit_mask[..., None]).any(1)
    last_visible_loops = np.where(is_visible, game_loops, memory[env_indices])
    is_near_target = np.abs(points[:, None] - get_positions(group.targets)[..., None]) < SHORT_RANGE / 1.5
    needs_revisit = (is_near_target & group.target_mask[..., None]).any(1)
    last_visible_loops[needs_revisit] = -MAX_AGE_LOOPS
    memory[env_indices] = last_visible_loops

    ages = game_loops - last_visible_loops
    staleness = (ages / np.maximum(ages.max(1, keepdims=True), 1))[:, None] ** 4
    directions = offsets / distances
    best_points = (staleness / (distances + SHORT_RANGE)).argmax(2)[..., None]
    return [
        (directions * (staleness * np.exp((VISIBLE_RADIUS - distances) / SHORT_RANGE))).sum(2) / 4,
        (directions * (staleness * np.exp((VISIBLE_RADIUS - distances) / LONG_RANGE))).sum(2) / 10,
        np.take_along_axis(directions, best_points, 2)[..., 0],
    ]
