"""Building the terrain grids and the spawn table of a map file, and checking that they are consistent."""

import math
from collections.abc import Sequence

import numpy as np

from hbot.errors import HbotError
from hbot.game import spawns
from hbot.game.map_schema import MapFile, Pair, UnitsTable, get_range_bounds
from hbot.game.rules import PATHABLE, PLACEABLE, snap_to_grid
from hbot.game.terrain import FLAGS_BY_SYMBOL, OBSTRUCTED, Terrain
from hbot.game.unit_catalog import CatalogEntry, get_catalog

DEFAULT_TERRAIN_HEIGHT = 191
DEFAULT_SIZE = (64, 64)
_EMPTY_RESOURCE_AMOUNT = 0.5  # Is sampled as 0, whereas a range of [0, 0] means the type's default.


def build_terrain(map_file: MapFile) -> Terrain:
    width, height = map(int, map_file.size or DEFAULT_SIZE)
    left, bottom, right, top = map(int, map_file.playable_area or (1, 1, width - 1, height - 1))
    if not (left < right <= width and bottom < top <= height):
        raise HbotError(
            f"playable_area must be [left, bottom, right, top] inside size = {[width, height]}, "
            f"not {[left, bottom, right, top]}"
        )
    is_playable = np.zeros((height, width), bool)
    is_playable[max(bottom, 1) : min(top, height - 1), max(left, 1) : min(right, width - 1)] = True

    cells = np.full(is_playable.shape, PATHABLE | PLACEABLE, np.uint8)
    heights = np.full(is_playable.shape, DEFAULT_TERRAIN_HEIGHT, np.uint8)
    if map_file.terrain is not None:
        rows = _split_rows("terrain", map_file.terrain, width, height, "".join(FLAGS_BY_SYMBOL))
        cells[:] = [[FLAGS_BY_SYMBOL[symbol] for symbol in row] for row in rows]
    if map_file.heights is not None:
        rows = _split_rows("heights", map_file.heights, 2 * width, height, "0123456789abcdef")
        heights[:] = [list(bytes.fromhex(row)) for row in rows]
    cells *= is_playable
    # python-sc2 unpacks a grid of bits only if it fills whole bytes.
    padding = (0, -height % (8 // math.gcd(width, 8))), (0, 0)
    cells, heights = np.pad(cells, padding), np.pad(heights, padding, "edge")
    placement_grid = cells & (PLACEABLE | OBSTRUCTED) != 0
    return Terrain(cells & (PATHABLE | PLACEABLE), heights, (left, bottom, right, top), placement_grid)


def build_spawns(tables: Sequence[UnitsTable], terrain: Terrain, is_numbered: bool = True) -> np.ndarray:
    """Tables that are not from the map's file are not `is_numbered`, and get the table number 0."""
    groups = [np.zeros(0, spawns.SPAWN)]
    for table_number, table in enumerate(tables, 1):
        try:
            groups.append(_set_placement(_build_spawn(table), table, terrain))
            _set_attack_order(groups[-1], table, terrain)
        except HbotError as error:
            raise HbotError(f"units[{table_number}].{error}") from None
        groups[-1]["table_number"] = table_number * is_numbered
    return np.concatenate(groups)


def join_spawns(*groups: np.ndarray) -> np.ndarray:
    """Concatenate the rows of a game, and check them against the unit limit."""
    rows = np.concatenate(groups)
    if (unit_count := (rows["count"][:, 1] * (1 + rows["has_builder"])).sum()) > spawns.MAX_UNITS:
        raise HbotError(f"units spawns up to {unit_count:.0f} units; the limit is {spawns.MAX_UNITS}")
    if len(rows) > spawns.MAX_UNITS:
        raise HbotError(f"units has {len(rows)} entries; the limit is {spawns.MAX_UNITS}")
    return rows


def _split_rows(key: str, text: str, row_length: int, row_count: int, symbols: str) -> list[str]:
    """Return the rows from south to north."""
    rows = text.lower().split()
    requirement = f"{key} must be {row_count} rows, each of {row_length} characters from {symbols!r}"
    if len(rows) != row_count:
        raise HbotError(f"{requirement}, not {len(rows)} rows")
    for row_number, row in enumerate(rows, 1):
        if len(row) != row_length:
            raise HbotError(f"{requirement}; row {row_number} has {len(row)} characters")
        if invalid_text := row.strip(symbols):
            raise HbotError(f"{requirement}; row {row_number} has {invalid_text[0]!r}")
    return rows[::-1]


def _build_spawn(table: UnitsTable) -> np.ndarray:
    """Return one row of `SPAWN`, without its placement."""
    spawn, entry = np.zeros(1, spawns.SPAWN), get_catalog()[table.unit_type]
    spawn["unit_type"] = entry.dense_id
    spawn["owner"] = spawns.NEUTRAL_OWNER if entry.is_neutral else table.owner or 1
    spawn["count"], spawn["probability"] = get_range_bounds("count", table.count), table.probability
    if table.resource_amount is not None:
        minimum, maximum = get_range_bounds("resource_amount", table.resource_amount)
        spawn["resource_amount"] = minimum, maximum or _EMPTY_RESOURCE_AMOUNT
    spawn["build_progress"] = get_range_bounds("progress", table.build_progress)
    spawn["has_builder"], spawn["mirror_x"] = table.has_builder, table.mirror_x
    if table.gather_position is not None:
        spawn["gather"], spawn["gather_position"] = spawns.MINES_AT_POINT, table.gather_position
    elif table.gather:
        spawn["gather"] = spawns.MINES_AT_HOME
    spawn["when"], spawn["formation"] = spawns.SCHEDULES[table.schedule], spawns.FORMATIONS[table.formation]
    spawn["use_previous_anchor"] = table.use_previous_anchor
    spawn["respawn_survivors"] = table.respawn_survivors
    spawn["min_type_distance"] = table.min_distance.same_type
    spawn["min_player_distance"] = table.min_distance.player_units
    spawn["min_base_distance"] = table.min_distance.main_base
    _check_unit_type(spawn[0], table, entry)
    return spawn


def _check_unit_type(spawn: np.void, table: UnitsTable, entry: CatalogEntry) -> None:
    """Reject keys that do not apply to the table's unit type."""
    name = entry.name
    if entry.is_neutral and table.owner is not None:
        raise HbotError(f"owner = {table.owner} does not apply to {name}, which is neutral; remove it")
    has_amount = table.resource_amount is not None
    if "MINERAL_FIELD" in entry.flags and has_amount and (amount := spawn["resource_amount"][0]) < 1:
        raise HbotError(f"resource_amount must be at least 1 for {name}, not {amount:g}")
    if table.has_builder and not entry.needs_builder:
        raise HbotError(f"builder is only for structures that an SCV builds, not for {name}")
    if spawn["build_progress"][0] < 1 and not entry.is_constructible:
        raise HbotError(f"progress is only for structures that a worker builds, not for {name}")
    if spawn["gather"] and entry.flags.isdisjoint(("WORKER", "TOWNHALL")):
        raise HbotError(f"gather and gather_at are only for a worker or a townhall, not for {name}")
    if spawn["when"] & spawns.IN_WAVES and (entry.width or spawn["gather"]):
        raise HbotError(
            f"when must be 'start' for {name}, not {table.schedule!r}; "
            "structures, resources and units that gather do not spawn in waves"
        )
    if spawn["formation"] and not entry.is_mobile:
        raise HbotError(
            f"formation = {table.formation!r} is only for mobile units, not for {name}; remove it"
        )


def _set_placement(spawn: np.ndarray, table: UnitsTable, terrain: Terrain) -> np.ndarray:
    """Return `spawn` with its placement, repeated once per position if the table lists positions."""
    if table.positions is not None:
        for x, y in table.positions:
            _check_position(x, y, table, terrain)
        positions = np.array(table.positions).reshape(-1, 2)
        spawn = spawn.repeat(len(positions))
        spawn["placement"], spawn["x"], spawn["y"] = spawns.AT_POINT, positions[:, :1], positions[:, 1:]
    elif table.distance is not None:
        spawn["placement"], spawn["distance"] = (
            spawns.AROUND_HOME,
            get_range_bounds("distance", table.distance),
        )
        spawn["angle"] = [math.radians(angle) for angle in table.angle or (0, 360)]
    else:
        spawn["placement"] = spawns.IN_AREA
        spawn["x"], spawn["y"] = _split_area("area", table.area or terrain.playable_area, terrain)
    return spawn


def _set_attack_order(rows: np.ndarray, table: UnitsTable, terrain: Terrain) -> None:
    if table.attack_move_to is None and not table.attack_nearest:
        return
    key = "attack_nearest" if table.attack_nearest else "attack_move_to"
    if not get_catalog()[table.unit_type].is_mobile or table.schedule != "start" or rows["gather"].any():
        raise HbotError(
            f"{key} is only for mobile units that spawn at the start and do not gather; remove it"
        )
    rows["attack"] = spawns.ATTACKS_NEAREST if table.attack_nearest else spawns.ATTACKS_AREA
    if table.attack_move_to is not None:
        rows["attack_x"], rows["attack_y"] = _split_area(key, table.attack_move_to, terrain)


def _split_area(key: str, area: Sequence[float], terrain: Terrain) -> tuple[Pair[float], Pair[float]]:
    """Return the ranges of x and y."""
    (left, bottom, right, top), (x0, y0, x1, y1) = terrain.playable_area, area
    if not (left <= x0 <= x1 <= right and bottom <= y0 <= y1 <= top):
        raise HbotError(
            f"{key} must be [left, bottom, right, top] "
            f"inside playable_area = {[left, bottom, right, top]}, not [{x0:g}, {y0:g}, {x1:g}, {y1:g}]"
        )
    return (x0, x1), (y0, y1)


def _check_position(x: float, y: float, table: UnitsTable, terrain: Terrain) -> None:
    left, bottom, right, top = terrain.playable_area
    x_values = (x, 2 * table.mirror_x - x) if table.mirror_x else (x,)
    subject = f"positions has a {table.unit_type} at [{x:g}, {y:g}]" + ", or mirrored" * bool(table.mirror_x)
    if not (bottom <= y < top and left <= min(x_values) and max(x_values) < right):
        raise HbotError(
            f"{subject}, which is outside the playable_area {[left, bottom, right, top]}; move it inward"
        )
    # A footprint of even size snaps to the nearest integer coordinate, which may equal the map's size.
    entry, (map_height, map_width) = get_catalog()[table.unit_type], terrain.cells.shape
    width, height = entry.width, entry.height
    if width and (snap_to_grid(max(x_values), width) >= map_width or snap_to_grid(y, height) >= map_height):
        raise HbotError(f"{subject}, whose center snaps to outside the map; move it inward")
