"""Pathfinding: a straight line if there is one, and otherwise a search with string pulling.

No path squeezes between two cells that touch at a corner, since that gap is narrower than a unit.
`mask` is the cell bits of which the unit needs one, and a `route` is any record with the path fields.
"""

from hbot.sim.jit import jitable
from hbot.sim.map_data import MapData
from hbot.sim.primitives import get_distance
from hbot.sim.state import CACHED_PATH_COUNT, MAX_WAYPOINTS, GameState, Point, Record, UnitState
from hbot.sim.systems.grid import find_adjacent_cell, get_cell, get_footprint
from hbot.sim.systems.path_search import search_path

# A path ends at its goal, at the nearest reachable cell, or early at `MAX_WAYPOINTS`.
COMPLETE, UNREACHABLE, TRUNCATED = range(3)
GROUP_RADIUS = 10.0  # A unit this near to the start of a cached path with the same goal joins it.


@jitable
def has_line_of_sight(game: GameState, mask: int, x: float, y: float, to_x: float, to_y: float) -> bool:
    """Whether every cell on the line is pathable, excluding the first."""
    column, row, dx, dy = int(x), int(y), to_x - x, to_y - y
    cells_x, cells_y = abs(int(to_x) - column), abs(int(to_y) - row)
    # How far along the line the next cell edge lies in each axis, scaled by |dx dy| to avoid dividing.
    next_x = (column + 1 - x if dx > 0 else x - column) * abs(dy)
    next_y = (row + 1 - y if dy > 0 else y - row) * abs(dx)
    cell = row * game.width + column
    step_x, step_y = 1 if dx > 0 else -1, game.width if dy > 0 else -game.width
    for _ in range(cells_x + cells_y):
        # The next edge is unpredictable, so arithmetic is faster than a branch.
        crosses = (cells_y == 0) | ((cells_x > 0) & (next_x < next_y))
        cell += step_y + crosses * (step_x - step_y)
        cells_x, cells_y = cells_x - crosses, cells_y - 1 + crosses
        next_x, next_y = next_x + crosses * abs(dy), next_y + (1 - crosses) * abs(dx)
        if not game.cells[cell] & mask:
            return False
    return True


@jitable
def try_direct_path(game: GameState, mask: int, unit: UnitState, x: float, y: float, radius: float) -> bool:
    """Set a straight path to within `radius` of (x, y), and return whether it is unobstructed."""
    distance = get_distance(unit.x, unit.y, x, y)
    fraction = (distance - radius) / distance if distance > radius else 0.0
    x, y = unit.x + (x - unit.x) * fraction, unit.y + (y - unit.y) * fraction
    if not (get_cell(game, x, y) & mask and has_line_of_sight(game, mask, unit.x, unit.y, x, y)):
        return False
    unit.waypoint_count, unit.path_status = 0, COMPLETE
    add_waypoint(unit, unit.x, unit.y)
    add_waypoint(unit, x, y)
    return True


@jitable
def find_path(
    game: GameState, data: MapData, mask: int, unit: UnitState, goal_type: int, goal: Point
) -> None:
    """Set the shortest path to a structure of `goal_type` at `goal`, or to the point itself."""
    box, tolerance = (
        get_footprint(data, goal_type, goal[0], goal[1]),
        min(data.unit_types[goal_type].width, 1),
    )
    start = min(max(int(unit.y), 1), game.height - 2) * game.width + min(max(int(unit.x), 1), game.width - 2)
    is_goal_blocked = not tolerance and get_cell(game, goal[0], goal[1]) & mask == 0
    if is_goal_blocked:  # A search for the goal itself would visit every reachable cell.
        x, y = find_adjacent_cell(game, box, unit.x, unit.y)
        box = get_footprint(data, goal_type, x, y)
    count, arrives = search_path(game, data, mask, start, box, tolerance)
    arrives, end_cell = arrives and not is_goal_blocked, data.search_heap[0] if count else start
    end_x, end_y = goal if arrives and not tolerance else get_cell_center(game, end_cell)

    unit.waypoint_count, unit.path_status = 0, COMPLETE if arrives else UNREACHABLE
    last_x, last_y = current_x, current_y = unit.x, unit.y
    add_waypoint(unit, last_x, last_y)
    for index in range(count - 1, -1, -1):
        next_x, next_y = get_cell_center(game, data.search_heap[index]) if index else (end_x, end_y)
        if not has_line_of_sight(game, mask, last_x, last_y, next_x, next_y):
            last_x, last_y = current_x, current_y
            add_waypoint(unit, last_x, last_y)
            if unit.waypoint_count == MAX_WAYPOINTS:
                unit.path_status = TRUNCATED
                return
        current_x, current_y = next_x, next_y
    add_waypoint(unit, end_x, end_y)


@jitable
def find_group_path(
    game: GameState, data: MapData, mask: int, unit: UnitState, goal_type: int, goal: Point
) -> None:
    """As `find_path`, but the units of a group share one search."""
    key = ((int(goal[1]) * game.width + int(goal[0])) * 256 + mask) * 8 + data.unit_types[goal_type].width
    for index in range(min(game.cached_path_count, CACHED_PATH_COUNT)):
        route = game.cached_paths[index]
        is_match = route.key == key and route.grid_version == game.grid_version
        if is_match and get_distance(unit.x, unit.y, route.path[0, 0], route.path[0, 1]) < GROUP_RADIUS:
            for first in range(route.waypoint_count - 1, 0, -1):
                if has_line_of_sight(game, mask, unit.x, unit.y, route.path[first, 0], route.path[first, 1]):
                    unit.waypoint_count, unit.path_status = 0, route.path_status
                    add_waypoint(unit, unit.x, unit.y)
                    for waypoint in range(first, route.waypoint_count):
                        add_waypoint(unit, route.path[waypoint, 0], route.path[waypoint, 1])
                    return
    find_path(game, data, mask, unit, goal_type, goal)
    route = game.cached_paths[game.cached_path_count % CACHED_PATH_COUNT]
    game.cached_path_count += 1
    route.key, route.grid_version = key, game.grid_version
    route.waypoint_count, route.path_status = unit.waypoint_count, unit.path_status
    for waypoint in range(unit.waypoint_count):
        route.path[waypoint, 0], route.path[waypoint, 1] = unit.path[waypoint, 0], unit.path[waypoint, 1]


@jitable
def get_cell_center(game: GameState, cell: int) -> Point:
    return cell % game.width + 0.5, cell // game.width + 0.5


@jitable
def add_waypoint(route: Record, x: float, y: float) -> None:
    last = route.waypoint_count - 1
    if last < 0:
        route.path_length = 0.0
    else:
        route.path_length += get_distance(route.path[last, 0], route.path[last, 1], x, y)
    route.path[last + 1, 0], route.path[last + 1, 1] = x, y
    route.waypoint_count += 1
