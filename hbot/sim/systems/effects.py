"""Applying pending effects. Each opcode of `records` is one branch of `apply_effect`."""

import math

from hbot.game.tables import flags, records
from hbot.sim.action_results import SUCCESS
from hbot.sim.jit import jitable
from hbot.sim.map_data import MapData
from hbot.sim.primitives import get_distance, get_slot, passes_filter, sample_uniform
from hbot.sim.state import ENERGY, INSIDE, LIFE, NO_UNIT, SHIELDS, GameState, Point, Record
from hbot.sim.systems import (
    buffs,
    damage,
    grid,
    larvae,
    path_following,
    placement,
    smart_orders,
    spatial_index,
    steering,
    unit_lifecycle,
    unit_stats,
)

AREA_QUERY_DEPTH = 1


@jitable
def resolve_effects(game: GameState, data: MapData) -> None:
    """Effects keep their order, so that a chain applies from first to last."""
    kept_count = index = 0
    while index < game.effect_count:  # An effect may queue others.
        pending = game.effects[index]
        if pending.time <= game.now:
            resolve_effect(game, data, pending)
            pending.repeats_left -= 1
            pending.time += max(data.effects[pending.effect].period, 1.0)
        if pending.repeats_left:
            if kept_count != index:
                game.effects[kept_count] = pending
            kept_count += 1
        index += 1
    game.effect_count = kept_count


@jitable
def resolve_effect(game: GameState, data: MapData, pending: Record) -> None:
    effect = data.effects[pending.effect]
    caster, target = get_slot(game, pending.caster_tag), get_slot(game, pending.target_tag)
    if target != NO_UNIT:
        pending.x, pending.y = path_following.get_position(game, data, target)
    if caster != NO_UNIT:
        pending.origin_x, pending.origin_y = path_following.get_position(game, data, caster)
    recipient, center = target, (pending.x, pending.y)
    if effect.recipient == records.CASTER:
        recipient, center = caster, (pending.origin_x, pending.origin_y)
    elif effect.recipient == records.PARENT:  # A death effect's target is the dead unit's parent.
        center = pending.origin_x, pending.origin_y
    if effect.opcode == records.SPAWN:
        spawn_units(game, data, pending, caster, target, center)
    elif effect.radius and effect.opcode != records.REVEAL:
        radius = effect.radius + spatial_index.MAX_RADIUS
        for index in range(
            spatial_index.find_units(
                game, data, AREA_QUERY_DEPTH, spatial_index.BOTH_PLAYERS, center[0], center[1], radius
            )
        ):
            slot = data.neighbors[AREA_QUERY_DEPTH, index]
            x, y = path_following.get_position(game, data, slot)
            is_inside = get_distance(x, y, center[0], center[1]) <= effect.radius + game.units[slot].radius
            if is_inside and not (effect.excludes_target and slot == target):
                apply_effect(game, data, pending, caster, slot, center)
    elif recipient != NO_UNIT and not game.flags[recipient] & INSIDE:
        apply_effect(game, data, pending, caster, recipient, center)
    elif recipient == caster and caster != NO_UNIT and effect.opcode == records.APPLY_BUFF:
        apply_effect(game, data, pending, caster, recipient, center)  # Stim in a bunker.


@jitable
def apply_effect(
    game: GameState, data: MapData, pending: Record, caster: int, slot: int, center: Point
) -> None:
    effect, unit = data.effects[pending.effect], game.units[slot]
    opcode = effect.opcode
    if not passes_filter(game, effect.filter, pending.owner, caster, slot) or unit_stats.is_dead(game, unit):
        return
    if opcode == records.DAMAGE:
        amount = effect.amount + (effect.bonus if game.flags[slot] & effect.bonus_flags else 0.0)
        damage.apply_damage(
            game, data, pending.owner, slot, amount, effect.shield_bonus, effect.uses_armor != 0
        )
        if caster != NO_UNIT:
            damage.call_for_help(game, data, slot, caster)
    elif opcode == records.HEAL:
        unit.damage_taken -= pay_for_restoration(game, effect, pending.owner, caster, LIFE, unit.damage_taken)
    elif opcode == records.RESTORE_SHIELDS:
        unit.shield_damage -= pay_for_restoration(
            game, effect, pending.owner, caster, SHIELDS, unit.shield_damage
        )
    elif opcode == records.RESTORE_ENERGY:
        missing = data.unit_types[game.unit_types[slot]].max_energy - unit.energy
        unit.energy += pay_for_restoration(game, effect, pending.owner, caster, ENERGY, missing)
    elif opcode == records.DRAIN:
        drained = min(unit.energy, effect.amount)
        unit.energy -= drained
        drained_shields = min(effect.shield_bonus, unit_stats.get_shields(game, data, slot))
        unit.shield_damage += drained_shields
        damage.count_damage(game, pending.owner, slot, ENERGY, drained)
        damage.count_damage(game, pending.owner, slot, SHIELDS, drained_shields)
        if effect.shield_bonus:
            unit.last_damage_time = game.now
        if drained * effect.bonus:
            damage.apply_damage(game, data, pending.owner, slot, drained * effect.bonus, 0.0, False)
    elif opcode == records.APPLY_BUFF:
        buffs.apply_buff(game, data, slot, effect.buff, pending)
    elif opcode == records.REMOVE_BUFF:
        index = unit_stats.find_buff(unit, effect.buff)
        if index >= 0:
            buffs.remove_buff(game, data, slot, index)
    elif opcode == records.TELEPORT or opcode == records.RECALL:
        x, y = (
            (pending.x, pending.y)
            if effect.recipient == records.CASTER
            else (pending.origin_x, pending.origin_y)
        )
        if opcode == records.RECALL:
            x, y = x + unit.x - center[0], y + unit.y - center[1]
        unit_lifecycle.teleport_unit(game, data, slot, x, y)
    elif opcode == records.KNOCKBACK:
        knock_back(game, data, slot, center, effect.amount)
    elif opcode == records.KILL:
        unit_stats.kill_unit(game, slot)


@jitable
def pay_for_restoration(
    game: GameState, effect: Record, owner: int, caster: int, vital: int, missing: float
) -> float:
    """Return the points to restore, after charging the caster for them and counting them as healed."""
    points = min(effect.amount, missing)
    if effect.energy_per_point:
        energy = game.units[caster].energy if caster != NO_UNIT else 0.0
        points = min(points, energy / effect.energy_per_point)
        if points > 0:
            game.units[caster].energy = max(energy - points * effect.energy_per_point, 0.0)
    game.players[owner].total_healed[vital] += points
    return points


@jitable
def knock_back(game: GameState, data: MapData, slot: int, center: Point, length: float) -> None:
    unit = game.units[slot]
    if unit.stats[records.SPEED] <= 0:
        return
    x, y = path_following.get_position(game, data, slot)
    unit_lifecycle.teleport_unit(game, data, slot, x, y)
    distance = get_distance(x, y, center[0], center[1]) + 1e-9
    for _ in range(int(2 * length)):
        steering.shift_unit(game, data, slot, (x - center[0]) / distance / 2, (y - center[1]) / distance / 2)


@jitable
def spawn_units(
    game: GameState, data: MapData, pending: Record, caster: int, target: int, center: Point
) -> None:
    effect = data.effects[pending.effect]
    type_data = data.unit_types[effect.unit_type]
    for _ in range(max(effect.count, 1)):
        if type_data.flags & flags.LARVA:
            if target != NO_UNIT:
                larvae.spawn_larva(game, data, target)
            continue
        x, y = grid.snap_position(data, effect.unit_type, center[0], center[1])
        if effect.count > 1:
            angle = 2 * math.pi * sample_uniform(game)
            x, y = x + 0.5 * math.cos(angle), y + 0.5 * math.sin(angle)
        x, y = grid.clamp_to_playable_area(data, x, y)
        if (
            type_data.width
            and placement.check_placement(game, data, pending.owner, effect.unit_type, x, y) != SUCCESS
        ):
            return
        if type_data.flags & flags.WORKER and not grid.is_pathable(game, x, y):
            x, y = grid.find_adjacent_cell(game, grid.get_cell_box(x, y), pending.origin_x, pending.origin_y)
        elif not type_data.flags & flags.FLYING and not type_data.width:
            x, y = grid.find_pathable_position(game, x, y)
        slot = unit_lifecycle.create_unit(game, data, effect.unit_type, pending.owner, x, y, 1.0)
        if slot == NO_UNIT:
            return
        game.units[slot].parent_slot, game.units[slot].is_pushed = caster, 1
        if effect.orders_spawn:
            smart_orders.issue_smart_order(game, data, slot, target, pending.x, pending.y)
            if target == NO_UNIT and type_data.weapon_count and game.units[slot].order_count:
                game.units[slot].orders[0].ability = type_data.attack_ability
