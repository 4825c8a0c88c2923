"""Training, research and morphs: orders that accumulate progress at the unit's production rate."""

import math

from hbot.game.tables import flags, records
from hbot.sim import action_results
from hbot.sim.jit import jitable
from hbot.sim.map_data import MapData
from hbot.sim.primitives import sample_uniform
from hbot.sim.scheduling import schedule_event, set_untimed_state
from hbot.sim.state import NO_UNIT, PRODUCING, RESEARCHED, GameState, Record, UnitState
from hbot.sim.systems import accounting, construction, grid, orders, placement, smart_orders, unit_lifecycle

PROGRESS_TOLERANCE = 1e-6  # In game loops.


@jitable
def is_queued_category(category: int) -> bool:
    return category == records.TRAIN or category == records.RESEARCH


@jitable
def has_add_on(game: GameState, unit: UnitState, flag: int) -> bool:
    add_on = unit.add_on_slot
    return add_on != NO_UNIT and game.flags[add_on] & flag != 0 and game.units[add_on].build_progress >= 1


@jitable
def get_order_progress(game: GameState, unit: UnitState, order: Record) -> float:
    """Return the game loops of work done on a started order."""
    return order.progress + (game.now - unit.production_time) * unit.production_rate


@jitable
def update_production(game: GameState, data: MapData, slot: int) -> bool:
    """Advance, finish and start the leading orders. If one ended, return True: the caller repeats."""
    unit = game.units[slot]
    is_queue = is_queued_category(orders.get_category(data, unit))
    parallel_count = min(2 if is_queue and has_add_on(game, unit, flags.REACTOR) else 1, unit.order_count)
    for index in range(parallel_count):
        if unit.orders[index].is_started:
            unit.orders[index].progress = get_order_progress(game, unit, unit.orders[index])
    unit.production_time, unit.production_rate = game.now, unit.stats[records.PRODUCTION_RATE]
    loops_left, unit.is_supply_blocked = math.inf, 0
    for index in range(parallel_count):
        order = unit.orders[index]
        ability = data.abilities[order.ability]
        if index and not is_queued_category(ability.category):
            break
        if not order.is_started and not start_order(game, data, slot, order):
            break
        if order.progress >= ability.duration - PROGRESS_TOLERANCE:
            finish_order(game, data, slot, index)
            return True
        loops_left = min(loops_left, ability.duration - order.progress)
    if loops_left < math.inf and unit.production_rate > 0:
        schedule_event(game, slot, PRODUCING, game.now + loops_left / unit.production_rate)
    else:
        set_untimed_state(game, slot, PRODUCING)
    return False


@jitable
def start_order(game: GameState, data: MapData, slot: int, order: Record) -> bool:
    unit, ability = game.units[slot], data.abilities[order.ability]
    player = game.players[unit.owner]
    if ability.category == records.TRAIN:
        supply = data.unit_types[ability.product].food_required
        if not accounting.has_supply(player, supply):
            unit.is_supply_blocked = player.is_supply_blocked = 1
            return False
        order.reserved_supply, player.supply_used = supply, player.supply_used + supply
    if ability.random_duration:
        order.progress = -ability.random_duration * sample_uniform(game)
    if ability.category == records.MORPH and ability.target != records.NO_TARGET:
        unit.anchor_x, unit.anchor_y = order.x, order.y
    if ability.intermediate:
        # The supply in use stays the same, whatever the egg or cocoon requires.
        unit.source_type, supply_used = game.unit_types[slot], player.supply_used
        unit_lifecycle.change_type(game, data, slot, ability.intermediate)
        order.reserved_supply += supply_used - player.supply_used
        player.supply_used = supply_used
    order.is_started = True
    return True


@jitable
def finish_order(game: GameState, data: MapData, slot: int, index: int) -> None:
    unit = game.units[slot]
    ability = data.abilities[unit.orders[index].ability]
    if ability.category == records.LAND or game.flags[slot] & flags.PATHABLE_FOOTPRINT:
        result = action_results.SUCCESS
        if placement.is_blocked_by_enemy(game, data, unit.owner, ability.product, unit.x, unit.y, False):
            result = action_results.INVALID_PLACEMENT
        elif ability.category == records.LAND:
            result = placement.check_placement(game, data, unit.owner, ability.product, unit.x, unit.y)
        if result != action_results.SUCCESS:
            orders.fail_order(game, data, unit, result)
            return
    if unit.orders[index].is_paid:
        game.last_progress_time = game.now
    orders.pop_order(game, unit, index)
    if ability.category == records.RESEARCH:
        finish_research(game, data, unit.owner, ability.upgrade)
    elif ability.category == records.TRAIN:
        produce_unit(game, data, slot, slot, ability.product)
    elif ability.intermediate and data.unit_types[unit.source_type].flags & flags.LARVA:
        is_own_rally = unit.rallies[0].is_set or unit.parent_slot == NO_UNIT
        for _ in range(max(ability.product_count, 1)):
            produce_unit(game, data, slot, slot if is_own_rally else unit.parent_slot, ability.product)
        unit_lifecycle.remove_unit(game, data, slot)
    else:
        finish_morph(game, data, slot, ability)


@jitable
def finish_research(game: GameState, data: MapData, owner: int, upgrade: int) -> None:
    game.players[owner].upgrades[upgrade] = RESEARCHED
    for slot in range(game.slot_limit):
        if game.flags[slot] and game.units[slot].owner == owner:
            unit_lifecycle.refresh_stats(game, data, slot)


@jitable
def finish_morph(game: GameState, data: MapData, slot: int, ability: Record) -> None:
    unit, product_data = game.units[slot], data.unit_types[ability.product]
    if not product_data.width:
        construction.detach_add_on(game, data, slot)
    if ability.intermediate:
        unit.damage_taken = 0.0
    unit_lifecycle.change_type(game, data, slot, ability.product)
    if ability.minerals or ability.vespene:
        game.players[unit.owner].created[ability.product] += 1
    if ability.category == records.LAND:
        construction.attach_add_on(game, data, slot)
    rally = unit.rallies[0]
    if ability.intermediate and rally.is_set and not unit.order_count:
        rally.is_set = 0
        smart_orders.issue_smart_order(game, data, slot, rally.target, rally.x, rally.y)


@jitable
def cancel_morph(game: GameState, data: MapData, slot: int) -> None:
    """A larva's cost is refunded in full, and the larva is lost."""
    unit = game.units[slot]
    order = unit.orders[0]
    ability, is_started = data.abilities[order.ability], order.is_started
    is_egg = ability.intermediate and data.unit_types[unit.source_type].flags & flags.LARVA
    if order.is_paid and is_started and not is_egg:
        accounting.refund_cost(game.players[unit.owner], ability, accounting.CANCEL_REFUND)
        order.is_paid = False
    orders.cancel_order(game, data, unit, 0)
    if is_started and is_egg:
        unit_lifecycle.remove_unit(game, data, slot)
    elif is_started and ability.intermediate:
        unit_lifecycle.change_type(game, data, slot, unit.source_type)


@jitable
def produce_unit(game: GameState, data: MapData, slot: int, rally_slot: int, unit_type: int) -> None:
    producer, is_worker = game.units[slot], data.unit_types[unit_type].flags & flags.WORKER
    rally_index = construction.get_worker_rally_index(game, rally_slot) if is_worker else 0
    rally, x, y = game.units[rally_slot].rallies[rally_index], producer.x, producer.y
    if not data.unit_types[game.unit_types[slot]].width:
        x, y = grid.find_pathable_position(game, x + 0.2 * (sample_uniform(game) - 0.5), y)
    elif rally.is_set:
        box = grid.get_footprint(data, game.unit_types[slot], x, y)
        x, y = grid.find_adjacent_cell(game, box, rally.x, rally.y)
    else:
        x, y = grid.sample_adjacent_position(game, data, slot)
        x, y = x + 0.8 * (sample_uniform(game) - 0.5), y + 0.8 * (sample_uniform(game) - 0.5)
    product = unit_lifecycle.create_unit(game, data, unit_type, producer.owner, x, y, 1.0)
    if product == NO_UNIT:
        return
    game.players[producer.owner].created[unit_type] += 1
    if rally.is_set:
        smart_orders.issue_smart_order(game, data, product, rally.target, rally.x, rally.y)
