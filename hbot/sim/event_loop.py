"""Advancing a game: its events in order of time, and a tick at every game loop if it needs them."""

import math

from hbot.game.tables import flags, records
from hbot.sim import action_results, tick
from hbot.sim.jit import jitable
from hbot.sim.map_data import MapData
from hbot.sim.primitives import find_nearest_unit
from hbot.sim.scheduling import schedule_event, set_untimed_state
from hbot.sim.state import (
    ARRIVED,
    CANCELED,
    HARVESTING,
    IDLE,
    NO_UNIT,
    READY,
    TICKED,
    UNDER_CONSTRUCTION,
    WAITING,
    WALKING,
    GameState,
)
from hbot.sim.systems import (
    autocast,
    casting,
    construction,
    grid,
    harvesting,
    orders,
    path_following,
    pathfinding,
    production,
    transport,
    unit_control,
)


@jitable
def advance_game(game: GameState, data: MapData, loop_count: int) -> None:
    """Times are continuous, so the size of a step changes nothing."""
    game.loop = min(game.loop + loop_count, game.last_loop)
    while True:
        while game.event_count and game.event_times[game.event_count - 1] <= min(game.loop, game.next_tick):
            process_event(game, data)
        if game.next_tick > game.loop:
            break
        game.now, game.next_tick = game.next_tick, game.next_tick + 1
        tick.run_tick(game, data)
    game.now = game.loop


@jitable
def process_event(game: GameState, data: MapData) -> None:
    game.event_count -= 1
    game.now, slot = game.event_times[game.event_count], game.event_slots[game.event_count] + 0
    unit = game.units[slot]
    tag, state, unit.state, unit.is_scheduled = unit.tag, unit.state, IDLE, 0
    if state == WALKING:
        path_following.finish_path(game, data, slot)
        if unit.path_status == pathfinding.COMPLETE:
            state = ARRIVED
        elif unit.path_status == pathfinding.UNREACHABLE:
            if orders.get_category(data, unit) <= records.ATTACK:
                orders.pop_order(game, unit, 0)
            else:
                orders.fail_order(game, data, unit, action_results.UNREACHABLE)
    if state == HARVESTING:
        harvesting.finish_harvest(game, data, slot)
    elif state == UNDER_CONSTRUCTION:
        construction.finish_construction(game, data, slot)
    elif state == CANCELED and unit.build_progress < 1:
        construction.cancel_construction(game, data, slot)
    elif state == CANCELED and unit.order_count:
        production.cancel_morph(game, data, slot)
    elif ARRIVED <= state <= WAITING and unit.order_count:
        execute_order(game, data, slot)
    while game.flags[slot] and unit.tag == tag and unit.state == IDLE and start_next_order(game, data, slot):
        pass


@jitable
def execute_order(game: GameState, data: MapData, slot: int) -> None:
    """Carry out the first order, now that the unit is in range for it."""
    unit = game.units[slot]
    order = unit.orders[0]
    ability, target = data.abilities[order.ability], order.target
    category = ability.category
    if unit.is_returning:
        harvesting.deliver_cargo(game, data, slot)
    elif category == records.GATHER:
        harvesting.reach_resource(game, data, slot)
    elif category == records.BUILD or category == records.BUILD_ADD_ON:
        construction.reach_placement(game, data, slot)
    elif category == records.WARP_IN:
        construction.warp_in(game, data, slot)
    elif category == records.MERGE:
        construction.merge_units(game, data, slot)
    elif category == records.CAST:
        cast_ordered_ability(game, data, slot)
    elif category == records.LAND or category == records.MORPH:
        if category == records.LAND:
            unit.x, unit.y = order.x, order.y
        unit.production_time = game.now
        production.start_order(game, data, slot, order)
    elif category == records.LOAD or order.is_boarding:
        is_boarding = order.is_boarding
        orders.pop_order(game, unit, 0)
        transport.load_unit(game, data, target if is_boarding else slot, slot if is_boarding else target)
    else:
        if category == records.UNLOAD and (
            grid.is_pathable(game, unit.x, unit.y) or game.flags[slot] & flags.STRUCTURE
        ):
            if game.now >= unit.cooldown_end_time:
                transport.unload_units(game, data, slot)
            if unit.cargo_used:
                schedule_event(game, slot, READY, unit.cooldown_end_time)
                return
        orders.pop_order(game, unit, 0)


@jitable
def cast_ordered_ability(game: GameState, data: MapData, slot: int) -> None:
    unit = game.units[slot]
    order = unit.orders[0]
    ability, result = data.abilities[order.ability], casting.check_caster(game, data, slot, order.ability)
    if result != action_results.SUCCESS:
        orders.fail_order(game, data, unit, result)
        return
    casting.cast_ability(game, data, slot, order.ability, order.target, (order.x, order.y), 0.0)
    if (
        ability.is_repeating
        and order.target != NO_UNIT
        and autocast.can_restore(game, data, slot, ability, order.target)
    ):
        schedule_event(game, slot, READY, game.now + max(ability.duration, 1.0))
    else:
        orders.pop_order(game, unit, 0)


@jitable
def start_next_order(game: GameState, data: MapData, slot: int) -> bool:
    """Start the first order. Return whether it ended at once, so that the next one must be started."""
    unit, unit_type = game.units[slot], game.unit_types[slot]
    order, category = unit.orders[0], orders.get_category(data, unit)
    has_footprint = data.unit_types[unit_type].width > 0
    if category == records.STOP or (category == records.HOLD and unit.order_count > 1):
        orders.pop_order(game, unit, 0)
    elif (
        category >= records.REPAIR
        and not order.is_started
        and not can_execute(data, unit_type, order.ability)
    ):
        orders.cancel_order(game, data, unit, 0)
    elif production.is_queued_category(category) or orders.is_morphing(data, unit):
        return production.update_production(game, data, slot)
    elif has_footprint and category > records.ATTACK:
        schedule_event(game, slot, ARRIVED, game.now)
        return False
    elif has_footprint and category and (category != records.ATTACK or order.target == NO_UNIT):
        orders.pop_order(game, unit, 0)
    elif category == records.CAST and data.abilities[order.ability].target == records.NO_TARGET:
        order.x, order.y = unit.x, unit.y
        schedule_event(game, slot, ARRIVED, game.now + data.abilities[order.ability].duration)
        return False
    elif (
        has_footprint
        or category == records.NONE
        or category == records.HOLD
        or unit_control.is_ticked(game, data, slot)
    ):
        start_ticked_order(game, data, slot)
        return False
    else:
        return not start_scheduled_order(game, data, slot)
    return True


@jitable
def can_execute(data: MapData, unit_type: int, ability: int) -> bool:
    """A morph may have removed a queued ability. A landed structure builds the add-on that it was ordered."""
    if data.abilities[ability].category == records.BUILD_ADD_ON:
        return data.unit_types[unit_type].width > 0
    return orders.has_ability(data, unit_type, ability)


@jitable
def start_ticked_order(game: GameState, data: MapData, slot: int) -> None:
    unit, type_data = game.units[slot], data.unit_types[game.unit_types[slot]]
    unit.velocity_x = unit.velocity_y = 0.0
    if unit.stats[records.SPEED] > 0 and not data.weapons[type_data.weapons[0]].zone_radius:
        unit.anchor_x, unit.anchor_y = unit.x, unit.y
    if unit_control.is_ticked(game, data, slot):
        set_untimed_state(game, slot, TICKED)
        game.is_awake[slot], unit.has_enemy_nearby = True, 1
        unit.is_pushed |= game.flags[slot] & flags.FLYING != 0
    elif unit.order_count:
        game.is_awake[slot] = True


@jitable
def start_scheduled_order(game: GameState, data: MapData, slot: int) -> bool:
    """Start walking to the first order's target, and return whether that is possible."""
    unit = game.units[slot]
    order = unit.orders[0]
    ability, target, goal = data.abilities[order.ability], order.target, (order.x, order.y)
    if ability.category == records.RETURN or unit.is_returning:
        unit.is_returning = 1
        target = unit.townhall_slot = find_nearest_unit(
            game, flags.TOWNHALL, unit.owner, unit.x, unit.y, math.inf
        )
    if (unit.is_returning and target == NO_UNIT) or unit.stats[records.SPEED] <= 0:
        orders.fail_order(game, data, unit, action_results.UNREACHABLE)
        return False
    goal_type = ability.product
    if target != NO_UNIT:
        goal_type, goal = game.unit_types[target], path_following.get_position(game, data, target)
    unit.goal_x = math.inf
    path_following.start_walking(
        game, data, slot, target if data.unit_types[goal_type].width else NO_UNIT, goal_type, goal
    )
    return True
