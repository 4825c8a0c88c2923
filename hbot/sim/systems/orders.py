"""A unit's order queue, and the refunds and interruptions that go with changing it."""

import math

from hbot.game.tables import flags, records
from hbot.sim.jit import jitable
from hbot.sim.map_data import MapData
from hbot.sim.scheduling import schedule_event, set_untimed_state
from hbot.sim.state import (
    BUILDING,
    CANCELED,
    HARVESTING,
    IDLE,
    INSIDE,
    LOADED,
    MAX_ERRORS,
    NO_UNIT,
    NOT_RESEARCHED,
    READY,
    UNDER_CONSTRUCTION,
    GameState,
    Record,
    UnitState,
)
from hbot.sim.systems import accounting, path_following, unit_stats


@jitable
def append_order(unit: UnitState, ability: int, target: int, x: float, y: float) -> Record:
    order = unit.orders[unit.order_count]
    order.ability, order.target, order.x, order.y = ability, target, x, y
    order.progress = order.reserved_supply = 0.0
    order.is_paid = order.is_started = order.is_boarding = False
    unit.order_count += 1
    return order


@jitable
def get_category(data: MapData, unit: UnitState) -> int:
    """Return the category of the unit's first order, or `NONE`."""
    return data.abilities[unit.orders[0].ability].category if unit.order_count else records.NONE


@jitable
def pop_order(game: GameState, unit: UnitState, index: int) -> None:
    if unit.orders[index].reserved_supply:
        game.players[unit.owner].supply_used -= unit.orders[index].reserved_supply
    unit.order_count -= 1
    for later in range(index, unit.order_count):
        unit.orders[later] = unit.orders[later + 1]
    if index == 0:
        unit.is_returning = 0


@jitable
def cancel_order(game: GameState, data: MapData, unit: UnitState, index: int) -> None:
    """Remove an order, and refund whatever it has paid for and not yet placed."""
    order, player = unit.orders[index], game.players[unit.owner]
    ability = data.abilities[order.ability]
    if order.is_paid:
        accounting.refund_cost(player, ability, 1.0)
    if ability.category == records.RESEARCH:
        player.upgrades[ability.upgrade] = NOT_RESEARCHED
    pop_order(game, unit, index)


@jitable
def cancel_orders(game: GameState, data: MapData, unit: UnitState, first_index: int) -> None:
    while unit.order_count > first_index:
        cancel_order(game, data, unit, unit.order_count - 1)


@jitable
def fail_order(game: GameState, data: MapData, unit: UnitState, result: int) -> None:
    """Cancel the first order, and report `result` in the owner's next observation."""
    player = game.players[unit.owner]
    if player.error_count < MAX_ERRORS:
        player.errors[player.error_count, 0] = unit.tag
        player.errors[player.error_count, 1] = data.abilities[unit.orders[0].ability].api_id
        player.errors[player.error_count, 2] = result
        player.error_count += 1
    cancel_order(game, data, unit, 0)


@jitable
def is_morphing(data: MapData, unit: UnitState) -> bool:
    category = get_category(data, unit)
    if category == records.MORPH:
        return unit.orders[0].is_started or data.abilities[unit.orders[0].ability].target == records.NO_TARGET
    return category == records.LAND and unit.orders[0].is_started


@jitable
def is_locked(game: GameState, data: MapData, slot: int) -> bool:
    """Whether the unit's activity cannot be interrupted, so that a new order must wait for its end."""
    unit = game.units[slot]
    if unit.state == UNDER_CONSTRUCTION or unit.state == CANCELED or unit.state == LOADED:
        return True
    return is_morphing(data, unit) or (unit.state == BUILDING and game.flags[slot] & flags.STRUCTURE != 0)


@jitable
def interrupt_unit(game: GameState, data: MapData, slot: int) -> None:
    """End the unit's activity. It restarts with whatever its first order is by its next event."""
    unit = game.units[slot]
    path_following.leave_path(game, data, slot)
    unit.engaged_target, unit.damage_point_time, unit.replan_time = NO_UNIT, 0.0, 0.0
    if unit.state == HARVESTING:
        game.flags[slot] &= ~INSIDE
        if unit.resource_slot != NO_UNIT and not game.flags[slot] & flags.SHARES_MINERAL_FIELD:
            game.units[unit.resource_slot].release_time = game.now
    elif unit.state == BUILDING and unit.partner_slot != NO_UNIT:
        structure = game.units[unit.partner_slot]
        if structure.state == UNDER_CONSTRUCTION and not game.flags[slot] & flags.STRUCTURE:
            structure.build_progress = unit_stats.get_build_progress(game, structure)
            set_untimed_state(game, unit.partner_slot, IDLE)
        structure.partner_slot = unit.partner_slot = NO_UNIT
    if unit.state != LOADED:
        schedule_event(game, slot, READY, game.now)


@jitable
def finish_order(game: GameState, slot: int) -> None:
    """Remove a ticked unit's first order, and start its next one."""
    unit = game.units[slot]
    pop_order(game, unit, 0)
    unit.replan_time, unit.goal_x = 0.0, math.inf
    schedule_event(game, slot, READY, game.now)


@jitable
def find_ability(data: MapData, unit_type: int, category: int) -> int:
    """Return the type's first ability of `category`, or `NONE`."""
    type_data = data.unit_types[unit_type]
    for index in range(type_data.ability_count):
        if data.abilities[type_data.abilities[index]].category == category:
            return type_data.abilities[index]
    return records.NONE


@jitable
def has_ability(data: MapData, unit_type: int, ability: int) -> bool:
    type_data = data.unit_types[unit_type]
    for index in range(type_data.ability_count):  # noqa: SIM110 (numba has no generator expressions)
        if type_data.abilities[index] == ability:
            return True
    return False
