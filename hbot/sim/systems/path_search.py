"""Jump point search: A* that scans along straight lines, and queues only the cells where a path may turn.

A diagonal step needs both cells beside it. The map's border is unpathable, so no scan leaves the grid.
"""

from hbot.sim.jit import jitable
from hbot.sim.map_data import HEAP_SIZE, MapData
from hbot.sim.state import GameState
from hbot.sim.systems.grid import Box, get_box_offsets

STRAIGHT_COST, DIAGONAL_COST = 70, 99  # Integers, so that paths of equal length tie exactly.
MAX_JUMP = 24  # In cells. Without a limit, a short search would scan all of an open map.
MAX_COST = 1 << 24  # Exceeds any path's cost, and any squared distance.
CELL_BITS, CELL_MASK = 16, 0xFFFF


@jitable
def search_path(
    game: GameState, data: MapData, mask: int, start: int, goal: Box, tolerance: int
) -> tuple[int, bool]:
    """Find a path to within `tolerance` of `goal`, or else to the nearest reachable cell.

    Write its cells after `start` to `data.search_heap`, last first. Return their count and if it arrives.
    """
    arrives = True
    while True:
        cell = run_a_star(game, data, mask, start, goal, tolerance)
        if cell >= 0:
            break
        row, column = divmod(data.search_nearest & CELL_MASK, game.width)
        goal, tolerance, arrives = (column, row, column + 1, row + 1), 0, False
    count = 0
    while cell != start:
        parent = data.search_links[cell] + 0
        dx, dy = get_direction(game, parent, cell)
        while cell != parent:
            data.search_heap[count], count, cell = cell, count + 1, cell - dy * game.width - dx
    return count, arrives


@jitable
def get_direction(game: GameState, from_cell: int, to_cell: int) -> tuple[int, int]:
    dx, dy = to_cell % game.width - from_cell % game.width, to_cell // game.width - from_cell // game.width
    return min(max(dx, -1), 1), min(max(dy, -1), 1)


@jitable
def run_a_star(game: GameState, data: MapData, mask: int, start: int, goal: Box, tolerance: int) -> int:
    """Return a cell within `tolerance` of `goal`. Otherwise return -1, and set `data.search_nearest`."""
    # Each search's costs are below all earlier ones, so the grid needs no reset. A closed cell has `offset`.
    data.search_cost_offset -= MAX_COST
    costs, width, offset = data.search_costs, game.width, data.search_cost_offset
    costs[start], data.search_links[start], data.search_heap[0], size = offset + 1, start, start, 1
    data.search_nearest = MAX_COST << CELL_BITS
    while size:
        cell, size = pop_heap(data, size) & CELL_MASK, size - 1
        cost, (row, column) = costs[cell] - offset, divmod(cell, width)
        if cost == 0:
            continue
        costs[cell] = offset
        cells_x, cells_y = get_box_offsets(goal, column, row)
        if cells_x + cells_y <= tolerance:
            return cell
        arrival = get_direction(game, data.search_links[cell] + 0, cell)
        for direction in range(9):
            dx, dy = direction % 3 - 1, direction // 3 - 1
            if direction == 4 or not is_successor(game, mask, cell, arrival, dx, dy):
                continue
            if dx and dy:
                steps = jump_diagonally(game, data, mask, column, row, dx, dy, goal, tolerance)
            else:
                steps = jump_straight(game, data, mask, column, row, dx, dy, goal, tolerance)
            other = cell + steps * (dy * width + dx)
            new_cost = cost + steps * (DIAGONAL_COST if dx and dy else STRAIGHT_COST)
            if offset + new_cost < costs[other] and size < HEAP_SIZE:
                costs[other], data.search_links[other] = offset + new_cost, cell
                cells_x, cells_y = get_box_offsets(goal, column + steps * dx, row + steps * dy)
                estimate = STRAIGHT_COST * abs(cells_x - cells_y) + DIAGONAL_COST * min(cells_x, cells_y)
                estimate = max(estimate - STRAIGHT_COST * tolerance, 0)
                push_heap(data, size, ((new_cost + estimate) << CELL_BITS | estimate) << CELL_BITS | other)
                size += 1
    return -1


@jitable
def is_successor(game: GameState, mask: int, cell: int, arrival: tuple[int, int], dx: int, dy: int) -> bool:
    """Whether a shortest path that enters `cell` in the direction `arrival` may leave it in (dx, dy)."""
    from_x, from_y = arrival
    if from_x and from_y:
        return dx * from_x >= 0 and dy * from_y >= 0
    if dx * from_x + dy * from_y < 0:
        return False
    side = dy * game.width if from_x else dx if from_y else 0
    # After a straight step, a path turns only around a corner that it has just passed.
    return side == 0 or game.cells[cell + side - from_y * game.width - from_x] & mask == 0


@jitable
def jump_straight(
    game: GameState,
    data: MapData,
    mask: int,
    column: int,
    row: int,
    dx: int,
    dy: int,
    goal: Box,
    tolerance: int,
) -> int:
    """Return the steps to the next corner, to the goal or to `MAX_JUMP`, or 0 at a dead end."""
    cells, step, side = game.cells, dy * game.width + dx, game.width if dx else 1
    cells_x, cells_y = get_box_offsets(goal, column, row)
    offset, limit = cells_y if dx else cells_x, MAX_JUMP
    if dx:
        goal_steps = goal[0] - column if dx > 0 else column - goal[2] + 1
    else:
        goal_steps = goal[1] - row if dy > 0 else row - goal[3] + 1
    if offset <= tolerance and goal_steps > 0:
        limit = min(limit, max(goal_steps - tolerance + offset, 1))
    origin = cell = row * game.width + column
    steps, is_jump_point = 0, False
    was_left_free, was_right_free = cells[cell - side] & mask != 0, cells[cell + side] & mask != 0
    while not is_jump_point and cells[cell + step] & mask:
        cell, steps = cell + step, steps + 1
        is_left_free, is_right_free = cells[cell - side] & mask != 0, cells[cell + side] & mask != 0
        is_jump_point = (is_left_free > was_left_free) | (is_right_free > was_right_free) | (steps == limit)
        was_left_free, was_right_free = is_left_free, is_right_free
    nearest_steps = min(max(goal_steps, 0), steps)
    remainder = (cells_x if dx else cells_y) - nearest_steps
    entry = (offset * offset + remainder * remainder) << CELL_BITS | origin + nearest_steps * step
    data.search_nearest = min(data.search_nearest, entry)
    return steps if is_jump_point else 0


@jitable
def jump_diagonally(
    game: GameState,
    data: MapData,
    mask: int,
    column: int,
    row: int,
    dx: int,
    dy: int,
    goal: Box,
    tolerance: int,
) -> int:
    """Return the steps to the goal or to the next cell with a straight jump, or 0 at a dead end."""
    cells, cell, step_y, steps = game.cells, row * game.width + column, dy * game.width, 0
    while cells[cell + dx] & mask and cells[cell + step_y] & mask and cells[cell + step_y + dx] & mask:
        cell, column, row, steps = cell + step_y + dx, column + dx, row + dy, steps + 1
        cells_x, cells_y = get_box_offsets(goal, column, row)
        if (
            cells_x + cells_y <= tolerance
            or jump_straight(game, data, mask, column, row, dx, 0, goal, tolerance)
            or jump_straight(game, data, mask, column, row, 0, dy, goal, tolerance)
        ):
            return steps
    return 0


@jitable
def push_heap(data: MapData, size: int, entry: int) -> None:
    heap = data.search_heap
    while size > 0 and heap[(size - 1) >> 1] > entry:
        heap[size], size = heap[(size - 1) >> 1], (size - 1) >> 1
    heap[size] = entry


@jitable
def pop_heap(data: MapData, size: int) -> int:
    heap = data.search_heap
    minimum, last, index, child = heap[0], heap[size - 1], 0, 1
    while child < size - 1:
        child += child + 1 < size - 1 and heap[child + 1] < heap[child]
        if heap[child] >= last:
            break
        heap[index], index, child = heap[child], child, 2 * child + 1
    heap[index] = last
    return minimum
