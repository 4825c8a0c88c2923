"""Boxes, distance fields and local connectivity on boolean grids [y, x]."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from hbot.game.rules import get_footprint_origin
from hbot.game.terrain import MAX_MAP_SIZE

type Point = tuple[float, float]
type Box = Sequence[int]  # left, bottom, right, top. The last two are exclusive.

UNREACHABLE = 10_000
LANE_WIDTH = 2  # The diameter of a thor or an ultralisk.
DETOUR_MARGIN = 7  # A path around a new structure must stay this near to it.


def get_box(x: float, y: float, size: int) -> Box:
    left, bottom = int(get_footprint_origin(x, size)), int(get_footprint_origin(y, size))
    return left, bottom, left + size, bottom + size


def get_area_box(center: Sequence[float], size: float) -> Box:
    """Return every cell that a square touches."""
    x, y, radius = center[0], center[1], min(size / 2, MAX_MAP_SIZE)
    return math.floor(x - radius), math.floor(y - radius), math.ceil(x + radius), math.ceil(y + radius)


def get_add_on_box(host: Box) -> Box:
    return host[2], host[1], host[2] + 2, host[1] + 2


def expand_box(box: Box, margin: int) -> Box:
    return box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin


def slice_box(grid: np.ndarray, box: Box) -> np.ndarray:
    """Return a view of the part of `box` that is inside `grid`."""
    return grid[max(box[1], 0) : max(box[3], 0), max(box[0], 0) : max(box[2], 0)]


def fill_boxes(grid: np.ndarray, boxes: Iterable[Box], value: bool) -> None:
    for box in boxes:
        slice_box(grid, box)[:] = value


def find_overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return whether each of `boxes` [N, 4] intersects any of `others` [M, 4]."""
    left, bottom, right, top = boxes.T
    other_left, other_bottom, other_right, other_top = others.T[:, :, None]
    return ((left < other_right) & (other_left < right) & (bottom < other_top) & (other_bottom < top)).any(0)


def compute_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the distances [N, M] between `points` [N, 2] and `others` [M, 2]."""
    dx, dy = points[:, :1] - others[:, 0], points[:, 1:] - others[:, 1]
    return np.sqrt(dx * dx + dy * dy)


def get_positions(units: np.ndarray) -> np.ndarray:
    positions = np.empty((len(units), 2))
    positions[:, 0], positions[:, 1] = units["x"], units["y"]
    return positions


def sample_grid(grid: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the values at `points` [..., 2]. A point outside the grid reads its nearest edge."""
    cells = np.maximum(points.astype(int), 0)
    return grid[np.minimum(cells[..., 1], grid.shape[0] - 1), np.minimum(cells[..., 0], grid.shape[1] - 1)]


def dilate_grid(grid: np.ndarray, radius: int = 1) -> np.ndarray:
    for _ in range(radius):
        grid = _dilate_rows(_dilate_rows(grid).T).T
    return grid


def _dilate_rows(grid: np.ndarray) -> np.ndarray:
    result = grid.copy("K")
    result[1:] |= grid[:-1]
    result[:-1] |= grid[1:]
    return result


def find_fitting_origins(is_free: np.ndarray, width: int, height: int) -> np.ndarray:
    """Return a grid that is True at the bottom left cell of each rectangle whose cells are all free."""
    rows = is_free.copy()
    for offset in range(1, width):
        rows[:, :-offset] &= is_free[:, offset:]
        rows[:, -offset:] = False
    result = rows.copy()
    for offset in range(1, height):
        result[:-offset] &= rows[offset:]
        result[-offset:] = False
    return result


def compute_distance_field(is_pathable: np.ndarray, sources: np.ndarray, limit: int = 1000) -> np.ndarray:
    """Return ground distances from `sources`. Every second step may be diagonal, as in an octagon."""
    distances, frontier = np.where(sources, 0, UNREACHABLE), sources
    is_unvisited = is_pathable & ~sources
    for distance in range(1, limit + 1):
        vertical, horizontal = _dilate_rows(frontier), _dilate_rows(frontier.T).T
        frontier = (vertical | horizontal) & is_unvisited
        if distance % 2 == 0:  # A diagonal step must pass a pathable cell.
            frontier |= _dilate_rows((vertical & frontier).T).T & _dilate_rows(horizontal) & is_unvisited
        if not frontier.any():
            break
        distances[frontier] = distance
        is_unvisited ^= frontier
    return distances


def trace_path(distances: np.ndarray, box: Box) -> list[tuple[int, int]]:
    """Return the cells (x, y) of a shortest path from `box` to a source of the distance field."""
    path: list[tuple[int, int]] = []
    distance = UNREACHABLE
    while (window := slice_box(distances, box)).min() < distance:
        row, column = divmod(int(window.argmin()), window.shape[1])
        distance, x, y = window[row, column], max(box[0], 0) + column, max(box[1], 0) + row
        path.append((x, y))
        box = x - 1, y - 1, x + 2, y + 2
    return path


def pack_mask(values: np.ndarray) -> int:
    """Return an integer whose bit i is `values.flat[i]`."""
    return int.from_bytes(np.packbits(values, bitorder="little").tobytes(), "little")


def preserves_connectivity(is_pathable: np.ndarray, box: Box) -> bool:
    """Whether both the smallest and the largest ground units can walk around a new structure on `box`."""
    area = expand_box(box, DETOUR_MARGIN)
    window = slice_box(is_pathable, area)
    # Bit y * stride + x is a cell. The padding column stops shifts from wrapping into the next row.
    stride = window.shape[1] + 1
    padded = np.zeros((len(window), stride), bool)
    padded[:, :-1] = window
    cells = pack_mask(padded)
    row_bits = (1 << box[2] - box[0]) - 1 << box[0] - max(area[0], 0)
    footprint = sum(row_bits << stride * (y - max(area[1], 0)) for y in range(box[1], box[3]))
    if not _is_border_connected(cells, footprint, stride):
        return False
    # A large unit stands on the 2x2 cells whose bottom left one is its bit.
    cells, footprint = cells & cells >> 1, footprint | footprint >> 1
    return _is_border_connected(cells & cells >> stride, footprint | footprint >> stride, stride)


def _is_border_connected(cells: int, footprint: int, stride: int) -> bool:
    """Whether the `cells` adjacent to `footprint` exist, and are connected without it."""
    cells &= ~footprint
    border = (footprint << 1 | footprint >> 1 | footprint << stride | footprint >> stride) & cells
    previous, reached = 0, border & -border
    while reached != previous:
        if reached & border == border:
            return True
        previous = reached
        reached |= (reached << 1 | reached >> 1 | reached << stride | reached >> stride) & cells
    return False
