"""One player's raw interface to a 1v1 game: fixed-size tables of what it knows, and of its unit commands."""

from typing import Any

import numpy as np
from gymnasium import spaces

from hbot.errors import HbotError
from hbot.game.ladder_generator import MAP_SIZES
from hbot.game.maps import Map
from hbot.game.observation import create_actions
from hbot.game.spawns import MAX_UNITS
from hbot.game.tables import records
from hbot.sim.kernels.queries import list_abilities
from hbot.sim.simulator import Simulator
from hbot.sim.simulator_view import SimulatorView

SCALAR_NAMES = ("game_loop", "minerals", "vespene", "supply_used", "supply_cap", "worker_count")
_VIEW_FIELDS = (
    *("unit_type", "x", "y", "build_progress", "health", "shields", "energy", "resource_amount", "cargo"),
    *("is_powered", "order_count", "order_target_type", "order_x", "order_y", "order_progress"),
    *("weapon_cooldown", "add_on_type", "harvesters", "ideal_harvesters"),
)
UNIT_COLUMNS = ("alliance", *_VIEW_FIELDS, "order_ability")
COMMAND_COLUMNS = ("ability", "unit", "target", "x", "y", "queue")
SPATIAL_PLANES = ("is_pathable", "is_placeable", "height", "creep", "visibility")
ALLIANCES = (records.OWN, records.ENEMY, records.NEUTRAL)  # The `alliance` column counts these from 1.
POSITIONS_PER_CELL = 2  # A structure's center is a multiple of half a cell.


class DuelInterface:
    def __init__(self, game_map: Map, player: int, max_units: int, max_commands: int) -> None:
        self._player, self._max_units = player, max_units
        self._abilities = game_map.game_data["abilities"][0]
        is_generated = game_map.generator and game_map.generator_seed is None
        height, width = (max(MAP_SIZES),) * 2 if is_generated else game_map.terrain.cells.shape
        ability_count = len(game_map.tables.ability_names)
        self._terrain = np.zeros((len(SPATIAL_PLANES), height, width), np.uint8)
        self.observation_space = spaces.Dict(
            scalars=spaces.Box(0, np.inf, (len(SCALAR_NAMES),), np.float32),
            upgrades=spaces.Box(0, 1, (records.MAX_UPGRADES,), np.uint8),
            units=spaces.Box(-np.inf, np.inf, (max_units, len(UNIT_COLUMNS)), np.float32),
            abilities=spaces.Box(0, ability_count - 1, (max_units, records.MAX_TYPE_ABILITIES), np.int16),
            spatial=spaces.Box(0, 255, self._terrain.shape, np.uint8),
        )
        sizes = (
            ability_count,
            max_units,
            max_units + 1,
            POSITIONS_PER_CELL * width,
            POSITIONS_PER_CELL * height,
            2,
        )
        self.action_space = spaces.MultiDiscrete(np.tile(sizes, (max_commands, 1)))

    def start_game(self, simulator: Simulator) -> dict[str, Any]:
        """Return the info that `reset` adds."""
        self._simulator = simulator
        terrain = self._create_view().read_terrain(0)
        height, width = terrain.heights.shape
        self._terrain[:] = 0
        self._terrain[:3, :height, :width] = terrain.is_pathable, terrain.is_placeable, terrain.heights
        return {
            "start_location": terrain.start_location,
            "enemy_start_locations": terrain.enemy_start_locations,
        }

    def observe(self) -> tuple[dict[str, np.ndarray], int]:
        """Return the observation, and the number of known units that exceed `max_units`."""
        view, simulator = self._create_view(), self._simulator
        tables = [view.read_units(alliance) for alliance in ALLIANCES]
        all_rows = np.concatenate(tables)
        rows, own_tags = all_rows[: self._max_units], tables[0]["tag"][: self._max_units]
        alliances = np.repeat(np.arange(len(tables)) + 1, list(map(len, tables)))[: len(rows)]
        units = np.zeros((self._max_units, len(UNIT_COLUMNS)), np.float32)
        units[: len(rows)] = np.column_stack(
            [alliances, *(rows[name] for name in _VIEW_FIELDS), rows["abilities"][:, 0]]
        )
        self._tags = np.full(self._max_units, -1)  # An empty row's tag is that of no unit.
        self._tags[: len(rows)] = rows["tag"]

        own_abilities = np.zeros((len(own_tags), records.MAX_TYPE_ABILITIES), np.int64)
        list_abilities(simulator.states, simulator.data, own_tags % MAX_UNITS, True, own_abilities)
        abilities = np.zeros((self._max_units, records.MAX_TYPE_ABILITIES), np.int16)
        abilities[: len(own_tags)] = own_abilities * (
            self._abilities["category"][own_abilities] != records.UNSUPPORTED
        )

        spatial, visibility = self._terrain.copy(), view.read_visibility(0)
        spatial[3:, : visibility.shape[0], : visibility.shape[1]] = view.read_creep(0), visibility
        observation = {
            "scalars": np.array([view.players[name][0] for name in SCALAR_NAMES], np.float32),
            "upgrades": view.players["upgrades"][0].copy(),
            "units": units,
            "abilities": abilities,
            "spatial": spatial,
        }
        return observation, len(all_rows) - len(rows)

    def parse_commands(self, action: Any, agent: str) -> np.ndarray:
        """Return `action` as an array. It may have fewer rows than the action space."""
        sizes = self.action_space.nvec
        try:
            commands = np.asarray(action)
        except (ValueError, TypeError):
            commands = np.asarray(None)
        if commands.size == 0:
            return np.zeros((0, len(COMMAND_COLUMNS)), np.int64)
        if (
            commands.dtype.kind not in "iu"
            or commands.shape[1:] != sizes.shape[1:]
            or len(commands) > len(sizes)
        ):
            raise HbotError(
                f"the action of {agent} must be at most {len(sizes)} rows of {sizes.shape[1]} integers, "
                f"not {commands.dtype} of shape {commands.shape}"
            )
        for row, column in np.argwhere((commands < 0) | (commands >= sizes[0])):
            raise HbotError(
                f"{COMMAND_COLUMNS[column]} in row {row} of the action of {agent} must be from 0 to "
                f"{sizes[0, column] - 1}, not {commands[row, column]}"
            )
        return commands.astype(np.int64)

    def apply_commands(self, commands: np.ndarray) -> np.ndarray:
        """Return an action result for each row of the action space, which is 0 if it has no command."""
        indices = commands[:, 0].nonzero()[0]
        ability, unit, target, x, y, queue = commands[indices].T
        actions, target_kind = create_actions(len(indices)), self._abilities["target"][ability]
        actions["ability"], actions["unit"] = self._abilities["api_id"][ability], self._tags[unit]
        has_target = (target > 0) & np.isin(target_kind, (records.UNIT, records.POINT_OR_UNIT))
        has_point = ~has_target & (x + y > 0) & ~np.isin(target_kind, (records.NO_TARGET, records.UNIT))
        actions["target"], actions["queue"] = self._tags[target - 1] * has_target, queue
        actions["x"], actions["y"] = np.where(has_point, np.stack([x, y]) / POSITIONS_PER_CELL, np.nan)
        results = np.zeros(len(self.action_space.nvec), np.int64)
        results[indices] = self._simulator.apply_actions(actions, self._player)
        return results

    def _create_view(self) -> SimulatorView:
        return SimulatorView(self._simulator, self._simulator.all_env_indices, self._player)
