"""Creating a unit, changing its type and removing it."""

import math

import numpy as np

from hbot.game.spawns import MAX_UNITS
from hbot.game.tables import flags, records
from hbot.sim.jit import jitable
from hbot.sim.map_data import MapData
from hbot.sim.primitives import ANY_OWNER, find_nearest_unit
from hbot.sim.scheduling import enable_ticking, schedule_event, set_untimed_state
from hbot.sim.state import (
    BUILDING,
    IDLE,
    INSIDE,
    MAX_REPORTED_DEATHS,
    NO_UNIT,
    READY,
    WALKING,
    GameState,
    UnitState,
)
from hbot.sim.systems import accounting, grid, orders, path_following, spatial_index, unit_stats, visibility

FIRST_TAG = 1 << 32  # The real game's tags need 64 bits too.
MINERAL_SEARCH_RADIUS = 10.0  # How far a worker looks for another mineral field.
CREEP_GROWS, CREEP_RECEDES = 1, 2  # Bits of `has_stale_creep`.
_TICKED_FLAGS = flags.FLYING | flags.JUMPS_CLIFFS | flags.CLOAKED | flags.HAS_ENERGY | flags.HAS_SHIELDS


@jitable
def create_unit(
    game: GameState, data: MapData, unit_type: int, owner: int, x: float, y: float, build_progress: float
) -> int:
    """Return the new unit's slot, or `NO_UNIT` and set `failed_spawn_type` if the game is full."""
    slot = 0
    while slot < game.slot_limit and game.flags[slot]:
        slot += 1
    if slot == MAX_UNITS:
        game.failed_spawn_type = game.failed_spawn_type or unit_type
        return NO_UNIT
    game.slot_limit, game.spawn_count = max(game.slot_limit, slot + 1), game.spawn_count + 1
    unit, type_data = game.units[slot], data.unit_types[unit_type]
    clear_unit(unit)
    unit.tag, unit.owner = FIRST_TAG + game.spawn_count * MAX_UNITS + slot, owner
    unit.x, unit.y, unit.anchor_x, unit.anchor_y, unit.build_progress = x, y, x, y, build_progress
    unit.resource_amount, unit.energy = type_data.resource_amount, type_data.initial_energy
    unit.construction_time = max(data.abilities[type_data.creation_ability].duration, 1.0)
    game.flags[slot], game.is_awake[slot], game.index_nodes[slot].bucket = 0, False, spatial_index.NO_BUCKET
    add_to_game(game, data, slot, unit_type)
    if not type_data.width and game.needs_tick:
        schedule_event(game, slot, READY, game.now)
    return slot


@jitable
def clear_unit(unit: UnitState) -> None:
    unit.state = unit.order_count = unit.is_scheduled = unit.cargo = unit.is_returning = unit.source_type = 0
    unit.partner_slot = unit.resource_slot = unit.townhall_slot = unit.route_from = unit.route_to = NO_UNIT
    unit.parent_slot = unit.add_on_slot = unit.transport_slot = unit.engaged_target = NO_UNIT
    unit.velocity_x = unit.velocity_y = unit.release_time = unit.claim_end_time = unit.damage_taken = 0.0
    unit.cooldown_end_time = unit.damage_point_time = unit.replan_time = unit.shield_damage = 0.0
    unit.avoidance_end_time = unit.avoidance_direction = unit.next_help_time = unit.reveal_end_time = 0.0
    unit.blocked_end_time = unit.repair_progress = unit.larva_progress = unit.creep_radius = 0.0
    unit.production_time = unit.production_rate = unit.wait_end_time = 0.0
    unit.cargo_used = unit.is_supply_blocked = unit.is_detected = unit.buff_count = unit.waypoint_index = 0
    unit.movement_state = unit.is_pushed = unit.toggled_autocasts = 0
    unit.is_powered = unit.has_enemy_nearby = 1
    unit.face_x, unit.face_y = 0.0, -1.0
    unit.last_damage_time, unit.goal_x = -math.inf, math.inf
    for index in range(len(unit.ability_ready_times)):
        unit.ability_ready_times[index] = 0.0
    for index in range(len(unit.rallies)):
        unit.rallies[index].is_set, unit.rallies[index].target = 0, NO_UNIT


@jitable
def add_to_game(game: GameState, data: MapData, slot: int, unit_type: int) -> None:
    unit, type_data = game.units[slot], data.unit_types[unit_type]
    game.unit_types[slot] = unit_type
    unit_stats.compute_stats(game, data, slot)
    accounting.count_unit(game, data, slot, 1)
    unit.expiry_time = game.now + type_data.lifetime if type_data.lifetime else math.inf
    for index in range(type_data.ability_count):
        ability = data.abilities[type_data.abilities[index]]
        if ability.initial_cooldown:
            unit.ability_ready_times[ability.cooldown_index] = game.now + ability.initial_cooldown
    if type_data.flags & flags.RESOURCE:
        game.resource_slot_limit = max(game.resource_slot_limit, slot + 1)
    if type_data.flags & flags.TOWNHALL:
        game.townhall_slot_limit = max(game.townhall_slot_limit, slot + 1)
        game.townhall_bits[slot >> 6] |= np.int64(1) << (slot & 63)
    if type_data.creep_radius:
        game.has_stale_creep |= CREEP_GROWS
    changes_over_time = type_data.lifetime or type_data.stats[records.HEALTH_REGENERATION]
    is_armed_structure = type_data.width and type_data.weapon_count
    if unit.owner == 2 or type_data.pickup_radius or type_data.flags & _TICKED_FLAGS:
        enable_ticking(game)
    if unit.owner and (changes_over_time or is_armed_structure):
        enable_ticking(game)
    spatial_index.raise_max_radii(game, data, slot)
    spatial_index.reindex_unit(game, slot)
    if type_data.width:
        occupy_footprint(game, data, slot)


@jitable
def subtract_from_game(game: GameState, data: MapData, slot: int) -> None:
    accounting.count_unit(game, data, slot, -1)
    if grid.has_own_footprint(data, game.unit_types[slot]):
        grid.rasterize_footprint(game, data, slot, False)


@jitable
def change_type(game: GameState, data: MapData, slot: int, unit_type: int) -> None:
    """The unit keeps its tag, its orders and the damage that it has taken."""
    unit, old_data = game.units[slot], data.unit_types[game.unit_types[slot]]
    subtract_from_game(game, data, slot)
    if not old_data.max_energy:
        unit.energy = data.unit_types[unit_type].initial_energy
    unit.damage_taken *= min(
        data.unit_types[unit_type].stats[records.MAX_HEALTH] / old_data.stats[records.MAX_HEALTH], 1.0
    )
    unit.engaged_target, unit.damage_point_time, unit.toggled_autocasts = NO_UNIT, 0.0, 0
    add_to_game(game, data, slot, unit_type)
    if not game.flags[slot] & flags.FLYING and not data.unit_types[unit_type].width:
        unit.x, unit.y = grid.find_pathable_position(game, unit.x, unit.y)
    if old_data.flags & flags.TOWNHALL and not game.flags[slot] & flags.TOWNHALL:
        for other in range(game.slot_limit):
            if game.flags[other] & flags.WORKER and game.units[other].townhall_slot == slot:
                clear_townhall(game, data, other)
    accounting.retry_blocked_production(game, unit.owner)


@jitable
def refresh_stats(game: GameState, data: MapData, slot: int) -> None:
    accounting.count_unit(game, data, slot, -1)
    unit_stats.compute_stats(game, data, slot)
    accounting.count_unit(game, data, slot, 1)


@jitable
def occupy_footprint(game: GameState, data: MapData, structure: int) -> None:
    """Units under the structure move aside, and walkers whose paths it blocks plan again."""
    grid.rasterize_footprint(game, data, structure, True)
    for slot in range(game.slot_limit):
        unit = game.units[slot]
        if not game.flags[slot] & flags.GROUND or data.unit_types[game.unit_types[slot]].width:
            continue
        if unit.state == WALKING:
            x, y = path_following.get_position(game, data, slot)
            if grid.is_pathable(game, x, y) and path_following.is_path_clear(game, unit):
                continue
            orders.interrupt_unit(game, data, slot)
        if not grid.get_cell(game, unit.x, unit.y) & grid.get_pathing_mask(game.flags[slot]):
            unit.x, unit.y = grid.find_pathable_position(game, unit.x, unit.y)


@jitable
def remove_unit(game: GameState, data: MapData, slot: int) -> None:
    unit, unit_flags = game.units[slot], game.flags[slot]
    for player_id in range(1, 3):
        player = game.players[player_id]
        is_observed = unit.owner == player_id or visibility.is_targetable(game, data, player_id, slot)
        if is_observed and player.death_count < MAX_REPORTED_DEATHS:
            player.deaths[player.death_count], player.death_count = unit.tag, player.death_count + 1
    orders.interrupt_unit(game, data, slot)
    orders.cancel_orders(game, data, unit, 0)
    set_untimed_state(game, slot, IDLE)
    subtract_from_game(game, data, slot)
    if unit.transport_slot != NO_UNIT:
        game.units[unit.transport_slot].cargo_used -= data.unit_types[game.unit_types[slot]].cargo_size
    if unit.creep_radius:
        game.has_stale_creep |= CREEP_RECEDES
    game.flags[slot], game.unit_types[slot], game.is_awake[slot] = 0, records.NONE, False
    spatial_index.reindex_unit(game, slot)
    accounting.retry_blocked_production(game, unit.owner)

    replacement = NO_UNIT
    if unit_flags & flags.MINERAL_FIELD:
        replacement = find_nearest_unit(
            game, flags.MINERAL_FIELD, ANY_OWNER, unit.x, unit.y, MINERAL_SEARCH_RADIUS
        )
    for other in range(game.slot_limit):
        if game.flags[other]:
            clear_references(game, data, other, slot, replacement)


@jitable
def clear_townhall(game: GameState, data: MapData, slot: int) -> None:
    unit = game.units[slot]
    if unit.is_returning and unit.state == WALKING:
        orders.interrupt_unit(game, data, slot)
    unit.townhall_slot = NO_UNIT


@jitable
def clear_references(game: GameState, data: MapData, slot: int, removed: int, replacement: int) -> None:
    """Redirect the unit's orders from `removed` to `replacement`, or cancel them."""
    unit = game.units[slot]
    for index in range(unit.order_count - 1, -1, -1):
        order = unit.orders[index]
        if order.target != removed:
            continue
        is_returning, category = index == 0 and unit.is_returning, data.abilities[order.ability].category
        is_active = index == 0 and (unit.state == BUILDING or not orders.is_locked(game, data, slot))
        if is_active and not is_returning:
            orders.interrupt_unit(game, data, slot)
        if replacement != NO_UNIT or category == records.MOVE:
            order.target, order.is_boarding = replacement, False
        elif is_returning:
            order.ability, order.target = data.unit_types[game.unit_types[slot]].return_ability, NO_UNIT
        else:
            orders.cancel_order(game, data, unit, index)
    if unit.townhall_slot == removed:
        clear_townhall(game, data, slot)
    if unit.engaged_target == removed:
        unit.engaged_target, unit.damage_point_time = NO_UNIT, 0.0
    if unit.resource_slot == removed:
        unit.resource_slot = replacement
    if unit.transport_slot == removed:
        unit.transport_slot, game.flags[slot] = NO_UNIT, game.flags[slot] & ~INSIDE
        unit_stats.kill_unit(game, slot)
    if unit.parent_slot == removed:
        unit.parent_slot = NO_UNIT
    if unit.partner_slot == removed:
        unit.partner_slot = NO_UNIT
    if unit.add_on_slot == removed:
        unit.add_on_slot = NO_UNIT
    for index in range(len(unit.rallies)):
        if unit.rallies[index].target == removed:
            unit.rallies[index].target = replacement


@jitable
def teleport_unit(game: GameState, data: MapData, slot: int, x: float, y: float) -> None:
    unit = game.units[slot]
    if data.unit_types[game.unit_types[slot]].width:
        return
    if not orders.is_locked(game, data, slot):
        orders.interrupt_unit(game, data, slot)
    x, y = grid.clamp_to_playable_area(data, x, y)
    unit.x, unit.y = (x, y) if game.flags[slot] & flags.FLYING else grid.find_pathable_position(game, x, y)
    unit.velocity_x, unit.velocity_y, unit.is_pushed = 0.0, 0.0, 1
    spatial_index.update_bucket(game, slot)
