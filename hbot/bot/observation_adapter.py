"""A python-sc2 bot's observation, as an `Observation` with a batch size of 1.

It reads the raw messages, which is faster than python-sc2's wrappers and tolerates ids that they lack.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any

import numpy as np
from s2clientprotocol import raw_pb2
from sc2.bot_ai import BotAI
from sc2.constants import geyser_ids, mineral_ids
from sc2.ids.unit_typeid import UnitTypeId
from sc2.units import Units

from hbot.bot.full_game.api_ids import CARGO_BY_BUFF_ID
from hbot.bot.playable_area import get_pathable_grid, get_playable_area
from hbot.encoders import crop
from hbot.encoders.candidates import NO_ADD_ON_ROOM
from hbot.encoders.gas_workers import is_gas_worker
from hbot.encoders.observation_batch import ObservationBatch
from hbot.game import ability_types, unit_types
from hbot.game.maps import Map
from hbot.game.observation import CROP_SIZE, NO_CARGO, UNIT, get_crop_origin
from hbot.game.player_stats import PLAYABLE_AREA_FIELDS, PLAYER_STATS, compute_player_stats
from hbot.game.rules import PATHABLE, PLACEABLE, get_footprint_slices
from hbot.macro.placement.geometry import fill_boxes, find_fitting_origins, get_add_on_box, get_box

UnitRow = dict[str, Any]  # The fields of `UNIT`, in order.
Placement = tuple[float, float, int]  # A square footprint: center x, center y, size.

UNIT_TYPE_BY_API_ID = (
    {api_type: unit_type for unit_type, api_type in unit_types.API_TYPES.items()}
    | dict.fromkeys(mineral_ids, unit_types.MINERAL_FIELD)
    | dict.fromkeys(geyser_ids, unit_types.GEYSER)
    | {UnitTypeId.ORBITALCOMMAND.value: unit_types.COMMAND_CENTER}
    | {UnitTypeId.PLANETARYFORTRESS.value: unit_types.COMMAND_CENTER}
    | {UnitTypeId.REFINERYRICH.value: unit_types.REFINERY}
)
MINERAL_WALL = UnitTypeId.MINERALFIELD450  # An obstacle; harvesting it would open a path.
_OBSERVED_TYPE_BY_API_ID = UNIT_TYPE_BY_API_ID | {MINERAL_WALL.value: unit_types.OTHER}
_UNBUILDABLE_TYPES = {unit_type.value for unit_type in UnitTypeId if unit_type.name.startswith("UNBUILDABLE")}
_ADD_ON_HOST_TYPES = {UnitTypeId[name].value for name in ("BARRACKS", "FACTORY", "STARPORT")}
_BUILD_ABILITIES = set(np.flatnonzero(ability_types.IS_BUILD).tolist())
_MICRO_UNIT_TYPES = set(np.flatnonzero(unit_types.IS_MICRO_UNIT).tolist())
_ENEMY_TYPES = set(np.flatnonzero(unit_types.ALLIANCE == unit_types.ENEMY).tolist())
# Some cells of these footprints are pathable, so the pathing grid does not exclude them.
_PATHABLE_STRUCTURE_TYPES = (unit_types.COMMAND_CENTER, unit_types.LOWERED_DEPOT)


class BotObservation:
    def __init__(
        self,
        bot: BotAI,
        reserved_tags: Collection[int] = (),
        reserved_minerals: int = 0,
        blocked_placements: Iterable[Placement] = (),
        game_map: Map | None = None,
        reserves_gas_workers: bool = False,
    ) -> None:
        """Agents command no unit in `reserved_tags`, and build nothing on `blocked_placements`."""
        self._bot, self._reserved_tags, self._blocked_placements = bot, reserved_tags, blocked_placements
        # python-sc2 has already deducted the host's spending from `bot.minerals`.
        self._minerals = max(bot.minerals - reserved_minerals, 0)
        self._playable_area, self.main_base_position = (
            get_playable_area(bot, game_map),
            get_main_base_position(bot),
        )
        self._reserves_gas_workers = reserves_gas_workers

    @cached_property
    def reserved_gas_worker_tags(self) -> set[int]:
        """The tags of workers that harvest gas for the host, or have such an order queued."""
        if not self._reserves_gas_workers:
            return set()
        return {row["tag"] for row in self.rows if is_gas_worker(row)} | {
            unit.tag
            for unit_type, unit in self._typed_units
            if unit_type == unit_types.SCV and self._has_queued_gas_order(unit)
        }

    @cached_property
    def enclosed_worker_tags(self) -> set[int]:
        """The tags of idle workers that structures enclose. `bot.build` would select one forever."""
        idle_workers = [
            row for row in self.rows if row["unit_type"] == unit_types.SCV and not row["order_count"]
        ]
        if not idle_workers:
            return set()
        distances = ObservationBatch(self, np.zeros(1, np.intp)).crops["distances"][0]
        origin = crop.get_origin(self.player_stats[0])
        return {
            row["tag"]
            for row in idle_workers
            if distances[crop.get_cell_index(origin, row["x"], row["y"])] == crop.ENCLOSED
        }

    @cached_property
    def _refinery_tags(self) -> set[int]:
        return {unit.tag for unit_type, unit in self._typed_units if unit_type == unit_types.REFINERY}

    def _has_queued_gas_order(self, unit: raw_pb2.Unit) -> bool:
        return any(order.target_unit_tag in self._refinery_tags for order in unit.orders[1:])

    @cached_property
    def player_stats(self) -> np.ndarray:
        state = self._bot.state
        stats: dict[str, float] = defaultdict(float, loop=state.game_loop, minerals=self._minerals)
        stats["home_x"], stats["home_y"] = self.main_base_position
        stats["supply_used"], stats["supply_cap"] = state.common.food_used, state.common.food_cap
        stats["marines"] = state.common.army_count
        stats["enemies"] = sum(
            unit_type in _ENEMY_TYPES and unit.alliance == raw_pb2.Enemy
            for unit_type, unit in self._typed_units
        )
        stats.update(zip(PLAYABLE_AREA_FIELDS, self._playable_area, strict=True))
        compute_player_stats(self.rows, stats)
        return np.array([tuple(stats[name] for name in PLAYER_STATS.names or ())], PLAYER_STATS)

    @cached_property
    def rows(self) -> list[UnitRow]:
        """Every unit except those of `unit_types.IS_MICRO_UNIT`."""
        return self._build_rows(army=False)

    def get_units(self, env_indices: np.ndarray, army: bool = True) -> np.ndarray:
        rows = self._build_rows(army=True) if army else self.rows
        table = np.array([tuple(row.values()) for row in rows], UNIT) if rows else np.zeros(1, UNIT)
        return table[None]

    def get_terrain_grid(self, env_indices: np.ndarray) -> np.ndarray:
        pathable = get_pathable_grid(self._bot)
        placeable = pathable & get_placeable_grid(self._bot)
        if (creep := self._bot.state.creep.data_numpy).shape == placeable.shape:
            placeable &= creep == 0
        order_targets = {(row["order_x"], row["order_y"]) for row in self.rows}
        footprints = [
            placement for placement in self._blocked_placements if placement[:2] not in order_targets
        ]
        footprints += [
            (row["x"], row["y"], unit_types.WIDTH[row["unit_type"]])
            for row in self.rows
            if row["unit_type"] in _PATHABLE_STRUCTURE_TYPES
        ]
        for x, y, size in footprints:
            placeable[get_footprint_slices(x, y, size, size)] = False
        cells = pathable * np.uint8(PATHABLE) | placeable * np.uint8(PLACEABLE)
        if is_ladder_map(self._bot):
            cells[:, :-3] |= ~find_fitting_origins(placeable, 2, 2)[:, 3:] * np.uint8(NO_ADD_ON_ROOM)
        cells = np.pad(cells, CROP_SIZE)
        left, bottom = (int(get_crop_origin(axis)) + CROP_SIZE for axis in self.main_base_position)
        return cells[None, bottom : bottom + CROP_SIZE, left : left + CROP_SIZE].copy()

    @cached_property
    def _typed_units(self) -> list[tuple[int, raw_pb2.Unit]]:
        """The type and the raw message of every unit in the observation."""
        return [
            (_OBSERVED_TYPE_BY_API_ID.get(unit.unit_type, unit_types.OTHER), unit)
            for unit in self._bot.state.observation_raw.units
        ]

    def _build_rows(self, army: bool) -> list[UnitRow]:
        rows = []
        for unit_type, unit in self._typed_units:
            if (army or unit_type not in _MICRO_UNIT_TYPES) and unit.display_type != raw_pb2.Placeholder:
                alliance = unit.alliance
                is_supported = (
                    unit_type in _ENEMY_TYPES if alliance == raw_pb2.Enemy else unit_type != unit_types.OTHER
                )
                if alliance == raw_pb2.Self or (is_supported and alliance != raw_pb2.Ally):
                    rows.append(self._build_row(unit, unit_type))
        row_by_tag = {row["tag"]: row for row in rows}
        for row in rows:
            if row["target"] and (target := row_by_tag.get(row["target"])):
                row["target_unit_type"] = target["unit_type"]
                row["order_x"], row["order_y"] = target["x"], target["y"]
        return rows

    def _build_row(self, unit: raw_pb2.Unit, unit_type: int) -> UnitRow:
        position, tag = unit.pos, unit.tag
        # fmt: off
        row = {
            "tag": tag, "target": 0, "target_unit_type": unit_types.NONE, "unit_type": unit_type,
            "x": position.x, "y": position.y, "build_progress": unit.build_progress, "order_count": 0,
            "order": ability_types.NONE, "order_x": 0.0, "order_y": 0.0, "order_progress": 0.0,
            "cargo": NO_CARGO, "resource_amount": 0, "harvesters": 0, "health": unit.health,
            "cooldown": unit.weapon_cooldown, "is_reserved": tag in self._reserved_tags,
        }
        # fmt: on
        if unit_type == unit_types.MINERAL_FIELD:
            row["resource_amount"] = unit.mineral_contents
            return row
        if unit_type == unit_types.SCV:
            for buff in unit.buff_ids:
                row["cargo"] = CARGO_BY_BUFF_ID.get(buff, row["cargo"])
        else:
            row["resource_amount"] = unit.vespene_contents
            row["harvesters"] = unit.assigned_harvesters if unit_type == unit_types.REFINERY else 0
        if orders := unit.orders:
            order = orders[0]
            if len(orders) > 1:  # A queued build order takes precedence over the current harvest trip.
                order = next((queued for queued in orders if queued.ability_id in _BUILD_ABILITIES), order)
                if self._reserves_gas_workers and self._has_queued_gas_order(unit):
                    row["is_reserved"] = True  # A row holds one order, so `is_gas_worker` cannot tell.
            ability, point = order.ability_id, order.target_world_space_pos
            row["order"] = ability
            if ability not in ability_types.ABILITY_DATA:  # Only the host bot can have issued this order.
                row["order"], row["is_reserved"] = ability_types.UNKNOWN, True
            row["order_count"], row["target"] = len(orders), order.target_unit_tag
            row["order_x"], row["order_y"], row["order_progress"] = point.x, point.y, order.progress
        return row


def get_main_base_position(bot: BotAI) -> tuple[float, float]:
    """Return the start location, or the playable area's center on a map without a townhall."""
    left, bottom, right, top = get_playable_area(bot)
    x, y = bot.game_info.player_start_location or ((left + right) / 2, (bottom + top) / 2)
    return x, y


def is_ladder_map(bot: BotAI) -> bool:
    return bool(bot.game_info.start_locations)


def get_placeable_grid(bot: BotAI) -> np.ndarray:
    """Return the placement grid without the 2x2 plates at ramps and, on a ladder map, the add-on slots."""
    placeable = bot.game_info.placement_grid.data_numpy != 0
    host_types = _ADD_ON_HOST_TYPES if is_ladder_map(bot) else ()
    for unit in bot.state.observation_raw.units:
        if (unit_type := unit.unit_type) in _UNBUILDABLE_TYPES:
            placeable[get_footprint_slices(unit.pos.x, unit.pos.y, 2, 2)] = False
        elif unit_type in host_types:  # Also the placeholder of one that is ordered.
            fill_boxes(placeable, [get_add_on_box(get_box(unit.pos.x, unit.pos.y, 3))], False)
    return placeable


def get_mineral_fields(bot: BotAI) -> Units:
    """Return `bot.mineral_field` without the mineral walls."""
    return bot.mineral_field.exclude_type(MINERAL_WALL)
