"""Turning a player's action into orders. Events carry them out, so no unit appears or disappears here."""

import math

from hbot.game.tables import flags, records
from hbot.sim import action_results
from hbot.sim.jit import jitable
from hbot.sim.map_data import MapData
from hbot.sim.primitives import get_slot
from hbot.sim.scheduling import enable_ticking, schedule_event
from hbot.sim.state import (
    CANCELED,
    MAX_ORDERS,
    NO_UNIT,
    READY,
    RESEARCHING,
    GameState,
    Point,
    Record,
)
from hbot.sim.systems import (
    accounting,
    casting,
    construction,
    grid,
    orders,
    path_following,
    placement,
    production,
    requirements,
    smart_orders,
    transport,
)


@jitable
def apply_action(game: GameState, data: MapData, player: int, action: Record) -> int:
    """Apply one row of `ACTION`, and return its action result."""
    slot, x, y = get_slot(game, action.unit), action.x, action.y
    target = get_slot(game, action.target) if action.target else NO_UNIT
    if slot == NO_UNIT:
        return action_results.ERROR
    if game.units[slot].owner != player:
        return action_results.NOT_OWNED
    ability_id, result = resolve_ability(game, data, slot, action.ability, action.queue != 0)
    if result != action_results.SUCCESS and result != action_results.UNSUPPORTED:
        return result
    if action.target and target == NO_UNIT:
        return action_results.INVALID_TARGET
    if result == action_results.UNSUPPORTED:
        return result
    ability = data.abilities[ability_id]
    if target != NO_UNIT:
        x, y = path_following.get_position(game, data, target)
        if ability.target == records.POINT and ability.category != records.BUILD:
            target = NO_UNIT  # A spell on the ground under a unit.
    result = requirements.check_target(game, data, slot, ability, target, x, y)
    if result != action_results.SUCCESS:
        return result
    if math.isnan(x):
        x, y = path_following.get_position(game, data, slot)
    if ability.category == records.SMART:
        return apply_smart_action(game, data, slot, target, (x, y), action.queue != 0)
    return apply_ability(game, data, slot, ability_id, target, (x, y), action.queue != 0)


@jitable
def resolve_ability(
    game: GameState, data: MapData, slot: int, api_id: int, is_queued: bool
) -> tuple[int, int]:
    """Return the first usable ability that an exact or generic id stands for, and its action result.

    An order that will follow a morph is resolved for the type that the unit will have by then.
    """
    unit, unit_type = game.units[slot], game.unit_types[slot]
    for index in range(unit.order_count):
        ability = data.abilities[unit.orders[index].ability]
        is_transformation = ability.category == records.MORPH or ability.category == records.LAND
        if (
            is_transformation
            and not unit.orders[index].is_paid
            and (is_queued or (index == 0 and orders.is_morphing(data, unit)))
        ):
            unit_type = ability.product
    type_data, best, best_result = data.unit_types[unit_type], records.NONE, action_results.NOT_SUPPORTED
    for index in range(type_data.ability_count):
        ability_id = type_data.abilities[index]
        if data.abilities[ability_id].api_id == api_id or (
            api_id and data.abilities[ability_id].generic_id == api_id
        ):
            result = requirements.check_ability(game, data, slot, ability_id, True)
            if result == action_results.SUCCESS:
                return ability_id, result
            if best_result == action_results.NOT_SUPPORTED:
                best, best_result = ability_id, result
    return best, best_result


@jitable
def apply_smart_action(
    game: GameState, data: MapData, slot: int, target: int, point: Point, is_queued: bool
) -> int:
    unit, unit_type = game.units[slot], game.unit_types[slot]
    ability = smart_orders.resolve_smart_ability(game, data, slot, target)
    if not data.unit_types[unit_type].move_ability and (
        not ability or data.abilities[ability].category != records.ATTACK
    ):
        if not orders.find_ability(data, unit_type, records.RALLY):
            return action_results.NOT_SUPPORTED
        is_resource = target != NO_UNIT and game.flags[target] & (flags.RESOURCE | flags.GAS_STRUCTURE) != 0
        set_rally(game, slot, construction.get_worker_rally_index(game, slot) * is_resource, target, point)
        return action_results.SUCCESS
    category = data.abilities[ability].category
    if category == records.BUILD:  # It resumes a structure, which is already paid for.
        result = issue_order(game, data, slot, ability, target, point, is_queued)
        if result == action_results.SUCCESS:
            unit.orders[unit.order_count - 1].is_started = True
        return result
    if (
        category == records.ATTACK
        and requirements.check_unit_target(game, data, slot, data.abilities[ability], target)
        != action_results.SUCCESS
    ):
        ability, category = data.unit_types[unit_type].move_ability, records.MOVE
    if not ability or (unit.build_progress < 1 and category != records.MOVE):
        return action_results.NOT_SUPPORTED
    result = apply_ability(
        game, data, slot, ability, NO_UNIT if category == records.RETURN else target, point, is_queued
    )
    is_boarding = category == records.MOVE and target != NO_UNIT and not game.flags[target] & flags.TOWNHALL
    if result == action_results.SUCCESS and is_boarding and transport.can_load(game, data, target, slot):
        unit.orders[unit.order_count - 1].is_boarding = True
        enable_ticking(game)
    return result


@jitable
def apply_ability(
    game: GameState, data: MapData, slot: int, ability_id: int, target: int, point: Point, is_queued: bool
) -> int:
    unit, ability = game.units[slot], data.abilities[ability_id]
    category, has_footprint = ability.category, data.unit_types[game.unit_types[slot]].width > 0
    if category == records.RALLY:
        set_rally(game, slot, ability.rally_index, target, point)
        return action_results.SUCCESS
    if category == records.CANCEL_LAST or category == records.CANCEL_PROGRESS:
        cancel_activity(game, data, slot, category)
        return action_results.SUCCESS
    if category == records.BUILD_ADD_ON:
        return order_add_on(game, data, slot, ability_id, point)
    if category == records.BUILD or category == records.LAND:
        point = grid.snap_position(data, ability.product, point[0], point[1])
    result = requirements.check_position(game, data, unit.owner, ability, point[0], point[1])
    is_own_footprint = category == records.LAND and has_footprint  # Checked again when it lands.
    if result != action_results.SUCCESS and not is_own_footprint:
        return result
    if has_footprint and (category == records.CAST or category == records.BUILD) and target != slot:
        result = requirements.check_range(game, slot, ability, target, point[0], point[1])
        if result != action_results.SUCCESS:
            return result
    is_in_range = not ability.range or ability.range > game.width + game.height
    if category == records.CAST and (
        has_footprint or (ability.is_instant and is_in_range and not (is_queued and unit.order_count))
    ):
        casting.cast_ability(game, data, slot, ability_id, target, point, 0.0)
        return action_results.SUCCESS
    if category == records.LOAD:
        if target == NO_UNIT:
            return action_results.UNSUPPORTED
        order_boarding(game, data, target, slot)
        if has_footprint:
            return action_results.SUCCESS
    result = issue_order(game, data, slot, ability_id, target, point, is_queued)
    if result == action_results.SUCCESS and (ability.minerals or ability.vespene or ability.upgrade):
        pay_for_last_order(game, data, slot)
    return result


@jitable
def issue_order(
    game: GameState, data: MapData, slot: int, ability_id: int, target: int, point: Point, is_queued: bool
) -> int:
    """Replace the unit's orders or append to them, and schedule the event that starts the first."""
    unit, ability = game.units[slot], data.abilities[ability_id]
    category, first_category = ability.category, orders.get_category(data, unit)
    is_production = production.is_queued_category(category)
    if production.is_queued_category(first_category) and not is_production:
        return action_results.SUCCESS if category <= records.ATTACK else action_results.NOT_SUPPORTED
    if not is_queued and unit.order_count == 1 and repeats_order(unit, ability_id, category, target, point):
        return action_results.SUCCESS
    is_appended = (is_queued or is_production or category == records.WARP_IN) and unit.order_count > 0
    if is_appended and (
        first_category == records.HOLD or (is_production and first_category == records.ATTACK)
    ):
        is_appended = False
    if is_appended and unit.order_count == MAX_ORDERS:
        return action_results.QUEUE_IS_FULL
    if not is_appended and orders.is_locked(game, data, slot):
        orders.cancel_orders(game, data, unit, 1 if unit.build_progress >= 1 else 0)
    elif not is_appended:
        orders.interrupt_unit(game, data, slot)
        orders.cancel_orders(game, data, unit, 0)
        if is_production:  # A structure takes a game loop to start an order that was not queued.
            schedule_event(game, slot, READY, game.now + 1)
    elif (
        is_production
        and unit.order_count == 1
        and unit.orders[0].is_started
        and production.has_add_on(game, unit, flags.REACTOR)
    ):
        schedule_event(game, slot, READY, game.now)
    orders.append_order(
        unit, ability_id, NO_UNIT if category == records.RETURN else target, point[0], point[1]
    )
    is_economy = category == records.GATHER or category == records.RETURN or category == records.BUILD
    is_scheduled = (
        is_economy or category <= records.MOVE or (category == records.ATTACK and target == NO_UNIT)
    )
    if not is_scheduled and not data.unit_types[game.unit_types[slot]].width:
        enable_ticking(game)
    return action_results.SUCCESS


@jitable
def repeats_order(unit: Record, ability_id: int, category: int, target: int, point: Point) -> bool:
    """Whether the unit's only order is the same lasting one, so that it can continue undisturbed."""
    order = unit.orders[0]
    if order.ability != ability_id or order.target != target or unit.is_returning:
        return False
    if category == records.GATHER or category == records.REPAIR:
        return True
    return category == records.ATTACK and (target != NO_UNIT or (order.x == point[0] and order.y == point[1]))


@jitable
def pay_for_last_order(game: GameState, data: MapData, slot: int) -> None:
    unit = game.units[slot]
    order, player = unit.orders[unit.order_count - 1], game.players[unit.owner]
    ability = data.abilities[order.ability]
    accounting.spend_resources(player, ability.minerals, ability.vespene)
    order.is_paid, order.reserved_supply = True, requirements.get_reserved_supply(game, data, slot, ability)
    player.supply_used += order.reserved_supply
    if ability.category == records.RESEARCH:
        player.upgrades[ability.upgrade] = RESEARCHING
    elif ability.category == records.WARP_IN:
        casting.charge_caster(game, data, slot, order.ability)


@jitable
def order_add_on(game: GameState, data: MapData, slot: int, ability_id: int, point: Point) -> int:
    """A host that is flying, or is to build elsewhere, first lifts and lands as needed."""
    unit, unit_type = game.units[slot], game.unit_types[slot]
    lift = records.NONE
    for index in range(data.unit_types[unit_type].ability_count):
        candidate = data.unit_types[unit_type].abilities[index]
        if (
            data.unit_types[data.abilities[candidate].product].flags & flags.FLYING
            and data.abilities[candidate].category == records.MORPH
        ):
            lift = candidate
    land = orders.find_ability(data, data.abilities[lift].product if lift else unit_type, records.LAND)
    host_type = data.abilities[land].product if land else unit_type
    point = grid.snap_position(data, host_type, point[0], point[1])
    stays = not game.flags[slot] & flags.FLYING and not unit.order_count and point == (unit.x, unit.y)
    result = requirements.check_position(
        game, data, unit.owner, data.abilities[ability_id], point[0], point[1]
    )
    if result == action_results.SUCCESS and not stays and point != (unit.x, unit.y):
        result = placement.check_ordered_placement(game, data, unit.owner, host_type, point[0], point[1])
    if result != action_results.SUCCESS:
        return result
    if not stays:
        if not land:
            return action_results.NOT_SUPPORTED
        needs_lift = lift != records.NONE and not orders.is_morphing(data, unit)
        if needs_lift:
            issue_order(game, data, slot, lift, NO_UNIT, point, False)
        issue_order(game, data, slot, land, NO_UNIT, point, needs_lift)
        enable_ticking(game)
    result = issue_order(game, data, slot, ability_id, NO_UNIT, point, not stays)
    if result == action_results.SUCCESS:
        pay_for_last_order(game, data, slot)
    return result


@jitable
def order_boarding(game: GameState, data: MapData, passenger: int, slot: int) -> None:
    unit, move_ability = game.units[passenger], data.unit_types[game.unit_types[passenger]].move_ability
    if move_ability:
        issue_order(
            game, data, passenger, move_ability, slot, (game.units[slot].x, game.units[slot].y), False
        )
        unit.orders[unit.order_count - 1].is_boarding = True
        enable_ticking(game)


@jitable
def set_rally(game: GameState, slot: int, index: int, target: int, point: Point) -> None:
    rally = game.units[slot].rallies[index]
    rally.is_set, rally.target, rally.x, rally.y = target != slot, target, point[0], point[1]


@jitable
def cancel_activity(game: GameState, data: MapData, slot: int, category: int) -> None:
    unit = game.units[slot]
    if category == records.CANCEL_LAST:
        is_started = unit.orders[unit.order_count - 1].is_started
        orders.cancel_order(game, data, unit, unit.order_count - 1)
        if is_started or not unit.order_count:
            schedule_event(game, slot, READY, game.now)
            accounting.retry_blocked_production(game, unit.owner)
    elif orders.get_category(data, unit) != records.BUILD_ADD_ON:
        schedule_event(game, slot, CANCELED, game.now)
    elif unit.orders[0].is_started:
        schedule_event(game, unit.orders[0].target, CANCELED, game.now)
    else:
        orders.cancel_order(game, data, unit, 0)
