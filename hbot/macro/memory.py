"""What the macro keeps between the steps of each game: its goal, its layout and what it has tried."""

import numpy as np

from hbot.game.player_view import PlayerView
from hbot.game.unit_types import MAX_SUPPLY
from hbot.macro.catalog import Catalog
from hbot.macro.goal import Goal
from hbot.macro.placement import Placer, get_layout
from hbot.macro.placement.layout import MAX_BASE_COUNT

MAX_WALL_SIZE = 3
_FAR = -1000.0  # Pads positions.
_PRODUCER_LOOPS = 600  # About what one more producer costs, as game loops of production.


class MacroMemory:
    """Arrays are indexed by env index, and then by option."""

    def __init__(self, catalog: Catalog, num_envs: int) -> None:
        self._catalog, shape = catalog, (num_envs, len(catalog.options))
        self.goals = [Goal()] * num_envs
        self.targets = np.zeros(shape, np.float32)
        self.lead_times = np.zeros(shape, np.float32)  # From an option's start to the end of what needs it.
        self.spare_supply = np.zeros(num_envs, np.float32)  # What the goal leaves of the limit.
        self.uses_wall = np.zeros(num_envs, bool)
        self.placers: dict[int, Placer] = {}
        self.base_positions = np.full((num_envs, MAX_BASE_COUNT, 2), _FAR, np.float32)
        self.wall_positions = np.full((num_envs, MAX_WALL_SIZE, 2), _FAR, np.float32)
        self.wall_options = np.zeros((num_envs, MAX_WALL_SIZE), np.intp)
        self.retry_loops = np.zeros(shape, np.int64)  # An option that found no command is masked until then.
        self.extra_targets = np.zeros(shape, np.float32)  # Pylons, after a structure found no power.
        self.blocked_host_counts = np.zeros(shape, np.float32)  # Hosts whose add-on slot is built over.
        self.has_built_gas = np.zeros(num_envs, bool)
        # By tag. The raw interface does not show the cooldowns of warp gates and creep tumors.
        self.ready_loops: list[dict[int, float]] = [{} for _ in range(num_envs)]

    def start_game(self, view: PlayerView, row: int) -> None:
        """Forget the previous game, except for its goal."""
        catalog, env_index, layout = self._catalog, int(view.players["env_index"][row]), get_layout(view, row)
        self.placers[env_index], self.ready_loops[env_index] = Placer(layout, catalog.race), {}
        for array in (self.retry_loops, self.extra_targets, self.blocked_host_counts, self.has_built_gas):
            array[env_index] = 0
        self.base_positions[env_index] = self.wall_positions[env_index] = _FAR
        self.base_positions[env_index, : len(layout.bases)] = layout.bases
        self.wall_options[env_index] = 0
        for index, (name, x, y) in enumerate(layout.get_wall(catalog.race)):
            self.wall_positions[env_index, index] = x, y
            self.wall_options[env_index, index] = catalog.option_by_product[
                catalog.tables.unit_type_by_name[name]
            ]

    def set_goal(self, env_index: int, goal: Goal) -> None:
        catalog, counts = self._catalog, goal.count_products(self._catalog.race)
        targets = self.targets[env_index]
        targets[:] = 0
        targets[list(counts)] = list(counts.values())
        is_upgraded_structure = catalog.is_structure & (catalog.actor_options > 0)
        source_counts = np.bincount(catalog.actor_options, targets * is_upgraded_structure, len(targets))
        targets[1:] = np.maximum(targets, source_counts)[1:]
        self.goals[env_index], self.uses_wall[env_index] = goal, goal.wall
        self.spare_supply[env_index] = MAX_SUPPLY - targets @ catalog.unit_supply
        self.lead_times[env_index] = _compute_lead_times(catalog, targets)


def estimate_series_times(catalog: Catalog, counts: np.ndarray) -> np.ndarray:
    """Return the game loops to produce `counts`. The best number of producers grows with the work's root."""
    work = np.maximum(counts - catalog.product_counts, 0) * catalog.series_work
    return catalog.durations + np.minimum(work, np.sqrt(work * _PRODUCER_LOOPS))


def _compute_lead_times(catalog: Catalog, targets: np.ndarray) -> np.ndarray:
    """Return the longest path from each option through the tech tree to a product that `targets` has."""
    counts = targets + targets @ catalog.consumes
    lead_times = np.where(counts > 0, estimate_series_times(catalog, counts), 0)
    while True:
        dependent_times = (catalog.requires * lead_times[:, None]).max(0)
        updated = np.maximum(
            lead_times, np.where(dependent_times > 0, dependent_times + catalog.durations, 0)
        )
        if np.array_equal(updated, lead_times):
            return np.maximum(lead_times, catalog.durations)
        lead_times = updated
