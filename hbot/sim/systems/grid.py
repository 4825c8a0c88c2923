"""The terrain grid: footprints, adjacent cells and connectivity. `map_data` describes a cell's bits."""

import math

from hbot.game import rules
from hbot.game.rules import PATHABLE
from hbot.game.tables import flags
from hbot.sim.jit import jitable
from hbot.sim.map_data import CLIFF, CURRENT_FLAGS, LEVEL_SHIFT, TERRAIN_SHIFT, MapData
from hbot.sim.primitives import get_distance, sample_uniform
from hbot.sim.state import GameState, Point

Box = tuple[int, int, int, int]  # left, bottom, right, top


@jitable
def get_footprint(data: MapData, unit_type: int, x: float, y: float) -> Box:
    """Return the cells of a structure centered at (x, y), or the point's cell for any other type."""
    type_data = data.unit_types[unit_type]
    width, height = max(type_data.width, 1), max(type_data.height, 1)
    left, bottom = int(rules.get_footprint_origin(x, width)), int(rules.get_footprint_origin(y, height))
    return left, bottom, left + width, bottom + height


@jitable
def get_cell_box(x: float, y: float) -> Box:
    return int(x), int(y), int(x) + 1, int(y) + 1


@jitable
def snap_position(data: MapData, unit_type: int, x: float, y: float) -> Point:
    type_data = data.unit_types[unit_type]
    if not type_data.width:
        return x, y
    return rules.snap_to_grid(x, type_data.width), rules.snap_to_grid(y, type_data.height)


@jitable
def get_box_offsets(box: Box, column: int, row: int) -> tuple[int, int]:
    """Return the distance from `box` to a cell, along each axis."""
    return max(box[0] - column, column - box[2] + 1, 0), max(box[1] - row, row - box[3] + 1, 0)


@jitable
def get_cell(game: GameState, x: float, y: float) -> int:
    """Return the bits of the cell at (x, y), or 0 outside the map."""
    if not (0 <= x < game.width and 0 <= y < game.height):
        return 0
    return int(game.cells[int(y) * game.width + int(x)]) + 0


@jitable
def get_level(game: GameState, x: float, y: float) -> int:
    return get_cell(game, x, y) >> LEVEL_SHIFT


@jitable
def is_pathable(game: GameState, x: float, y: float) -> bool:
    return get_cell(game, x, y) & PATHABLE != 0


@jitable
def get_pathing_mask(unit_flags: int) -> int:
    """Return the cell bits of which a ground unit needs one."""
    return PATHABLE | CLIFF if unit_flags & flags.JUMPS_CLIFFS else PATHABLE


@jitable
def has_own_footprint(data: MapData, unit_type: int) -> bool:
    """A gas structure's footprint is its geyser's."""
    type_data = data.unit_types[unit_type]
    return type_data.width > 0 and not type_data.flags & flags.GAS_STRUCTURE


@jitable
def rasterize_footprint(game: GameState, data: MapData, slot: int, is_present: bool) -> None:
    """Clear the grid flags under a structure, or restore them unless `is_present`."""
    unit = game.units[slot]
    draw_footprint(game, data, game.unit_types[slot], unit.x, unit.y, is_present)
    game.grid_version += 1


@jitable
def draw_footprint(
    game: GameState, data: MapData, unit_type: int, x: float, y: float, is_present: bool
) -> None:
    """As `rasterize_footprint`, for a change that the caller undoes before any unit plans a path."""
    type_data, (left, bottom, right, top) = data.unit_types[unit_type], get_footprint(data, unit_type, x, y)
    for row in range(max(bottom, 0), min(top, game.height)):
        for column in range(max(left, 0), min(right, game.width)):
            if rules.is_beveled_cell(type_data, column - left, row - bottom):
                continue
            is_corner = (row == bottom or row == top - 1) and (column == left or column == right - 1)
            pathable_flags = flags.PATHABLE_FOOTPRINT | (flags.TOWNHALL if is_corner else 0)
            mask = CURRENT_FLAGS if not is_present else PATHABLE if type_data.flags & pathable_flags else 0
            cell = game.cells[row * game.width + column]
            game.cells[row * game.width + column] = cell & ~CURRENT_FLAGS | cell >> TERRAIN_SHIFT & mask


@jitable
def find_adjacent_cell(game: GameState, box: Box, x: float, y: float) -> Point:
    """Return the center of a pathable cell closest to `box`, breaking ties by distance to (x, y)."""
    for radius in range(1, max(game.width, game.height)):
        best, best_x, best_y = math.inf, x, y
        for row in range(box[1] - radius, box[3] + radius):
            for column in range(box[0] - radius, box[2] + radius):
                cells_x, cells_y = get_box_offsets(box, column, row)
                if cells_x + cells_y == radius and is_pathable(game, column + 0.5, row + 0.5):
                    distance = get_distance(x, y, column + 0.5, row + 0.5)
                    if distance < best:
                        best, best_x, best_y = distance, column + 0.5, row + 0.5
        if best < math.inf:
            return best_x, best_y
    return x, y


@jitable
def find_pathable_position(game: GameState, x: float, y: float) -> Point:
    return (x, y) if is_pathable(game, x, y) else find_adjacent_cell(game, get_cell_box(x, y), x, y)


@jitable
def sample_adjacent_position(game: GameState, data: MapData, slot: int) -> Point:
    """Return a position adjacent to a structure, in a random direction."""
    structure, angle = game.units[slot], 2 * math.pi * sample_uniform(game)
    box = get_footprint(data, game.unit_types[slot], structure.x, structure.y)
    return find_adjacent_cell(game, box, structure.x + 3 * math.cos(angle), structure.y + 3 * math.sin(angle))


@jitable
def clamp_to_playable_area(data: MapData, x: float, y: float) -> Point:
    return min(max(x, data.left + 0.01), data.right - 0.01), min(max(y, data.bottom + 0.01), data.top - 0.01)


@jitable
def may_split_region(game: GameState, data: MapData, unit_type: int, x: float, y: float) -> bool:
    """A cheap necessary condition for a new structure to raise `count_regions`.

    If the pathable cells around its footprint form one arc, any path through it can follow that arc instead.
    """
    if data.unit_types[unit_type].flags & flags.TOWNHALL:
        return True  # Its pathable corners can be isolated.
    left, bottom, right, top = get_footprint(data, unit_type, x, y)
    column, row, dx, dy, transition_count = left - 1, bottom - 1, 1, 0, 0
    for _ in range(2 * (right - left + top - bottom + 2)):
        if not (left - 1 <= column + dx <= right and bottom - 1 <= row + dy <= top):
            dx, dy = -dy, dx
        was_pathable = is_pathable(game, column + 0.5, row + 0.5)
        column, row = column + dx, row + dy
        transition_count += was_pathable != is_pathable(game, column + 0.5, row + 0.5)
    return transition_count > 2


@jitable
def count_regions(game: GameState, data: MapData) -> int:
    """Return the number of connected components of pathable cells."""
    size, is_visited, stack, region_count = game.width * game.height, data.search_links, data.search_heap, 0
    for cell in range(size):
        is_visited[cell] = 0
    for start in range(size):
        if game.cells[start] & PATHABLE and not is_visited[start]:
            region_count, stack[0], depth, is_visited[start] = region_count + 1, start, 1, 1
            while depth:
                depth -= 1
                cell = stack[depth]
                for other in (cell - 1, cell + 1, cell - game.width, cell + game.width):
                    if game.cells[other] & PATHABLE and not is_visited[other]:
                        stack[depth], depth, is_visited[other] = other, depth + 1, 1
    return region_count
