"""The structures that a player remembers in the fog of war, and the pathing grid that follows from them."""

import numpy as np

from hbot.game.spawns import MAX_UNITS
from hbot.game.tables import flags
from hbot.game.tables.records import define_fields
from hbot.sim.jit import jitable, kernel
from hbot.sim.map_data import MapData
from hbot.sim.primitives import get_slot
from hbot.sim.state import NO_UNIT, GameState, Record
from hbot.sim.systems import grid, unit_stats, visibility

MAX_SNAPSHOTS = 2 * MAX_UNITS

# A structure as last seen. One that is still in vision has a row too, without `is_fogged`.
SNAPSHOT = np.dtype(
    [
        *define_fields(np.int64, "tag unit_type owner is_fogged"),
        *define_fields(np.float64, "x y build_progress"),
    ]
)
SNAPSHOT_TABLE = np.dtype(
    [
        *define_fields(np.int64, "player row_count"),
        ("includes_neutral", np.int64),  # Otherwise a neutral structure's snapshot follows its live state.
        ("rows", SNAPSHOT, (MAX_SNAPSHOTS,)),
    ]
)


@jitable
def leaves_snapshot(game: GameState, data: MapData, slot: int) -> bool:
    is_neutral_structure = game.flags[slot] & flags.STRUCTURE != 0 and not game.units[slot].owner
    return is_neutral_structure or data.unit_types[game.unit_types[slot]].width > 0


@jitable
def is_footprint_visible(game: GameState, data: MapData, player: int, row: Record) -> bool:
    """Test the cells that `visibility.is_in_vision` tests: the center and the corners."""
    left, bottom, right, top = grid.get_footprint(data, row.unit_type, row.x, row.y)
    for x in (left + 0.5, right - 0.5):
        for y in (bottom + 0.5, top - 0.5):
            if visibility.is_point_visible(game, player, x, y):
                return True
    return visibility.is_point_visible(game, player, row.x, row.y)


@kernel
def update_snapshots(games: np.ndarray, map_data: np.ndarray, tables: np.ndarray, is_start: bool) -> None:
    """Update each player's `SNAPSHOT_TABLE`. At the start, the neutral structures are known unseen."""
    game = games[0]
    data = map_data[game.data_index]
    for table_index in range(len(tables)):
        table, count = tables[table_index], 0
        for index in range(table.row_count):
            row = table.rows[index]
            slot = get_slot(game, row.tag)
            is_visible = slot != NO_UNIT and visibility.is_targetable(game, data, table.player, slot)
            if not is_visible and not is_footprint_visible(game, data, table.player, row):
                row.is_fogged = 1
                table.rows[count] = row
                count += 1
        for slot in range(game.slot_limit):
            unit = game.units[slot]
            is_tracked = unit.owner != table.player if unit.owner else table.includes_neutral != 0
            if not (game.flags[slot] and is_tracked and leaves_snapshot(game, data, slot)):
                continue
            is_visible = visibility.is_targetable(game, data, table.player, slot)
            if (is_visible or (is_start and not unit.owner)) and count < MAX_SNAPSHOTS:
                row = table.rows[count]
                row.tag, row.unit_type, row.owner = unit.tag, game.unit_types[slot], unit.owner
                row.x, row.y, row.build_progress = unit.x, unit.y, unit_stats.get_build_progress(game, unit)
                row.is_fogged = not is_visible
                count += 1
        table.row_count = count


@kernel
def draw_known_structures(games: np.ndarray, map_data: np.ndarray, tables: np.ndarray) -> None:
    """In the game's cells, replace the structures in the fog by the snapshots of `tables[0]`."""
    game, table = games[0], tables[0]
    data = map_data[game.data_index]
    for slot in range(game.slot_limit):
        unit, unit_type = game.units[slot], game.unit_types[slot]
        is_tracked = grid.has_own_footprint(data, unit_type) and (unit.owner or table.includes_neutral)
        if is_tracked and not visibility.is_targetable(game, data, table.player, slot):
            grid.draw_footprint(game, data, unit_type, unit.x, unit.y, False)
    for index in range(table.row_count):
        row = table.rows[index]
        if row.is_fogged and grid.has_own_footprint(data, row.unit_type):
            grid.draw_footprint(game, data, row.unit_type, row.x, row.y, True)
