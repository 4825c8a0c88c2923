"""Spawning a map's initial units and its waves."""

import math

from hbot.game import spawns
from hbot.game.player_stats import MAIN_BASE_RADIUS
from hbot.game.tables import flags, records
from hbot.sim import action_results
from hbot.sim.jit import jitable
from hbot.sim.map_data import MapData
from hbot.sim.primitives import ANY_OWNER, find_nearest_unit, get_distance, get_opponent, sample_uniform
from hbot.sim.scheduling import schedule_event
from hbot.sim.state import NO_UNIT, READY, GameState, Point, Record
from hbot.sim.systems import construction, creep, grid, orders, placement, unit_lifecycle

SPIRAL_POINT_COUNT = 2000  # Candidate positions for each unit of a formation.
POSITION_SAMPLES = 2000  # Per scattered unit, before the layout fails.
GOLDEN_ANGLE = 2.399963  # A spiral with this angle fills a disc evenly.

Orientation = tuple[float, bool]  # The angle that `angle` is relative to, and whether x is mirrored.


@jitable
def sample_orientation(game: GameState) -> Orientation:
    return 2 * math.pi * sample_uniform(game), sample_uniform(game) < 0.5


@jitable
def spawn_wave(game: GameState, data: MapData) -> None:
    orientation, anchor = sample_orientation(game), (game.home_x, game.home_y)
    for row in range(data.spawn_row_count):
        spawn = data.spawns[row]
        if spawn.when & spawns.IN_WAVES:
            anchor = spawn_row(game, data, spawn, sample_count(game, spawn), orientation, anchor, False)
            if game.failed_spawn_type:
                game.failed_spawn_table = spawn.table_number
                return


@jitable
def sample_count(game: GameState, spawn: Record) -> int:
    return sample_integer(game, spawn.count[0], spawn.count[1]) * (sample_uniform(game) < spawn.probability)


@jitable
def spawn_row(
    game: GameState,
    data: MapData,
    spawn: Record,
    count: int,
    orientation: Orientation,
    anchor: Point,
    is_strict: bool,
) -> Point:
    """`anchor` is the previous formation's. Return this one's. May set `failed_spawn_type`."""
    if spawn.formation == spawns.SCATTERED:
        for _ in range(count):
            if not spawn_scattered_unit(game, data, spawn, orientation, is_strict):
                game.failed_spawn_type = spawn.unit_type
                break
        return anchor
    x, y = anchor if spawn.use_previous_anchor else sample_position(game, spawn, orientation)
    survivor_count = 0
    for slot in range(game.slot_limit if spawn.respawn_survivors else 0):
        if game.unit_types[slot] == spawn.unit_type and game.units[slot].owner == spawn.owner:
            data.survivor_damage[survivor_count] = game.units[slot].damage_taken
            survivor_count += 1
            unit_lifecycle.remove_unit(game, data, slot)
    count += survivor_count
    phase, turn = 2 * math.pi * sample_uniform(game) if spawn.formation == spawns.ROTATED_CLUSTER else 0.0, 0
    for index in range(count):
        rank = (index + 1) // 2 * (1 if index % 2 else -1) - 0.5 * (count % 2 == 0)
        center, turn = ((x, y + rank), 0) if spawn.formation == spawns.COLUMN else ((x, y), turn)
        free_x, free_y, turn = search_spiral(game, data, spawn.unit_type, center, phase, turn)
        slot = spawn_unit(game, data, spawn.unit_type, spawn.owner, free_x, free_y, 1.0)
        if slot == NO_UNIT:
            game.failed_spawn_type = spawn.unit_type
            break
        game.units[slot].damage_taken = data.survivor_damage[index] if index < survivor_count else 0.0
    return x, y


@jitable
def find_free_position(game: GameState, data: MapData, unit_type: int, x: float, y: float) -> Point:
    """Return the nearest position to (x, y) at which the unit overlaps no other that has no footprint."""
    return search_spiral(game, data, unit_type, (x, y), 0.0, 0)[:2]


@jitable
def search_spiral(
    game: GameState, data: MapData, unit_type: int, center: Point, phase: float, first_turn: int
) -> tuple[float, float, int]:
    """Return the first free position and its turn, at which the search for a next unit can resume."""
    x, y = center[0], min(max(center[1], data.bottom + 0.5), data.top - 0.5)
    type_data = data.unit_types[unit_type]
    for turn in range(first_turn, SPIRAL_POINT_COUNT if not type_data.width else 0):
        radius, angle = 0.3 * math.sqrt(turn), phase + GOLDEN_ANGLE * turn
        candidate_x, candidate_y = x + radius * math.cos(angle), y + radius * math.sin(angle)
        is_free = grid.is_pathable(game, candidate_x, candidate_y)
        for slot in range(game.slot_limit):
            other, shares_plane = (
                game.units[slot],
                game.flags[slot] & type_data.flags & (flags.GROUND | flags.AIR),
            )
            if not is_free:
                break
            if shares_plane and other.owner and not data.unit_types[game.unit_types[slot]].width:
                is_free = (
                    get_distance(candidate_x, candidate_y, other.x, other.y)
                    >= type_data.radius + other.radius
                )
        if is_free:
            return candidate_x, candidate_y, turn
    return x, y, SPIRAL_POINT_COUNT


@jitable
def sample_float(game: GameState, minimum: float, maximum: float) -> float:
    return minimum + (maximum - minimum) * sample_uniform(game)


@jitable
def sample_integer(game: GameState, minimum: float, maximum: float) -> int:
    return int(minimum) + int((int(maximum) - int(minimum) + 1) * sample_uniform(game))


@jitable
def sample_position(game: GameState, spawn: Record, orientation: Orientation) -> Point:
    x, y = sample_float(game, spawn.x[0], spawn.x[1]), sample_float(game, spawn.y[0], spawn.y[1])
    if spawn.placement == spawns.AROUND_HOME:
        radius = sample_float(game, spawn.distance[0], spawn.distance[1])
        angle = orientation[0] + sample_float(game, spawn.angle[0], spawn.angle[1])
        x, y = game.home_x + radius * math.cos(angle), game.home_y + radius * math.sin(angle)
    return 2 * spawn.mirror_x - x if orientation[1] and spawn.mirror_x else x, y


@jitable
def spawn_scattered_unit(
    game: GameState, data: MapData, spawn: Record, orientation: Orientation, is_strict: bool
) -> bool:
    """Return whether the unit spawned. Unless `is_strict`, it may violate the row's minimum distances."""
    best_x, best_y, best_violation, is_fixed = 0.0, 0.0, math.inf, spawn.placement == spawns.AT_POINT
    for _ in range(POSITION_SAMPLES):
        x, y = sample_position(game, spawn, orientation)
        if is_fixed or can_spawn_at(game, data, spawn, x, y):
            violation = 0.0 if is_fixed else compute_distance_violation(game, spawn, x, y)
            if violation < best_violation:
                best_x, best_y, best_violation = x, y, violation
            if violation == 0:
                break
    if best_violation == math.inf or (is_strict and best_violation > 0):
        return False
    build_progress = sample_float(game, spawn.build_progress[0], spawn.build_progress[1])
    slot = spawn_unit(game, data, spawn.unit_type, spawn.owner, best_x, best_y, build_progress)
    if slot == NO_UNIT:
        return False
    unit = game.units[slot]
    if not game.flags[slot] & flags.GAS_STRUCTURE:
        amount = sample_integer(game, spawn.resource_amount[0], spawn.resource_amount[1])
        unit.resource_amount = amount if spawn.resource_amount[1] else unit.resource_amount
    if game.flags[slot] & flags.TOWNHALL and unit.owner == 1 and not game.has_home:
        game.home_x, game.home_y, game.has_home = unit.x, unit.y, 1
    return True


@jitable
def compute_distance_violation(game: GameState, spawn: Record, x: float, y: float) -> float:
    """Return the most cells by which (x, y) is closer than one of the row's minimum distances, or 0."""
    violation = max(spawn.min_base_distance - get_distance(x, y, game.home_x, game.home_y), 0.0)
    for slot in range(game.slot_limit if spawn.min_type_distance or spawn.min_player_distance else 0):
        unit = game.units[slot]
        if game.flags[slot]:
            is_same_type = game.unit_types[slot] == spawn.unit_type
            minimum = max(
                spawn.min_type_distance * is_same_type, spawn.min_player_distance * (unit.owner == 1)
            )
            violation = max(violation, minimum - get_distance(x, y, unit.x, unit.y))
    return violation


@jitable
def can_spawn_at(game: GameState, data: MapData, spawn: Record, x: float, y: float) -> bool:
    """A map's structure needs no creep or power."""
    type_data = data.unit_types[spawn.unit_type]
    if type_data.flags & flags.GAS_STRUCTURE:
        return placement.find_free_geyser(game, x, y, 2.0) != NO_UNIT
    if not type_data.width:
        return grid.is_pathable(game, x, y)
    result = placement.check_placement(game, data, spawn.owner, spawn.unit_type, x, y)
    return (
        result == action_results.SUCCESS
        or result == action_results.NO_CREEP
        or result == action_results.NO_POWER
    )


@jitable
def spawn_unit(
    game: GameState, data: MapData, unit_type: int, owner: int, x: float, y: float, build_progress: float
) -> int:
    """Add a unit at no cost. A gas structure takes a free geyser near (x, y)."""
    type_data = data.unit_types[unit_type]
    if not type_data.flags & flags.GAS_STRUCTURE:
        x, y = grid.snap_position(data, unit_type, x, y)
    if not type_data.width and not type_data.flags & flags.FLYING:
        x, y = grid.find_pathable_position(game, x, y)
        if not grid.is_pathable(game, x, y):
            return NO_UNIT
    if not (0 <= x < game.width and 0 <= y < game.height):
        return NO_UNIT
    slot = construction.create_structure(game, data, unit_type, owner, x, y, build_progress)
    if slot == NO_UNIT:
        return NO_UNIT
    unit = game.units[slot]
    if type_data.flags & flags.LARVA:
        unit.parent_slot = find_nearest_unit(game, flags.PRODUCES_LARVAE, owner, x, y, MAIN_BASE_RADIUS)
    if build_progress < 1:
        if data.abilities[type_data.creation_ability].build_style != records.BUILDER_STAYS:
            construction.start_construction(game, slot)
        return slot
    if type_data.creep_radius:
        unit.creep_radius = type_data.creep_radius
        creep.draw_creep(game, unit.x, unit.y, unit.creep_radius)
    if type_data.tech_lab_type or type_data.flags & flags.ADD_ON:
        for host in range(game.slot_limit):
            if data.unit_types[game.unit_types[host]].width and game.units[host].add_on_slot == NO_UNIT:
                construction.attach_add_on(game, data, host)
    return slot


@jitable
def issue_initial_orders(game: GameState, data: MapData, slot: int, spawn: Record) -> None:
    unit, target = game.units[slot], NO_UNIT
    if spawn.has_builder and unit.build_progress < 1:
        spawn_builder(game, data, slot, spawn)
    elif spawn.attack:
        issue_initial_attack(game, data, slot, spawn)
    elif spawn.gather == spawns.MINES_AT_POINT:
        x, y = spawn.gather_position[0], spawn.gather_position[1]
        target = find_nearest_unit(game, flags.MINERAL_FIELD, ANY_OWNER, x, y, math.inf)
    elif spawn.gather == spawns.MINES_AT_HOME:
        target = sample_base_mineral_field(game, slot)
    if target == NO_UNIT:
        return
    x, y = game.units[target].x, game.units[target].y
    if game.flags[slot] & flags.WORKER:
        orders.append_order(unit, data.unit_types[game.unit_types[slot]].gather_ability, target, x, y)
        schedule_event(game, slot, READY, 0.0)
    else:
        rally = unit.rallies[construction.get_worker_rally_index(game, slot)]
        rally.is_set, rally.target, rally.x, rally.y = 1, target, x, y


@jitable
def issue_initial_attack(game: GameState, data: MapData, slot: int, spawn: Record) -> None:
    unit, target = game.units[slot], NO_UNIT
    ability = orders.find_ability(data, game.unit_types[slot], records.ATTACK)
    x = sample_float(game, spawn.attack_x[0], spawn.attack_x[1])
    y = sample_float(game, spawn.attack_y[0], spawn.attack_y[1])
    if spawn.attack == spawns.ATTACKS_NEAREST:
        planes = data.weapons[data.unit_types[game.unit_types[slot]].weapons[0]].filter.any_of
        target = find_nearest_unit(game, planes, get_opponent(unit.owner), unit.x, unit.y, math.inf)
        if target == NO_UNIT:
            return
        x, y = game.units[target].x, game.units[target].y
    if ability:
        orders.append_order(unit, ability, target, x, y)
        schedule_event(game, slot, READY, 0.0)


@jitable
def spawn_builder(game: GameState, data: MapData, slot: int, spawn: Record) -> None:
    ability, builder_type = data.unit_types[spawn.unit_type].creation_ability, 0
    while builder_type < len(data.unit_types) - 1 and not orders.has_ability(data, builder_type, ability):
        builder_type += 1
    x, y = grid.sample_adjacent_position(game, data, slot)
    builder = spawn_unit(game, data, builder_type, spawn.owner, x, y, 1.0)
    if builder == NO_UNIT:
        game.failed_spawn_type, game.failed_spawn_table = builder_type, spawn.table_number
        return
    orders.append_order(
        game.units[builder], ability, slot, game.units[slot].x, game.units[slot].y
    ).is_started = True
    schedule_event(game, builder, READY, 0.0)


@jitable
def sample_base_mineral_field(game: GameState, slot: int) -> int:
    """Sample a mineral field of player 1's main base, or of the townhall nearest to player 2's unit."""
    unit, x, y = game.units[slot], game.home_x, game.home_y
    townhall = find_nearest_unit(game, flags.TOWNHALL, unit.owner, unit.x, unit.y, math.inf)
    if unit.owner != 1 and townhall != NO_UNIT:
        x, y = game.units[townhall].x, game.units[townhall].y
    selected_slot, candidate_count = NO_UNIT, 0
    for other in range(game.resource_slot_limit):
        is_near = get_distance(game.units[other].x, game.units[other].y, x, y) < MAIN_BASE_RADIUS
        if game.flags[other] & flags.MINERAL_FIELD and is_near:
            candidate_count += 1
            if sample_uniform(game) * candidate_count < 1:
                selected_slot = other
    return selected_slot
