"""Which weapon a unit uses on a target, and which target it acquires by itself."""

import math

from hbot.game.tables import flags, records
from hbot.sim.jit import jitable
from hbot.sim.map_data import MapData
from hbot.sim.primitives import get_distance, get_opponent, has_flags
from hbot.sim.state import LOADED, NO_UNIT, GameState
from hbot.sim.systems import orders, path_following, spatial_index, unit_stats, visibility

MELEE_RANGE = 0.1  # Of a blinded unit.
BUNKER_RANGE_BONUS = 1.0
COMBAT_PRIORITY = 20  # The target priority of units and armed structures.
THREAT_RANK, PRIORITY_RANK, NON_WORKER_RANK, MAIN_WEAPON_RANK = 1024, 4, 2, 1
TOP_RANK = THREAT_RANK + COMBAT_PRIORITY * PRIORITY_RANK + NON_WORKER_RANK + MAIN_WEAPON_RANK


@jitable
def select_weapon(game: GameState, data: MapData, slot: int, target: int) -> int:
    """Return the unit's first weapon that can hit `target`, or `NONE`."""
    type_data = data.unit_types[game.unit_types[slot]]
    if game.flags[target] & flags.INVULNERABLE:
        return records.NONE
    for index in range(type_data.weapon_count):
        weapon = data.weapons[type_data.weapons[index]]
        is_enabled = not weapon.needs_enabling or game.flags[slot] & flags.WEAPON_ENABLED != 0
        if is_enabled and has_flags(game.flags[target], weapon.filter):
            return type_data.weapons[index]
    return records.NONE


@jitable
def get_weapon_range(game: GameState, data: MapData, slot: int, weapon_id: int) -> float:
    unit, weapon = game.units[slot], data.weapons[weapon_id]
    if weapon.is_melee:
        return weapon.range
    if game.flags[slot] & flags.BLINDED:
        return MELEE_RANGE
    weapon_range = weapon.range + unit.stats[records.WEAPON_RANGE]
    if unit.state == LOADED and unit.transport_slot != NO_UNIT:
        weapon_range += BUNKER_RANGE_BONUS + game.units[unit.transport_slot].radius - unit.radius
    return weapon_range


@jitable
def is_in_range(game: GameState, data: MapData, slot: int, weapon_id: int, target: int, slop: float) -> bool:
    unit, weapon = game.units[slot], data.weapons[weapon_id]
    if weapon.zone_radius:
        x, y = path_following.get_position(game, data, target)
        return get_distance(unit.anchor_x, unit.anchor_y, x, y) <= weapon.zone_radius + slop
    distance = path_following.get_edge_distance(game, data, slot, target)
    if weapon.min_range and distance < weapon.min_range:
        return False
    return distance <= get_weapon_range(game, data, slot, weapon_id) + slop


@jitable
def rank_target(game: GameState, data: MapData, slot: int, weapon: int, target: int) -> int:
    """A threat comes first, then the target priority, then fighters, then the main weapon's targets."""
    if orders.get_category(data, game.units[target]) == records.REPAIR:
        target = game.units[target].orders[0].target  # A repairer takes the rank of what it repairs.
    other, is_worker = game.units[target], game.flags[target] & flags.WORKER != 0
    is_passive = other.build_progress < 1 or (
        is_worker and orders.get_category(data, other) != records.ATTACK
    )
    is_threat = not is_passive and (
        select_weapon(game, data, target, slot) != records.NONE
        or (game.flags[target] & flags.PASSENGERS_ATTACK != 0 and other.cargo_used > 0)
    )
    return (
        THREAT_RANK * is_threat
        + PRIORITY_RANK * data.unit_types[game.unit_types[target]].target_priority
        + NON_WORKER_RANK * (not is_worker)
        + MAIN_WEAPON_RANK * (weapon == data.unit_types[game.unit_types[slot]].weapons[0])
    )


@jitable
def get_scan_range(game: GameState, data: MapData, slot: int) -> float:
    """Return the largest edge distance at which the unit acquires a target."""
    type_data, scan_range = data.unit_types[game.unit_types[slot]], 0.0
    for index in range(type_data.weapon_count):
        weapon = data.weapons[type_data.weapons[index]]
        weapon_range = get_weapon_range(game, data, slot, type_data.weapons[index]) + weapon.zone_radius
        margin = 0.5 if weapon.scan_range > weapon.range else 0.0  # It grows with range upgrades.
        scan_range = max(scan_range, weapon.scan_range, weapon_range + margin)
    return scan_range


@jitable
def acquire_target(game: GameState, data: MapData, slot: int, can_chase: bool) -> int:
    """Keep a target that is in weapon range, unless one of higher rank is too. Otherwise take the best."""
    unit = game.units[slot]
    best, best_rank, best_distance, is_engaged = unit.engaged_target, -1, math.inf, False
    if best != NO_UNIT:
        weapon = select_weapon(game, data, slot, best)
        if not is_valid_target(game, data, slot, weapon, best) or game.units[best].owner == unit.owner:
            best = NO_UNIT
        elif is_in_range(game, data, slot, weapon, best, 0.0):
            best_rank, best_distance, is_engaged = (
                rank_target(game, data, slot, weapon, best),
                -math.inf,
                True,
            )
            if best_rank >= TOP_RANK:
                return best
        elif not can_chase or not is_worth_chasing(game, data, slot, best):
            best = NO_UNIT
    scan_range = get_scan_range(game, data, slot)
    if not scan_range:
        return NO_UNIT
    opponent = get_opponent(unit.owner)
    radius = scan_range + unit.radius + game.max_radii[opponent] + 1e-3  # The index rounds positions.
    for index in range(spatial_index.find_units(game, data, 0, 1 << opponent, unit.x, unit.y, radius)):
        other_slot = data.neighbors[0, index]
        other = game.units[other_slot]
        distance = get_distance(unit.x, unit.y, other.x, other.y) - unit.radius - other.radius
        if distance > scan_range or (best_rank >= TOP_RANK and distance >= best_distance):
            continue
        weapon = select_weapon(game, data, slot, other_slot)
        if not is_valid_target(game, data, slot, weapon, other_slot):
            continue
        if (is_engaged or not can_chase) and not is_in_range(game, data, slot, weapon, other_slot, 0.0):
            continue
        rank = rank_target(game, data, slot, weapon, other_slot)
        has_priority = data.unit_types[game.unit_types[other_slot]].target_priority > 0
        if has_priority and (rank > best_rank or (rank == best_rank and distance < best_distance)):
            best, best_rank, best_distance = other_slot, rank, distance
    return best


@jitable
def is_valid_target(game: GameState, data: MapData, slot: int, weapon: int, target: int) -> bool:
    if weapon == records.NONE or unit_stats.is_dead(game, game.units[target]):
        return False
    return visibility.is_targetable(game, data, game.units[slot].owner, target)


@jitable
def is_worth_chasing(game: GameState, data: MapData, slot: int, target: int) -> bool:
    limit = max(game.units[slot].stats[records.SIGHT_RANGE], get_scan_range(game, data, target) + 4.0)
    return path_following.get_edge_distance(game, data, slot, target) <= limit
