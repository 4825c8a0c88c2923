"""Player 1's `Observation`: rows of `UNIT`, the statistics and the terrain around the main base.

Unit types and abilities are written as the ids of `hbot.game.unit_types` and `hbot.game.ability_types`.
"""

import numpy as np

from hbot.game import ability_types, observation, player_stats, unit_types
from hbot.game.tables import flags, records
from hbot.sim import prefetch
from hbot.sim.jit import jitable, kernel
from hbot.sim.map_data import CREEP, CURRENT_FLAGS, MapData
from hbot.sim.state import INSIDE, NO_UNIT, GameState, Record
from hbot.sim.systems import accounting, harvesting, order_display, path_following, unit_stats, visibility


@kernel
def write_player_stats(
    games: np.ndarray,
    maps: np.ndarray,
    is_stale: np.ndarray,
    scratch_indices: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    tables: np.ndarray,
) -> int:
    """Update the stale games' `rows`, and the `tables` without micro units that those are counted from.

    `values` is `rows` as a matrix. Return 0, or the row count that `tables` needs before another call.
    """
    stale_count = 0
    for env in range(len(games)):
        scratch_indices[stale_count] = env
        stale_count += is_stale[env]
    env_indices = scratch_indices[:stale_count]
    for index in range(stale_count):
        prefetch.prefetch_for_observation(games, env_indices, index)
        env = env_indices[index]
        game = games[env]
        data = maps[game.data_index]
        if get_max_row_count(game, data, False) > tables.shape[1]:
            return get_max_row_count(game, data, False)
        for column in range(values.shape[1]):
            values[env, column] = 0
        write_stats(game, data, rows[env], tables[env])
        is_stale[env] = False
    return 0


@jitable
def write_stats(game: GameState, data: MapData, row: Record, table: np.ndarray) -> None:
    player = game.players[1]
    row.loop, row.home_x, row.home_y, row.minerals = game.loop, game.home_x, game.home_y, player.minerals
    row.supply_used, row.supply_cap = np.ceil(player.supply_used), accounting.get_supply_cap(player)
    row.arena_left, row.arena_right = data.left, data.right
    row.arena_bottom, row.arena_top = data.bottom, data.top
    row.marines = player.tech_counts[data.marine_type]
    for slot in range(game.slot_limit if game.players[2].unit_count else 0):
        row.enemies += game.flags[slot] != 0 and game.units[slot].owner == 2 and is_listed(game, data, slot)
    row_count = write_units(game, data, table, False)
    player_stats.compute_player_stats(table[:row_count], row)
    while row_count < len(table) and table[row_count].unit_type != unit_types.NONE:
        table[row_count].unit_type = unit_types.NONE
        row_count += 1


@jitable
def get_max_row_count(game: GameState, data: MapData, include_army: bool) -> int:
    return game.slot_limit - (0 if include_army else game.players[1].tech_counts[data.marine_type])


@kernel
def count_table_rows(games: np.ndarray, maps: np.ndarray, env_indices: np.ndarray, include_army: bool) -> int:
    """Return an upper bound on the rows of any of the games."""
    max_row_count = 0
    for index in range(len(env_indices)):
        game = games[env_indices[index]]
        max_row_count = max(max_row_count, get_max_row_count(game, maps[game.data_index], include_army))
    return max_row_count


@kernel
def write_unit_tables(
    games: np.ndarray, maps: np.ndarray, env_indices: np.ndarray, tables: np.ndarray, include_army: bool
) -> int:
    """Return the largest number of rows written for one game."""
    max_row_count = 0
    for index in range(len(env_indices)):
        prefetch.prefetch_for_observation(games, env_indices, index)
        game = games[env_indices[index]]
        max_row_count = max(
            max_row_count, write_units(game, maps[game.data_index], tables[index], include_army)
        )
    return max_row_count


@kernel
def write_terrain_crops(games: np.ndarray, env_indices: np.ndarray, crops: np.ndarray) -> None:
    for index in range(len(env_indices)):
        game = games[env_indices[index]]
        left, bottom = (
            int(observation.get_crop_origin(game.home_x)),
            int(observation.get_crop_origin(game.home_y)),
        )
        first, last = max(left, 0), min(left + observation.CROP_SIZE, game.width)
        for row in range(max(bottom, 0), min(bottom + observation.CROP_SIZE, game.height)):
            # Views, so that the loop has no negative index and is vectorized.
            cells, crop_row = (
                game.cells[row * game.width + first :],
                crops[index, row - bottom, first - left :],
            )
            for column in range(last - first):
                crop_row[column] = cells[column] & (1 if cells[column] & CREEP else CURRENT_FLAGS)


@jitable
def is_listed(game: GameState, data: MapData, slot: int) -> bool:
    """The agents know only some enemy and neutral types. A neutral structure stays listed in the fog."""
    owner, type_data = game.units[slot].owner, data.unit_types[game.unit_types[slot]]
    if owner == 1:
        return not game.flags[slot] & INSIDE
    if owner == 2 and unit_types.ALLIANCE[type_data.observed_id] != unit_types.ENEMY:
        return False
    if type_data.observed_id == unit_types.OTHER:
        return False
    return type_data.width > 0 or visibility.is_targetable(game, data, 1, slot)


@jitable
def write_units(game: GameState, data: MapData, table: np.ndarray, include_army: bool) -> int:
    """Fill the first rows of `table`, and return their count."""
    count, has_harvester_counts = 0, False
    for slot in range(game.slot_limit):
        observed_type = data.unit_types[game.unit_types[slot]].observed_id
        if not game.unit_types[slot] or (unit_types.IS_MICRO_UNIT[observed_type] and not include_army):
            continue
        if not is_listed(game, data, slot):
            continue
        unit, row = game.units[slot], table[count]
        count += 1
        row.tag, row.unit_type, row.cargo, row.resource_amount = (
            unit.tag,
            observed_type,
            unit.cargo,
            unit.resource_amount,
        )
        row.x, row.y = path_following.get_position(game, data, slot)
        row.build_progress, row.health = (
            unit_stats.get_build_progress(game, unit),
            unit_stats.get_health(game, unit),
        )
        row.order, row.target, row.order_x, row.order_y, row.order_progress = ability_types.NONE, 0, 0, 0, 0
        row.target_unit_type, row.harvesters, row.order_count, row.cooldown, row.is_reserved = (
            unit_types.NONE,
            0,
            0,
            0,
            0,
        )
        if unit.owner == 1:
            row.order_count, row.cooldown = unit.order_count, max(unit.cooldown_end_time - game.now, 0.0)
            if game.flags[slot] & flags.GAS_STRUCTURE:
                if not has_harvester_counts:
                    harvesting.count_harvesters(game, data, 1)
                row.harvesters, has_harvester_counts = data.assigned_harvesters[slot], True
            if unit.order_count:
                write_first_order(game, data, slot, row)
        elif not visibility.is_in_vision(game, data, 1, slot):
            row.health, row.resource_amount = 0, 0
    return count


@jitable
def write_first_order(game: GameState, data: MapData, slot: int, row: Record) -> None:
    ability_id, target, x, y, progress = order_display.get_displayed_order(game, data, slot, 0)
    row.order, row.order_progress = data.abilities[ability_id].observed_id, progress
    row.is_reserved = row.order == ability_types.UNKNOWN
    if target != NO_UNIT:
        row.target, row.target_unit_type = (
            game.units[target].tag,
            data.unit_types[game.unit_types[target]].observed_id,
        )
    if target != NO_UNIT or data.abilities[ability_id].target != records.NO_TARGET:
        row.order_x, row.order_y = x, y
