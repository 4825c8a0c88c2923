"""The layouts of a batch of games as arrays, and when each base was last visited. Points are x + iy."""

import numpy as np

from hbot.game.terrain import MAX_MAP_SIZE
from hbot.macro.placement import BaseLayout
from hbot.macro.placement.geometry import UNREACHABLE
from hbot.macro.placement.layout import MAX_BASE_COUNT

VISIT_RADIUS = 7.0
SEARCH_POINT_COUNT = 256
DETOUR_FACTOR = 1.2  # The ground distance of an unpathable cell, relative to the straight one.


class LayoutBatch:
    """Bases are in the order of expansion, padded with infinity."""

    def __init__(self, num_envs: int) -> None:
        self.bases, self.fronts, self.mineral_lines = np.zeros((3, num_envs, MAX_BASE_COUNT), complex)
        self.base_enemy_distances = np.zeros((num_envs, MAX_BASE_COUNT))
        self.visit_loops = np.zeros((num_envs, MAX_BASE_COUNT))  # -1 before the first visit.
        self.is_enemy_start = np.zeros((num_envs, MAX_BASE_COUNT), bool)
        self.enemy_starts = np.zeros(num_envs, complex)
        self.search_points = np.zeros((num_envs, SEARCH_POINT_COUNT), complex)
        self._enemy_distances = np.zeros((num_envs, MAX_MAP_SIZE, MAX_MAP_SIZE), np.float32)

    def reset(self, env_index: int, layout: BaseLayout) -> None:
        bases, count = layout.bases @ [1, 1j], len(layout.bases)
        starts = np.array([complex(*point) for point in layout.enemy_start_locations] or bases[-1:])
        self.enemy_starts[env_index] = starts[0]
        height, width = layout.enemy_distances.shape
        cells = np.arange(width) + 1j * np.arange(height)[:, None]
        self._enemy_distances[env_index, :height, :width] = np.where(
            layout.enemy_distances < UNREACHABLE,
            layout.enemy_distances,
            DETOUR_FACTOR * abs(cells - starts[0]),
        )
        self.bases[env_index] = self.base_enemy_distances[env_index] = np.inf
        self.bases[env_index, :count], self.fronts[env_index, :count] = bases, layout.fronts @ [1, 1j]
        self.mineral_lines[env_index, :count] = [
            (base + (resources @ [1, 1j]).mean()) / 2 if len(resources) else base
            for base, resources in zip(bases, layout.resources, strict=True)
        ]
        self.base_enemy_distances[env_index, :count] = self.get_enemy_distances(env_index, bases)
        self.is_enemy_start[env_index] = abs(self.bases[env_index, :, None] - starts).min(1) < VISIT_RADIUS
        self.visit_loops[env_index] = np.where(np.arange(MAX_BASE_COUNT) < count, -1, np.inf)
        reachable = cells[layout.ground_distances < UNREACHABLE] + (0.5 + 0.5j)
        self.search_points[env_index] = np.random.default_rng(0).choice(reachable, SEARCH_POINT_COUNT)

    def get_enemy_distances(self, env_indices: np.ndarray | int, points: np.ndarray) -> np.ndarray:
        """Return the ground distances to the enemy's start location."""
        return self._enemy_distances[env_indices, points.imag.astype(int), points.real.astype(int)]

    def find_nearest_bases(self, env_indices: np.ndarray, points: np.ndarray) -> np.ndarray:
        return abs(self.bases[env_indices] - points[:, None]).argmin(1)

    def record_visits(self, env_indices: np.ndarray, points: np.ndarray, game_loops: np.ndarray) -> None:
        indices, bases = (abs(self.bases[env_indices] - points[:, None]) < VISIT_RADIUS).nonzero()
        self.visit_loops[env_indices[indices], bases] = game_loops[indices]
