"""Analytic movement: a unit accelerates, cruises and brakes, so its position is computed on demand.

A unit that is already moving is modeled as starting `lead_distance` cells before its path. It does not
brake for the end of a move with another order queued, which is how bots speed up harvesting.
"""

import math

from hbot.game.rules import PATHABLE
from hbot.game.tables.records import MOVE, SPEED
from hbot.sim.jit import jitable
from hbot.sim.map_data import MapData
from hbot.sim.primitives import get_distance
from hbot.sim.scheduling import schedule_event
from hbot.sim.state import NO_UNIT, WALKING, GameState, Point, UnitState
from hbot.sim.systems import pathfinding


@jitable
def start_walking(
    game: GameState, data: MapData, slot: int, target: int, goal_type: int, goal: Point
) -> None:
    """Start a path to the edge of a unit of `goal_type` at `goal`, or to the point itself."""
    unit, acceleration = game.units[slot], data.unit_types[game.unit_types[slot]].acceleration
    radius = data.unit_types[goal_type].radius + unit.radius if goal_type else 0.0
    # A harvester's return path is its outbound path reversed, which saves a search.
    retraces = target != NO_UNIT and unit.route_from == target and unit.route_version == game.grid_version
    if retraces and unit.waypoint_count > 2:
        for front in range(unit.waypoint_count // 2):
            for axis in range(2):
                back = unit.waypoint_count - 1 - front
                unit.path[front, axis], unit.path[back, axis] = unit.path[back, axis], unit.path[front, axis]
    elif not pathfinding.try_direct_path(game, PATHABLE, unit, goal[0], goal[1], radius):
        pathfinding.find_path(game, data, PATHABLE, unit, goal_type, goal)
    is_complete = unit.path_status == pathfinding.COMPLETE
    unit.route_from, unit.route_to = (unit.route_to, target) if is_complete else (NO_UNIT, NO_UNIT)
    unit.route_version, unit.walk_speed = game.grid_version, unit.stats[SPEED]

    unit.brakes = unit.order_count < 2 or data.abilities[unit.orders[0].ability].category != MOVE
    unit.lead_distance, departure = 0.0, game.now
    if unit.velocity_x or unit.velocity_y:
        dx, dy = unit.path[1, 0] - unit.x, unit.path[1, 1] - unit.y
        speed = max(unit.velocity_x * dx + unit.velocity_y * dy, 0.0) / (math.sqrt(dx * dx + dy * dy) + 1e-9)
        unit.lead_distance = min(speed * speed / (2 * acceleration), unit.path_length)
        unit.velocity_x = unit.velocity_y = 0.0
        departure -= math.sqrt(2 * unit.lead_distance / acceleration)
    schedule_event(game, slot, WALKING, departure + compute_speed_profile(unit, acceleration)[1])
    unit.state_start_time = departure


@jitable
def compute_speed_profile(unit: UnitState, acceleration: float) -> tuple[float, float]:
    """Return the peak speed on the unit's path, and the path's duration."""
    length = unit.lead_distance + unit.path_length + 1e-12
    ramp_share = 1.0 if unit.brakes else 0.5  # Of the time and the distance lost to accelerating and braking.
    peak_speed = min(unit.walk_speed, math.sqrt(length * acceleration / ramp_share))
    return peak_speed, length / peak_speed + ramp_share * peak_speed / acceleration


@jitable
def get_position_and_velocity(game: GameState, data: MapData, slot: int) -> tuple[float, float, float, float]:
    """Return (x, y, velocity_x, velocity_y) of a walking unit at the current time."""
    unit, acceleration = game.units[slot], data.unit_types[game.unit_types[slot]].acceleration
    (peak_speed, duration), time = compute_speed_profile(unit, acceleration), game.now - unit.state_start_time
    braking_speed = acceleration * (duration - time) if unit.brakes else math.inf
    speed = min(acceleration * time, peak_speed, braking_speed)
    if braking_speed < peak_speed:
        covered = unit.path_length - speed * speed / (2 * acceleration)
    else:
        covered = speed * time - speed * speed / (2 * acceleration) - unit.lead_distance
    for index in range(1, unit.waypoint_count):
        x, y = unit.path[index - 1, 0], unit.path[index - 1, 1]
        length = get_distance(x, y, unit.path[index, 0], unit.path[index, 1])
        if 0 < length > covered:
            dx, dy = (unit.path[index, 0] - x) / length, (unit.path[index, 1] - y) / length
            return x + dx * max(covered, 0.0), y + dy * max(covered, 0.0), dx * speed, dy * speed
        covered -= length
    return unit.path[unit.waypoint_count - 1, 0], unit.path[unit.waypoint_count - 1, 1], 0.0, 0.0


@jitable
def get_position(game: GameState, data: MapData, slot: int) -> Point:
    unit = game.units[slot]
    if unit.state != WALKING:
        return unit.x, unit.y
    x, y, _, _ = get_position_and_velocity(game, data, slot)
    return x, y


@jitable
def finish_path(game: GameState, data: MapData, slot: int) -> None:
    """Put a walker at the end of its path. Unless it has braked, it keeps its velocity for its next order."""
    unit, acceleration = game.units[slot], data.unit_types[game.unit_types[slot]].acceleration
    last = unit.waypoint_count - 1
    unit.x, unit.y = unit.path[last, 0], unit.path[last, 1]
    if not unit.brakes:
        dx, dy = unit.x - unit.path[last - 1, 0], unit.y - unit.path[last - 1, 1]
        scale = compute_speed_profile(unit, acceleration)[0] / (math.sqrt(dx * dx + dy * dy) + 1e-9)
        unit.velocity_x, unit.velocity_y = dx * scale, dy * scale


@jitable
def get_edge_distance(game: GameState, data: MapData, slot: int, other: int) -> float:
    """From the edge of a unit that is not walking to the edge of any other."""
    unit, (x, y) = game.units[slot], get_position(game, data, other)
    return get_distance(unit.x, unit.y, x, y) - unit.radius - game.units[other].radius


@jitable
def leave_path(game: GameState, data: MapData, slot: int) -> None:
    """Store the unit's current position and velocity, for its next activity."""
    unit = game.units[slot]
    if unit.state == WALKING:
        unit.x, unit.y, unit.velocity_x, unit.velocity_y = get_position_and_velocity(game, data, slot)
    unit.route_from = unit.route_to = NO_UNIT


@jitable
def is_path_clear(game: GameState, unit: UnitState) -> bool:
    for index in range(1, unit.waypoint_count):
        x, y = unit.path[index - 1, 0], unit.path[index - 1, 1]
        if not pathfinding.has_line_of_sight(game, PATHABLE, x, y, unit.path[index, 0], unit.path[index, 1]):
            return False
    return True
