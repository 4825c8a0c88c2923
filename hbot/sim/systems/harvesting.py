"""Harvesting. Income results from walking, waiting for a free resource and carrying."""

from hbot.game.observation import GAS, MINERALS, NO_CARGO
from hbot.game.player_stats import MAIN_BASE_RADIUS, MAX_GAS_HARVESTERS
from hbot.game.tables import flags, records
from hbot.sim.jit import jitable
from hbot.sim.map_data import MapData
from hbot.sim.primitives import find_nearest_unit, get_distance
from hbot.sim.scheduling import schedule_event
from hbot.sim.state import HARVESTING, INSIDE, NO_UNIT, READY, WAITING, GameState
from hbot.sim.systems import orders, unit_lifecycle

MINERAL_HARVEST_LOOPS, MINERAL_RETURN_DELAY, GAS_HARVEST_LOOPS = 44.6, 8.0, 31.7

# The game's data files give neither of these. They are fitted to the income in real replays.
HARVEST_RELEASE_LOOPS = 2.5  # For which a resource stays blocked after a harvest.
MAX_HARVEST_WAIT_LOOPS = 30.0  # A worker that would wait longer moves to a free mineral field.


@jitable
def can_harvest(game: GameState, worker: int, resource: int) -> bool:
    if game.flags[resource] & flags.MINERAL_FIELD:
        return True
    if not game.flags[resource] & flags.GAS_STRUCTURE or game.flags[worker] & flags.SHARES_MINERAL_FIELD:
        return False
    return game.units[resource].owner == game.units[worker].owner


@jitable
def reach_resource(game: GameState, data: MapData, slot: int) -> None:
    unit = game.units[slot]
    unit.resource_slot = unit.orders[0].target
    resource = game.units[unit.resource_slot]
    is_mineral = game.flags[unit.resource_slot] & flags.MINERAL_FIELD != 0
    is_shared, wait = game.flags[slot] & flags.SHARES_MINERAL_FIELD, resource.release_time - game.now
    if unit.cargo == (MINERALS if is_mineral else GAS):
        unit.is_returning = 1
    elif resource.resource_amount == 0:
        orders.pop_order(game, unit, 0)
    elif resource.build_progress < 1:
        schedule_event(game, slot, WAITING, game.now + MINERAL_RETURN_DELAY)
    elif wait <= 0 or is_shared:
        duration = MINERAL_HARVEST_LOOPS if is_mineral else GAS_HARVEST_LOOPS
        end_time = game.now + duration * data.unit_types[game.unit_types[slot]].harvest_time_factor
        if not is_shared:
            resource.release_time = end_time + HARVEST_RELEASE_LOOPS
        if not is_mineral:
            game.flags[slot] |= INSIDE
        schedule_event(game, slot, HARVESTING, end_time)
    else:
        other = (
            find_free_mineral_field(game, slot) if is_mineral and wait > MAX_HARVEST_WAIT_LOOPS else NO_UNIT
        )
        if other == NO_UNIT:
            schedule_event(game, slot, WAITING, resource.release_time)
        else:
            unit.orders[0].target, unit.route_to = other, NO_UNIT
            game.units[other].claim_end_time = game.now + MAX_HARVEST_WAIT_LOOPS


@jitable
def find_free_mineral_field(game: GameState, slot: int) -> int:
    """Return the nearest one that no worker harvests or has claimed. Claims keep workers apart."""
    unit, best, limit = game.units[slot], NO_UNIT, unit_lifecycle.MINERAL_SEARCH_RADIUS
    for other in range(game.resource_slot_limit):
        if game.flags[other] & flags.MINERAL_FIELD:
            field = game.units[other]
            distance = get_distance(unit.x, unit.y, field.x, field.y)
            if distance < limit and max(field.release_time, field.claim_end_time) <= game.now:
                best, limit = other, distance
    return best


@jitable
def finish_harvest(game: GameState, data: MapData, slot: int) -> None:
    unit = game.units[slot]
    resource = game.units[unit.resource_slot]
    is_mineral = game.flags[unit.resource_slot] & flags.MINERAL_FIELD != 0
    load = data.unit_types[game.unit_types[slot]].harvest_load
    load = load or data.unit_types[game.unit_types[unit.resource_slot]].harvest_load
    unit.cargo, unit.is_returning = MINERALS if is_mineral else GAS, 1
    unit.cargo_amount = min(load, resource.resource_amount)
    resource.resource_amount -= unit.cargo_amount
    if not is_mineral:
        game.flags[slot] &= ~INSIDE
        if resource.parent_slot != NO_UNIT:
            game.units[resource.parent_slot].resource_amount = resource.resource_amount
    if unit.order_count > 1:
        orders.pop_order(game, unit, 0)
    schedule_event(game, slot, READY, game.now + (MINERAL_RETURN_DELAY if is_mineral else 0.0))
    if is_mineral and resource.resource_amount == 0:
        unit_lifecycle.remove_unit(game, data, unit.resource_slot)


@jitable
def deliver_cargo(game: GameState, data: MapData, slot: int) -> None:
    unit = game.units[slot]
    player, order = game.players[unit.owner], unit.orders[0]
    if unit.cargo == MINERALS:
        player.minerals += unit.cargo_amount
        player.collected_minerals += unit.cargo_amount
    elif unit.cargo == GAS:
        player.vespene += unit.cargo_amount
        player.collected_vespene += unit.cargo_amount
    unit.cargo, unit.is_returning, game.last_progress_time = NO_CARGO, 0, game.now
    is_gathering = data.abilities[order.ability].category == records.GATHER
    if unit.order_count > 1 or (unit.resource_slot == NO_UNIT and not is_gathering):
        orders.pop_order(game, unit, 0)
    elif not is_gathering:
        order.ability, order.target = (
            data.unit_types[game.unit_types[slot]].gather_ability,
            unit.resource_slot,
        )


@jitable
def count_harvesters(game: GameState, data: MapData, owner: int) -> None:
    """Fill `data.assigned_harvesters` and `data.ideal_harvesters` for the structures of `owner`."""
    for slot in range(game.slot_limit):
        if game.flags[slot] & (flags.TOWNHALL | flags.GAS_STRUCTURE) and game.units[slot].owner == owner:
            has_gas = game.flags[slot] & flags.GAS_STRUCTURE != 0 and game.units[slot].resource_amount > 0
            data.assigned_harvesters[slot], data.ideal_harvesters[slot] = 0, MAX_GAS_HARVESTERS * has_gas
    for slot in range(game.resource_slot_limit):
        if game.flags[slot] & flags.MINERAL_FIELD:
            field = game.units[slot]
            townhall = find_nearest_unit(game, flags.TOWNHALL, owner, field.x, field.y, MAIN_BASE_RADIUS)
            data.field_townhalls[slot] = townhall
            if townhall != NO_UNIT:
                data.ideal_harvesters[townhall] += 2
    for slot in range(game.slot_limit):
        unit = game.units[slot]
        if (
            game.flags[slot] & (flags.WORKER | flags.SHARES_MINERAL_FIELD) != flags.WORKER
            or unit.owner != owner
        ):
            continue
        category = orders.get_category(data, unit)
        target = unit.orders[0].target if category == records.GATHER else unit.resource_slot
        if target != NO_UNIT and game.flags[target] & flags.MINERAL_FIELD:
            target = data.field_townhalls[target]
        if target != NO_UNIT and (category == records.GATHER or category == records.RETURN):
            data.assigned_harvesters[target] += 1
