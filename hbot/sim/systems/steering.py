"""Ticked movement: a unit turns, moves one step along its path, and is separated from other units."""

import math

from hbot.game.tables import flags, records
from hbot.sim.jit import jitable
from hbot.sim.map_data import CREEP, MapData
from hbot.sim.primitives import get_distance, get_opponent, is_within
from hbot.sim.state import NO_UNIT, PRODUCING, TICKED, UNDER_CONSTRUCTION, GameState, UnitState
from hbot.sim.systems import grid, pathfinding, spatial_index

# What a unit did in this game loop. A `HOLDING` unit cannot be pushed.
STANDING, MOVING, HOLDING = range(3)
REPLAN_LOOPS = 16
REPLAN_DISTANCE = 2.0  # A goal that has moved this far needs a new path.
CORNER_DISTANCE = 2.5  # This near to a waypoint, a unit tries to head for the next one.
OVERLAP_TOLERANCE = 0.01  # A smaller push does not wake the pushed unit.
ARRIVAL_RADIUS = 1.5  # This near to its goal, a unit has arrived when it touches an idle ally.
AVOIDANCE_LOOPS, AVOIDANCE_COSINE, AVOIDANCE_SINE = 3, 0.34, 0.94  # It goes around what it cannot push.
AIR_SEPARATION_RATE = 0.05  # Of their overlap, per game loop.
QUERY_MARGIN = 0.2  # One separation may move a unit into contact with another.
MAX_ALLY_SEPARATION = 0.4  # Per game loop, so that a crowd cannot push a unit through an enemy.


@jitable
def turn_unit(unit: UnitState, dx: float, dy: float) -> bool:
    """Turn toward a unit vector for one game loop, and return whether the unit then faces it."""
    cosine = unit.turn_cosine
    if unit.face_x * dx + unit.face_y * dy >= cosine - 1e-9:
        unit.face_x, unit.face_y = dx, dy
        return True
    sine = math.sqrt(1 - cosine * cosine) * (1 if unit.face_x * dy >= unit.face_y * dx else -1)
    unit.face_x, unit.face_y = (
        unit.face_x * cosine - unit.face_y * sine,
        unit.face_x * sine + unit.face_y * cosine,
    )
    return False


@jitable
def step_toward(game: GameState, data: MapData, slot: int, goal_type: int, x: float, y: float) -> bool:
    """Head for a point, or a structure of `goal_type` there. Return whether it can get no nearer."""
    unit, speed = game.units[slot], game.units[slot].stats[records.SPEED]
    if speed <= 0:
        return True
    x, y = grid.clamp_to_playable_area(data, x, y)
    if game.flags[slot] & flags.FLYING:
        unit.waypoint_index, unit.path_status = 0, pathfinding.COMPLETE
    else:
        update_path(game, data, slot, goal_type, x, y)
        if grid.get_cell(game, unit.x, unit.y) & CREEP:
            speed *= data.unit_types[game.unit_types[slot]].creep_speed_factor
    if unit.waypoint_index:
        x, y = unit.path[unit.waypoint_index, 0], unit.path[unit.waypoint_index, 1]

    distance, unit.movement_state = get_distance(unit.x, unit.y, x, y), MOVING
    if distance <= speed:
        shift_unit(game, data, slot, x - unit.x, y - unit.y)
        if 0 < unit.waypoint_index < unit.waypoint_count - 1:
            unit.waypoint_index += 1
            return False
        unit.replan_time, unit.goal_x = 0.0, math.inf
        return unit.waypoint_index == 0 or unit.path_status != pathfinding.TRUNCATED
    dx, dy = (x - unit.x) / distance, (y - unit.y) / distance
    turn_unit(unit, dx, dy)
    if game.now < unit.avoidance_end_time:
        sine = AVOIDANCE_SINE * unit.avoidance_direction
        dx, dy = dx * AVOIDANCE_COSINE - dy * sine, dx * sine + dy * AVOIDANCE_COSINE
    shift_unit(game, data, slot, dx * speed, dy * speed)
    return False


@jitable
def slide_toward(game: GameState, data: MapData, slot: int, target: int) -> None:
    """Take one step straight at `target`, along any wall in between."""
    unit, other = game.units[slot], game.units[target]
    distance, speed = get_distance(unit.x, unit.y, other.x, other.y) + 1e-9, unit.stats[records.SPEED]
    dx, dy, unit.movement_state = (other.x - unit.x) / distance, (other.y - unit.y) / distance, MOVING
    turn_unit(unit, dx, dy)
    if game.now < unit.avoidance_end_time:
        dx, dy = -dy * unit.avoidance_direction, dx * unit.avoidance_direction
    shift_unit(game, data, slot, dx * speed, dy * speed)


@jitable
def update_path(game: GameState, data: MapData, slot: int, goal_type: int, x: float, y: float) -> None:
    """A `waypoint_index` of 0 means that the unit heads straight for its goal."""
    unit, mask = game.units[slot], grid.get_pathing_mask(game.flags[slot])
    index = unit.waypoint_index
    is_due = game.now >= unit.replan_time
    if 0 < index < unit.waypoint_count - 1:
        is_near = is_within(unit.x, unit.y, unit.path[index, 0], unit.path[index, 1], CORNER_DISTANCE)
        next_x, next_y = unit.path[index + 1, 0], unit.path[index + 1, 1]
        if (is_near or is_due) and pathfinding.has_line_of_sight(game, mask, unit.x, unit.y, next_x, next_y):
            index = unit.waypoint_index = index + 1
    has_goal_moved = not is_within(unit.goal_x, unit.goal_y, x, y, REPLAN_DISTANCE)
    if not is_due and not has_goal_moved:
        return
    unit.replan_time = game.now + REPLAN_LOOPS
    keeps_goal = index > 0 and not has_goal_moved
    if keeps_goal and pathfinding.has_line_of_sight(
        game, mask, unit.x, unit.y, unit.path[index, 0], unit.path[index, 1]
    ):
        return
    unit.goal_x, unit.goal_y, unit.waypoint_index = x, y, 0
    radius = data.unit_types[goal_type].radius if data.unit_types[goal_type].width else 0.0
    if not pathfinding.try_direct_path(game, mask, unit, x, y, radius):
        pathfinding.find_group_path(game, data, mask, unit, goal_type, (x, y))
        unit.waypoint_index = 1


@jitable
def shift_unit(game: GameState, data: MapData, slot: int, dx: float, dy: float) -> None:
    """One axis at a time, so that a unit slides along a wall and never slips between two corners."""
    unit = game.units[slot]
    if game.flags[slot] & flags.FLYING:
        unit.x, unit.y = grid.clamp_to_playable_area(data, unit.x + dx, unit.y + dy)
    else:
        mask = grid.get_pathing_mask(game.flags[slot])
        dx, dy = min(max(dx, -0.9), 0.9), min(max(dy, -0.9), 0.9)  # It cannot skip a cell.
        if grid.get_cell(game, unit.x + dx, unit.y) & mask:
            unit.x += dx
        if grid.get_cell(game, unit.x, unit.y + dy) & mask:
            unit.y += dy
    spatial_index.update_bucket(game, slot)


@jitable
def get_collision_layer(game: GameState, data: MapData, slot: int) -> int:
    """Return 0 for a unit that collides with nothing, such as a harvesting worker."""
    unit_flags, state = game.flags[slot], game.units[slot].state
    is_solid = (state == TICKED) | (state == PRODUCING) | (state == UNDER_CONSTRUCTION)
    if (
        not is_solid
        or unit_flags & (flags.NO_COLLISION | flags.LIFTED)
        or data.unit_types[game.unit_types[slot]].width
    ):
        return 0
    return unit_flags & (flags.GROUND | flags.AIR)


@jitable
def resolve_collisions(game: GameState, data: MapData, slot: int) -> None:
    """Separate the unit from those that it overlaps. It pushes only allies that are not holding."""
    unit, layer = game.units[slot], get_collision_layer(game, data, slot)
    if not layer or unit.stats[records.SPEED] <= 0 or (layer == flags.AIR and unit.movement_state == MOVING):
        return
    separate_from_owner(game, data, slot, layer, unit.owner)
    if unit.has_enemy_nearby:
        separate_from_owner(game, data, slot, layer, get_opponent(unit.owner))


@jitable
def separate_from_owner(game: GameState, data: MapData, slot: int, layer: int, owner: int) -> None:
    unit, separation_left = game.units[slot], MAX_ALLY_SEPARATION
    radius = unit.radius + game.max_mobile_radii[owner] + QUERY_MARGIN
    count = spatial_index.find_units(game, data, 0, 1 << owner, unit.x, unit.y, radius)
    is_reversed = int(game.now) & 1  # A fixed order would favor one direction of travel.
    for index in range(count):
        other_slot = data.neighbors[0, count - 1 - index if is_reversed else index]
        other = game.units[other_slot]
        dx, dy, contact = unit.x - other.x, unit.y - other.y, unit.radius + other.radius
        if dx * dx + dy * dy >= contact * contact or other_slot == slot:
            continue
        if get_collision_layer(game, data, other_slot) != layer:
            continue
        distance = math.sqrt(dx * dx + dy * dy)
        overlap = (contact - distance) * (AIR_SEPARATION_RATE if layer == flags.AIR else 1.0)
        dx, dy = (dx / distance, dy / distance) if distance > 0 else (-unit.face_y, unit.face_x)
        if other.owner == unit.owner:
            overlap = min(overlap, separation_left)
            separation_left -= overlap
        is_movable = (
            other.state == TICKED and other.movement_state != HOLDING and other.stats[records.SPEED] > 0
        )
        if other.owner == unit.owner and is_movable:
            overlap /= 2
            if not other.is_pushed:  # One push for each update, for the same reason as `separation_left`.
                shift_unit(game, data, other_slot, -dx * overlap, -dy * overlap)
            if overlap > OVERLAP_TOLERANCE:
                other.is_pushed, game.is_awake[other_slot] = 1, True
            if unit.order_count and not other.order_count:
                stop_at_crowd(data, unit, unit, ARRIVAL_RADIUS)
        elif layer != flags.AIR and dx * unit.face_x + dy * unit.face_y < -0.5:
            if game.now > unit.avoidance_end_time + AVOIDANCE_LOOPS:  # Otherwise it keeps its direction.
                unit.avoidance_direction = 1.0 if unit.face_x * dy >= unit.face_y * dx else -1.0
            unit.avoidance_end_time = game.now + AVOIDANCE_LOOPS
        expected_y = unit.y + dy * overlap
        shift_unit(game, data, slot, dx * overlap, dy * overlap)
        if layer != flags.AIR and (other.owner != unit.owner or other.stats[records.SPEED] <= 0):
            separate_along_wall(game, data, slot, other, unit.y != expected_y)
        if unit.order_count and other.owner == unit.owner and not is_movable:
            stop_at_crowd(data, unit, other, contact)


@jitable
def separate_along_wall(
    game: GameState, data: MapData, slot: int, other: UnitState, is_y_blocked: bool
) -> None:
    """If a wall kept the unit in overlap with `other`, it backs off along the other axis."""
    unit = game.units[slot]
    dx, dy, contact = unit.x - other.x, unit.y - other.y, unit.radius + other.radius
    if dx * dx + dy * dy >= (contact - OVERLAP_TOLERANCE) ** 2:
        return
    if unit.movement_state == MOVING:
        unit.movement_state = HOLDING  # Its allies cannot push it through.
    free, blocked = (dx, dy) if is_y_blocked else (dy, dx)
    shift = math.copysign(math.sqrt(contact * contact - blocked * blocked), free) - free
    shift_unit(game, data, slot, shift if is_y_blocked else 0.0, 0.0 if is_y_blocked else shift)


@jitable
def stop_at_crowd(data: MapData, unit: UnitState, center: UnitState, radius: float) -> None:
    """The unit has arrived if its goal is within `radius` of `center`."""
    order = unit.orders[0]
    category = data.abilities[order.ability].category
    is_travel = order.target == NO_UNIT and (category == records.MOVE or category == records.ATTACK)
    if is_travel and get_distance(center.x, center.y, order.x, order.y) < radius:
        order.x, order.y, unit.replan_time, unit.goal_x = unit.x, unit.y, 0.0, math.inf
