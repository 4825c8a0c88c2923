"""A player's resources, supply and tech counts."""

import math

from hbot.game.tables import flags
from hbot.game.tables.records import FOOD_PROVIDED
from hbot.game.unit_types import MAX_SUPPLY
from hbot.sim.jit import jitable
from hbot.sim.map_data import MapData
from hbot.sim.scheduling import schedule_event
from hbot.sim.state import READY, GameState, Record

CANCEL_REFUND = 0.75


@jitable
def spend_resources(player: Record, minerals: int, vespene: int) -> None:
    """A refund is a negative amount."""
    player.minerals -= minerals
    player.vespene -= vespene
    player.spent_minerals += minerals
    player.spent_vespene += vespene


@jitable
def refund_cost(player: Record, ability: Record, fraction: float) -> None:
    spend_resources(player, -math.ceil(fraction * ability.minerals), -math.ceil(fraction * ability.vespene))


@jitable
def get_supply_cap(player: Record) -> float:
    return min(player.supply_provided, MAX_SUPPLY)


@jitable
def has_supply(player: Record, amount: float) -> bool:
    return amount <= 0 or player.supply_used + amount <= get_supply_cap(player)


@jitable
def count_unit(game: GameState, data: MapData, slot: int, sign: int) -> None:
    """Add a unit to its owner's totals, or subtract it. A change to the unit goes between the two calls."""
    unit, unit_type = game.units[slot], game.unit_types[slot]
    player, type_data = game.players[unit.owner], data.unit_types[unit_type]
    player.supply_used += sign * type_data.food_required
    player.structure_count += sign * (type_data.flags & flags.PREVENTS_DEFEAT != 0)
    player.unit_count += sign
    if unit.build_progress >= 1:
        player.supply_provided += sign * unit.stats[FOOD_PROVIDED]
        player.tech_counts[unit_type] += sign
        for index in range(len(type_data.tech_aliases)):
            if type_data.tech_aliases[index]:
                player.tech_counts[type_data.tech_aliases[index]] += sign
    if type_data.power_radius or type_data.flags & flags.NEEDS_POWER:
        game.has_stale_power = 1


@jitable
def retry_blocked_production(game: GameState, owner: int) -> None:
    """Call it when the owner's free supply may have risen."""
    if not game.players[owner].is_supply_blocked:
        return
    game.players[owner].is_supply_blocked = 0
    for slot in range(game.slot_limit):
        unit = game.units[slot]
        if game.flags[slot] & flags.STRUCTURE and unit.owner == owner and unit.is_supply_blocked:
            unit.is_supply_blocked = 0
            schedule_event(game, slot, READY, game.now + 1)
