"""Abilities that a unit uses without an order."""

import math

from hbot.game.tables import flags, records
from hbot.sim.jit import jitable
from hbot.sim.map_data import MapData
from hbot.sim.primitives import get_distance, get_opponent, passes_filter
from hbot.sim.scheduling import schedule_event
from hbot.sim.state import IDLE, NO_UNIT, READY, TICKED, GameState, Record
from hbot.sim.systems import casting, orders, smart_orders, spatial_index, unit_stats, visibility


@jitable
def update_autocasts(game: GameState, data: MapData, slot: int) -> None:
    unit, type_data = game.units[slot], data.unit_types[game.unit_types[slot]]
    for index in range(type_data.autocast_count):
        ability_id = type_data.abilities[index]
        ability = data.abilities[ability_id]
        if ability.autocast == records.WHEN_DAMAGED or not casting.can_autocast(game, data, slot, index):
            continue
        category = orders.get_category(data, unit)
        is_idle = not unit.order_count and (unit.state == IDLE or unit.state == TICKED)
        if ability.category != records.CAST:
            target = find_target(game, data, slot, ability) if is_idle else NO_UNIT
            if is_idle and (target != NO_UNIT or ability.autocast == records.WHEN_IDLE):
                orders.append_order(unit, ability_id, target, unit.x, unit.y)
                schedule_event(game, slot, READY, game.now)
        elif category != records.MOVE and category != records.CAST and not orders.is_locked(game, data, slot):
            cast_automatically(game, data, slot, ability_id)


@jitable
def cast_automatically(game: GameState, data: MapData, slot: int, ability_id: int) -> None:
    unit, ability = game.units[slot], data.abilities[ability_id]
    target = find_target(game, data, slot, ability)
    if (
        ability.autocast == records.ON_INJURED_ALLY
        and not data.unit_types[game.unit_types[slot]].weapon_count
    ):
        unit.engaged_target, game.is_awake[slot] = target, game.is_awake[slot] or target != NO_UNIT
    if target == NO_UNIT:
        return
    other = game.units[target]
    distance = get_distance(unit.x, unit.y, other.x, other.y) - unit.radius - other.radius
    if ability.autocast != records.ON_INJURED_ALLY or distance <= ability.range:
        delay = 0.0 if ability.is_repeating else ability.duration
        casting.cast_ability(game, data, slot, ability_id, target, (other.x, other.y), delay)


@jitable
def find_target(game: GameState, data: MapData, slot: int, ability: Record) -> int:
    unit, best, limit = game.units[slot], NO_UNIT, max(ability.autocast_range, 0.0) or ability.range
    if ability.autocast == records.WHEN_IDLE or (
        ability.autocast != records.ON_INJURED_ALLY and not unit.has_enemy_nearby
    ):
        return NO_UNIT
    owner = unit.owner if ability.autocast == records.ON_INJURED_ALLY else get_opponent(unit.owner)
    radius, best_distance = limit + unit.radius + game.max_radii[owner], math.inf
    for index in range(spatial_index.find_units(game, data, 0, 1 << owner, unit.x, unit.y, radius)):
        other_slot = data.neighbors[0, index]
        other = game.units[other_slot]
        if owner == unit.owner and not (other.damage_taken or other.shield_damage):
            continue
        distance = get_distance(unit.x, unit.y, other.x, other.y) - unit.radius - other.radius
        if distance > limit or not is_candidate(game, data, slot, ability, other_slot):
            continue
        if other_slot == unit.engaged_target:
            return other_slot
        if distance < best_distance and ability.autocast != records.ON_ENGAGED_TARGET:
            best, best_distance = other_slot, distance
    return best


@jitable
def is_candidate(game: GameState, data: MapData, slot: int, ability: Record, target: int) -> bool:
    owner = game.units[slot].owner
    if target == slot or not passes_filter(game, ability.filter, owner, slot, target):
        return False
    if game.flags[target] & flags.INVULNERABLE or unit_stats.is_dead(game, game.units[target]):
        return False
    if ability.category == records.REPAIR:
        return smart_orders.is_repairable(game, slot, target)
    if is_claimed(game, data, ability, target):
        return False
    if ability.autocast == records.ON_INJURED_ALLY:
        return can_restore(game, data, slot, ability, target)
    return visibility.is_targetable(game, data, owner, target)


@jitable
def is_claimed(game: GameState, data: MapData, ability: Record, target: int) -> bool:
    """Whether another caster's use of `ability` is pending or active on `target`."""
    effect, other = data.effects[ability.effect], game.units[target]
    if effect.recipient != records.TARGET:
        return False
    for index in range(game.effect_count):
        if game.effects[index].effect == ability.effect and game.effects[index].target_tag == other.tag:
            return True
    return unit_stats.find_buff(other, effect.buff) >= 0


@jitable
def can_restore(game: GameState, data: MapData, slot: int, ability: Record, target: int) -> bool:
    other, effect = game.units[target], data.effects[ability.effect]
    missing = other.shield_damage if effect.opcode == records.RESTORE_SHIELDS else other.damage_taken
    return missing > 0 and other.build_progress >= 1 and game.units[slot].energy >= effect.energy_per_point
