"""One game loop of a ticked unit: following its first order, and fighting."""

from hbot.game.tables import flags, records
from hbot.sim import action_results
from hbot.sim.jit import jitable
from hbot.sim.map_data import MapData
from hbot.sim.primitives import get_distance, is_within
from hbot.sim.scheduling import schedule_event
from hbot.sim.state import ARRIVED, INSIDE, LIFE, LOADED, NO_UNIT, READY, TICKED, GameState
from hbot.sim.systems import (
    accounting,
    construction,
    orders,
    path_following,
    pathfinding,
    steering,
    targeting,
    transport,
    visibility,
    weapons,
)

LEASH_RADIUS = 21.0  # An idle unit that chases this far from its post returns to it.
BLOCKED_LOOPS = 48  # For which a unit that could not reach a target attacks only what is in range.
CONTACT_DISTANCE = 0.2
REPAIR_RANGE, REPAIR_COST_FRACTION = 0.5, 0.25


@jitable
def is_ticked(game: GameState, data: MapData, slot: int) -> bool:
    """Whether the unit follows its first order, or idles, tick by tick instead of by events."""
    unit, unit_flags = game.units[slot], game.flags[slot]
    if not game.needs_tick or data.unit_types[game.unit_types[slot]].width or not unit.owner:
        return False
    if not unit_flags & flags.WORKER or unit_flags & flags.STUNNED or unit.stats[records.SPEED] <= 0:
        return True
    category = orders.get_category(data, unit)
    if category == records.MOVE:
        return unit.orders[0].is_boarding
    is_scheduled = category == records.GATHER or category == records.RETURN or category == records.BUILD
    return category != records.NONE and not is_scheduled


@jitable
def update_unit(game: GameState, data: MapData, slot: int) -> None:
    unit = game.units[slot]
    if game.flags[slot] & flags.STUNNED or unit.build_progress < 1 or is_waiting_to_fire(game, slot):
        return
    unit.wait_end_time = 0.0
    if unit.state != TICKED:
        if unit.state == LOADED or data.unit_types[game.unit_types[slot]].width:
            fight_enemies(game, data, slot, False)
        return
    if game.flags[slot] & flags.WORKER and not is_ticked(game, data, slot):
        schedule_event(game, slot, READY, game.now)
        return
    category = orders.get_category(data, unit)
    unit.movement_state = steering.HOLDING if category == records.HOLD else steering.STANDING
    if category == records.NONE or category == records.HOLD:
        guard_position(game, data, slot, category == records.NONE)
    elif category == records.ATTACK or category == records.PATROL or category == records.MOVE:
        follow_movement_order(game, data, slot, category)
    else:
        approach_order_target(game, data, slot, category)
    if unit.movement_state == steering.MOVING or (
        unit.is_pushed and unit.movement_state == steering.STANDING
    ):
        unit.is_pushed = 0
        steering.resolve_collisions(game, data, slot)


@jitable
def is_waiting_to_fire(game: GameState, slot: int) -> bool:
    """Between two shots, a unit has nothing to do while its target stays in range."""
    unit = game.units[slot]
    if unit.engaged_target == NO_UNIT or game.now >= unit.wait_end_time or game.flags[slot] & flags.FLYING:
        return False
    other = game.units[unit.engaged_target]
    return not game.flags[unit.engaged_target] & INSIDE and is_within(
        unit.x, unit.y, other.x, other.y, unit.wait_radius
    )


@jitable
def guard_position(game: GameState, data: MapData, slot: int, can_chase: bool) -> None:
    unit, move_ability = game.units[slot], data.unit_types[game.unit_types[slot]].move_ability
    if not fight_enemies(game, data, slot, can_chase):
        game.is_awake[slot] = unit.has_enemy_nearby != 0 or unit.is_pushed != 0
    elif (
        can_chase
        and move_ability
        and get_distance(unit.x, unit.y, unit.anchor_x, unit.anchor_y) > LEASH_RADIUS
    ):
        orders.append_order(unit, move_ability, NO_UNIT, unit.anchor_x, unit.anchor_y)
        unit.engaged_target, unit.damage_point_time = NO_UNIT, 0.0


@jitable
def follow_movement_order(game: GameState, data: MapData, slot: int, category: int) -> None:
    unit = game.units[slot]
    order = unit.orders[0]
    if order.target != NO_UNIT:
        if visibility.is_targetable(game, data, unit.owner, order.target):
            order.x, order.y = path_following.get_position(game, data, order.target)
        else:
            order.target, order.is_boarding = NO_UNIT, False  # It goes on to the last known position.
    if category != records.MOVE:
        if fight_enemies(game, data, slot, True):
            return
    elif data.weapons[data.unit_types[game.unit_types[slot]].weapons[0]].fires_while_moving:
        fight_enemies(game, data, slot, False)
        unit.movement_state = steering.STANDING
    goal_type = records.NONE
    if order.target != NO_UNIT:
        goal_type = game.unit_types[order.target]
        limit = transport.get_load_range(game, data, order.target) if order.is_boarding else CONTACT_DISTANCE
        if path_following.get_edge_distance(game, data, slot, order.target) <= limit:
            if order.is_boarding:
                schedule_event(game, slot, ARRIVED, game.now)
            elif game.units[order.target].stats[records.SPEED] <= 0 or unit.order_count > 1:
                orders.finish_order(game, slot)
            elif category == records.MOVE and game.units[order.target].owner == unit.owner:
                fight_enemies(game, data, slot, False)
            return  # It keeps following a mobile target.
    if not steering.step_toward(game, data, slot, goal_type, order.x, order.y):
        return
    if category == records.PATROL and unit.order_count == 1 and unit.stats[records.SPEED] > 0:
        order.x, order.y, unit.anchor_x, unit.anchor_y = unit.anchor_x, unit.anchor_y, order.x, order.y
    else:
        orders.finish_order(game, slot)


@jitable
def fight_enemies(game: GameState, data: MapData, slot: int, can_chase: bool) -> bool:
    """Attack or chase the ordered or acquired target, and return whether there is one."""
    unit = game.units[slot]
    can_chase = can_chase and unit.stats[records.SPEED] > 0
    if game.flags[slot] & flags.DISARMED:
        unit.damage_point_time = 0.0
        return can_chase and unit.engaged_target != NO_UNIT  # It keeps its distance.
    if not data.unit_types[game.unit_types[slot]].weapon_count:
        return can_chase and support_ally(game, data, slot)
    target = unit.orders[0].target if orders.get_category(data, unit) == records.ATTACK else NO_UNIT
    is_ordered = target != NO_UNIT and visibility.is_targetable(game, data, unit.owner, target)
    if is_ordered:
        unit.engaged_target = target
    elif unit.owner == data.passive_player:
        unit.engaged_target = NO_UNIT
    elif not unit.damage_point_time and (unit.has_enemy_nearby or unit.engaged_target != NO_UNIT):
        unit.engaged_target = targeting.acquire_target(
            game, data, slot, can_chase and game.now >= unit.blocked_end_time
        )
    target = unit.engaged_target
    weapon = targeting.select_weapon(game, data, slot, target) if target != NO_UNIT else records.NONE
    if not weapon:
        unit.engaged_target, unit.damage_point_time = NO_UNIT, 0.0
        return False
    if unit.damage_point_time or targeting.is_in_range(game, data, slot, weapon, target, 0.0):
        unit.movement_state = steering.STANDING if game.flags[slot] & flags.FLYING else steering.HOLDING
        unit.is_pushed |= game.flags[slot] & flags.FLYING != 0
        weapons.attack_target(game, data, slot, weapon)
    elif can_chase and is_beside_structure(game, data, slot, target):
        steering.slide_toward(game, data, slot, target)
    elif can_chase:
        x, y = path_following.get_position(game, data, target)
        is_stopped = steering.step_toward(game, data, slot, game.unit_types[target], x, y)
        if is_stopped and unit.path_status == pathfinding.UNREACHABLE:
            unit.blocked_end_time = game.now + BLOCKED_LOOPS
            if is_ordered:
                unit.orders[0].target = NO_UNIT
    elif is_ordered and unit.stats[records.SPEED] <= 0:
        orders.pop_order(game, unit, 0)
    return True


@jitable
def is_beside_structure(game: GameState, data: MapData, slot: int, target: int) -> bool:
    """A path ends at the center of any adjacent cell, which may be out of melee range."""
    has_footprint = data.unit_types[game.unit_types[target]].width > 0
    return has_footprint and path_following.get_edge_distance(game, data, slot, target) < 1.0


@jitable
def support_ally(game: GameState, data: MapData, slot: int) -> bool:
    """A healer stays within range of the ally that `autocast` engaged it with."""
    unit, type_data = game.units[slot], data.unit_types[game.unit_types[slot]]
    target = unit.engaged_target
    if target == NO_UNIT or game.units[target].owner != unit.owner or not type_data.autocast_count:
        unit.engaged_target = NO_UNIT
        return False
    if (
        path_following.get_edge_distance(game, data, slot, target)
        > data.abilities[type_data.abilities[0]].range - 0.5
    ):
        x, y = path_following.get_position(game, data, target)
        steering.step_toward(game, data, slot, game.unit_types[target], x, y)
    return True


@jitable
def approach_order_target(game: GameState, data: MapData, slot: int, category: int) -> None:
    """Move into range for any other order, and leave its execution to the `ARRIVED` event."""
    unit = game.units[slot]
    order = unit.orders[0]
    ability, target = data.abilities[order.ability], order.target
    if category == records.MERGE:
        target = construction.find_merge_partner(game, data, slot)
    elif target != NO_UNIT and game.units[target].transport_slot == slot:
        orders.finish_order(game, slot)
        return
    elif target != NO_UNIT and not visibility.is_targetable(game, data, unit.owner, target):
        orders.fail_order(game, data, unit, action_results.INVALID_TARGET)
        schedule_event(game, slot, READY, game.now)
        return
    limit, goal_type = max(ability.range, CONTACT_DISTANCE), records.NONE
    if target != NO_UNIT:
        (order.x, order.y), goal_type = (
            path_following.get_position(game, data, target),
            game.unit_types[target],
        )
        limit = max(limit, REPAIR_RANGE) + unit.radius + game.units[target].radius
    elif category == records.BUILD:
        limit += unit.radius + data.unit_types[ability.product].radius
    elif category == records.LAND or category == records.UNLOAD:
        limit = CONTACT_DISTANCE
    if get_distance(unit.x, unit.y, order.x, order.y) > limit:
        if steering.step_toward(game, data, slot, goal_type, order.x, order.y):
            is_adjacent = unit.path_status == pathfinding.COMPLETE and unit.stats[records.SPEED] > 0
            if is_adjacent and category != records.REPAIR:
                schedule_event(game, slot, ARRIVED, game.now)
            elif not is_adjacent:
                orders.fail_order(game, data, unit, action_results.UNREACHABLE)
                schedule_event(game, slot, READY, game.now)
    elif category == records.REPAIR:
        repair_target(game, data, slot, target)
    else:
        channel_loops = ability.duration if category == records.CAST and not ability.is_repeating else 0.0
        schedule_event(game, slot, ARRIVED, game.now + channel_loops)


@jitable
def repair_target(game: GameState, data: MapData, slot: int, target: int) -> None:
    unit, other, type_data = game.units[slot], game.units[target], data.unit_types[game.unit_types[target]]
    player, max_health = game.players[unit.owner], other.stats[records.MAX_HEALTH]
    fraction = min(1 / max(type_data.repair_time, 1.0), other.damage_taken / max_health)
    # Resources are integers, so it pays whenever the accumulated cost passes one.
    before, after = (
        REPAIR_COST_FRACTION * other.repair_progress,
        REPAIR_COST_FRACTION * (other.repair_progress + fraction),
    )
    minerals = int(after * type_data.minerals) - int(before * type_data.minerals)
    vespene = int(after * type_data.vespene) - int(before * type_data.vespene)
    if fraction <= 0 or minerals > player.minerals or vespene > player.vespene:
        orders.finish_order(game, slot)
        return
    accounting.spend_resources(player, minerals, vespene)
    other.repair_progress += fraction
    player.total_healed[LIFE] += fraction * max_health
    other.damage_taken = max(other.damage_taken - fraction * max_health - 1e-9, 0.0)
    unit.movement_state = steering.HOLDING
