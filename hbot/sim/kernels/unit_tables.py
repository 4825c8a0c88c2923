"""Writes the tables of a `PlayerView`."""

import numpy as np

from hbot.game.tables import flags, records
from hbot.game.unit_types import MAX_SUPPLY
from hbot.sim.jit import jitable, kernel
from hbot.sim.map_data import MapData
from hbot.sim.state import INSIDE, NO_UNIT, RESEARCHED, GameState, Record
from hbot.sim.systems import harvesting, order_display, path_following, unit_stats, visibility

Array = np.ndarray


@kernel
def write_players(games: Array, env_indices: Array, owner: int, players: Array) -> None:
    for row in range(len(env_indices)):
        game, output = games[env_indices[row]], players[row]
        player = game.players[owner]
        output.env_index, output.game_loop = env_indices[row], game.loop
        output.minerals, output.vespene = player.minerals, player.vespene
        output.supply_used = player.supply_used
        output.supply_cap = min(player.supply_provided, MAX_SUPPLY)
        for upgrade in range(len(output.upgrades)):
            output.upgrades[upgrade] = player.upgrades[upgrade] == RESEARCHED
        for slot in range(game.slot_limit):
            if game.flags[slot] & (flags.WORKER | flags.SHARES_MINERAL_FIELD) == flags.WORKER:
                output.worker_count += game.units[slot].owner == owner


@kernel
def write_units(
    games: Array, map_data: Array, env_indices: Array, player: int, owner: int, table: Array
) -> int:
    """Write the units of `owner` that `player` knows to `table`, and return their count.

    The last row of `table` must be zero.
    """
    count = 0
    for row in range(len(env_indices)):
        game = games[env_indices[row]]
        data = map_data[game.data_index]
        if owner == player:
            harvesting.count_harvesters(game, data, owner)
        for slot in range(game.slot_limit):
            if not game.flags[slot] or game.units[slot].owner != owner:
                continue
            is_inside = game.flags[slot] & INSIDE != 0
            if owner == player:
                is_listed = is_visible = not is_inside or game.units[slot].transport_slot != NO_UNIT
            else:
                is_visible = not is_inside and visibility.is_targetable(game, data, player, slot)
                is_listed = is_visible or (not owner and game.flags[slot] & flags.STRUCTURE != 0)
            if not is_listed:
                continue
            table[count] = table[len(table) - 1]
            output, count = table[count], count + 1
            output.row, output.tag, output.unit_type = row, game.units[slot].tag, game.unit_types[slot]
            output.x, output.y = path_following.get_position(game, data, slot)
            output.build_progress = unit_stats.get_build_progress(game, game.units[slot])
            if is_visible:
                write_visible_fields(game, data, slot, output)
            if owner == player:
                write_private_fields(game, data, slot, output)
    return count


@jitable
def write_visible_fields(game: GameState, data: MapData, slot: int, output: Record) -> None:
    unit = game.units[slot]
    output.health = max(unit_stats.get_health(game, unit), 0.0)
    output.shields, output.energy = unit_stats.get_shields(game, data, slot), unit.energy
    output.resource_amount, output.cargo = unit.resource_amount, unit.cargo
    output.is_powered = unit.is_powered if game.flags[slot] & flags.NEEDS_POWER else 0
    for index in range(unit.buff_count):
        buff = unit.buffs[index].buff
        output.buffs |= (data.buffs[buff].api_id != 0) << buff


@jitable
def write_private_fields(game: GameState, data: MapData, slot: int, output: Record) -> None:
    unit = game.units[slot]
    output.order_count, output.is_reserved = unit.order_count, game.flags[slot] & INSIDE != 0
    output.weapon_cooldown = max(unit.cooldown_end_time - game.now, 0.0)
    if unit.order_count:
        ability, target, x, y, progress = order_display.get_displayed_order(game, data, slot, 0)
        output.abilities[0], output.order_progress = ability, progress
        if target != NO_UNIT:
            output.order_target, output.order_target_type = game.units[target].tag, game.unit_types[target]
        if target != NO_UNIT or data.abilities[ability].target != records.NO_TARGET:
            output.order_x, output.order_y = x, y
    for index in range(1, unit.order_count):
        output.abilities[index] = unit.orders[index].ability
    if unit.add_on_slot != NO_UNIT:
        output.add_on_type = game.unit_types[unit.add_on_slot]
    if game.flags[slot] & (flags.TOWNHALL | flags.GAS_STRUCTURE) and unit.build_progress >= 1:
        output.harvesters, output.ideal_harvesters = (
            data.assigned_harvesters[slot],
            data.ideal_harvesters[slot],
        )
