"""Attacks: the damage point, the cooldown, missiles, and the hit with its splash."""

import math

from hbot.game.tables import flags, records
from hbot.sim.jit import jitable
from hbot.sim.map_data import MapData
from hbot.sim.primitives import get_alliance, get_distance, get_slot, has_flags, sample_uniform
from hbot.sim.state import INSIDE, MAX_MISSILES, NO_UNIT, RESEARCHED, GameState, Record
from hbot.sim.systems import (
    casting,
    damage,
    path_following,
    spatial_index,
    steering,
    targeting,
    unit_stats,
    visibility,
)

MIN_ATTACK_DELAY, MAX_ATTACK_DELAY = -1.0, 2.0  # The random game loops that each attack adds.
AIM_LOOPS = 1.0  # This long before it can fire, a waiting unit reconsiders its target and turns to it.
SPLASH_QUERY_DEPTH = 1


@jitable
def attack_target(game: GameState, data: MapData, slot: int, weapon_id: int) -> None:
    """Spend one game loop on the engaged target, which is in range or was when the attack started."""
    unit, weapon, target = game.units[slot], data.weapons[weapon_id], game.units[slot].engaged_target
    x, y = path_following.get_position(game, data, target)
    distance, rate = get_distance(unit.x, unit.y, x, y), unit.stats[records.ATTACK_RATE]
    is_facing = (
        weapon.has_turret or weapon.fires_while_moving or distance == 0 or game.flags[slot] & INSIDE != 0
    )
    is_facing = is_facing or steering.turn_unit(unit, (x - unit.x) / distance, (y - unit.y) / distance)
    if is_facing and not unit.damage_point_time and game.now >= unit.cooldown_end_time:
        unit.damage_point_time = game.now + weapon.damage_point / rate
    if not 0 < unit.damage_point_time <= game.now:
        if is_facing and not (weapon.zone_radius or weapon.min_range or weapon.fires_while_moving):
            unit.wait_end_time = (unit.damage_point_time or unit.cooldown_end_time) - AIM_LOOPS
            weapon_range = targeting.get_weapon_range(game, data, slot, weapon_id)
            unit.wait_radius = weapon_range + unit.radius + game.units[target].radius
        return
    start_time, unit.damage_point_time = unit.damage_point_time - weapon.damage_point / rate, 0.0
    if unit_stats.is_dead(game, game.units[target]):
        return
    if not targeting.is_in_range(game, data, slot, weapon_id, target, weapon.range_slop):
        return
    delay = MIN_ATTACK_DELAY + (MAX_ATTACK_DELAY - MIN_ATTACK_DELAY) * sample_uniform(game)
    unit.cooldown_end_time = start_time + weapon.period / rate + delay
    if weapon.is_suicide:
        unit_stats.kill_unit(game, slot)  # Its death sets the weapon off.
        return
    visibility.reveal_attacker(game, data, slot, game.units[target].owner)
    missile = load_missile(game, data, slot, weapon_id, game.units[target].tag)
    if weapon.missile_speed and game.missile_count < MAX_MISSILES:
        missile.impact_time = game.now + distance / weapon.missile_speed
        game.missile_count += 1
    else:
        resolve_hit(game, data, missile, target)


@jitable
def load_missile(game: GameState, data: MapData, slot: int, weapon_id: int, target_tag: int) -> Record:
    """Fill the first unused missile, without counting it."""
    unit, weapon, missile = game.units[slot], data.weapons[weapon_id], game.missiles[game.missile_count]
    level = unit.stats[records.WEAPON_LEVEL]
    missile.weapon, missile.owner, missile.attacker_tag, missile.target_tag = (
        weapon_id,
        unit.owner,
        unit.tag,
        target_tag,
    )
    missile.origin_x, missile.origin_y = unit.x, unit.y
    missile.damage = weapon.damage + level * weapon.damage_per_level
    missile.bonus = weapon.bonus + level * weapon.bonus_per_level + unit.stats[records.WEAPON_BONUS]
    return missile


@jitable
def resolve_missiles(game: GameState, data: MapData) -> None:
    for index in range(game.missile_count - 1, -1, -1):
        missile = game.missiles[index]
        if missile.impact_time <= game.now:
            target = get_slot(game, missile.target_tag)
            if target != NO_UNIT and not game.flags[target] & INSIDE:
                resolve_hit(game, data, missile, target)
            game.missile_count -= 1
            game.missiles[index] = game.missiles[game.missile_count]


@jitable
def detonate_unit(game: GameState, data: MapData, slot: int) -> None:
    """Set off the suicide weapon of a unit that has died, if it has one."""
    unit, weapon_id = game.units[slot], data.unit_types[game.unit_types[slot]].weapons[0]
    if data.weapons[weapon_id].is_suicide:
        apply_splash(game, data, load_missile(game, data, slot, weapon_id, 0), NO_UNIT, unit.x, unit.y)


@jitable
def resolve_hit(game: GameState, data: MapData, missile: Record, target: int) -> None:
    weapon, attacker = data.weapons[missile.weapon], get_slot(game, missile.attacker_tag)
    x, y = path_following.get_position(game, data, target)
    damage_unit(game, data, missile, target, 1.0)
    if weapon.splash_shape == records.BOUNCE:
        bounce_missile(game, data, missile, target)
    elif weapon.splash_shape:
        apply_splash(game, data, missile, target, x, y)
    upgrade = weapon.hit_effect_upgrade
    if weapon.hit_effect and (not upgrade or game.players[missile.owner].upgrades[upgrade] == RESEARCHED):
        casting.queue_effects(game, data, weapon.hit_effect, missile.owner, attacker, target, (x, y), 0.0)
    if attacker != NO_UNIT:
        transport = game.units[attacker].transport_slot
        damage.call_for_help(game, data, target, attacker if transport == NO_UNIT else transport)


@jitable
def damage_unit(game: GameState, data: MapData, missile: Record, slot: int, fraction: float) -> None:
    weapon = data.weapons[missile.weapon]
    is_siege = weapon.structure_damage > 0 and game.flags[slot] & flags.STRUCTURE != 0
    amount = missile.damage + (missile.bonus if game.flags[slot] & weapon.bonus_flags else 0.0)
    amount = fraction * (weapon.structure_damage if is_siege else amount)
    if not weapon.is_melee:
        amount = max(amount - game.units[slot].stats[records.RANGED_ARMOR], damage.MIN_DAMAGE)
    for _ in range(max(weapon.attack_count, 1)):
        damage.apply_damage(
            game, data, missile.owner, slot, amount, fraction * weapon.shield_bonus, not is_siege
        )


@jitable
def is_splashed(game: GameState, data: MapData, missile: Record, slot: int) -> bool:
    weapon = data.weapons[missile.weapon]
    alliance = get_alliance(game, missile.owner, get_slot(game, missile.attacker_tag), slot)
    return alliance & (weapon.splash_alliances or records.ENEMY) != 0 and has_flags(
        game.flags[slot], weapon.filter
    )


@jitable
def apply_splash(game: GameState, data: MapData, missile: Record, target: int, x: float, y: float) -> None:
    """Damage the units, other than `target`, near a line segment. A circle is a segment of length 0."""
    weapon, length = data.weapons[missile.weapon], data.weapons[missile.weapon].splash_length
    distance = get_distance(missile.origin_x, missile.origin_y, x, y) + 1e-9
    dx, dy = (x - missile.origin_x) / distance, (y - missile.origin_y) / distance
    if weapon.splash_shape == records.AROUND_ATTACKER:
        x, y, length = missile.origin_x, missile.origin_y, 0.0
    elif weapon.splash_shape == records.ALONG_LINE:
        x, y = missile.origin_x + dx * length / 2, missile.origin_y + dy * length / 2
    elif weapon.splash_shape == records.ACROSS_LINE:
        dx, dy = -dy, dx
    else:
        length = 0.0
    max_radius = max(weapon.splash_radii[0], weapon.splash_radii[1], weapon.splash_radii[2])
    radius = length / 2 + max_radius + spatial_index.MAX_RADIUS
    for index in range(
        spatial_index.find_units(game, data, SPLASH_QUERY_DEPTH, spatial_index.BOTH_PLAYERS, x, y, radius)
    ):
        slot = data.neighbors[SPLASH_QUERY_DEPTH, index]
        if slot == target or not is_splashed(game, data, missile, slot):
            continue
        other_x, other_y = path_following.get_position(game, data, slot)
        offset = min(max((other_x - x) * dx + (other_y - y) * dy, -length / 2), length / 2)
        distance = get_distance(x + dx * offset, y + dy * offset, other_x, other_y) - game.units[slot].radius
        for ring in range(len(weapon.splash_radii)):
            if weapon.splash_radii[ring] and distance <= weapon.splash_radii[ring]:
                damage_unit(game, data, missile, slot, weapon.splash_fractions[ring])
                break


@jitable
def bounce_missile(game: GameState, data: MapData, missile: Record, target: int) -> None:
    weapon, source = data.weapons[missile.weapon], target
    for ring in range(len(weapon.splash_radii)):
        unit, best, best_distance = game.units[source], NO_UNIT, math.inf
        radius = weapon.splash_radii[ring] + unit.radius
        count = spatial_index.find_units(
            game, data, SPLASH_QUERY_DEPTH, spatial_index.BOTH_PLAYERS, unit.x, unit.y, radius
        )
        for index in range(count if weapon.splash_radii[ring] else 0):
            slot = data.neighbors[SPLASH_QUERY_DEPTH, index]
            distance = get_distance(unit.x, unit.y, game.units[slot].x, game.units[slot].y)
            if (
                slot != source
                and slot != target
                and distance < best_distance
                and is_splashed(game, data, missile, slot)
            ):
                best, best_distance = slot, distance
        if best == NO_UNIT:
            return
        damage_unit(game, data, missile, best, weapon.splash_fractions[ring])
        source = best
