"""The cells around one game's main base, and their path distances. These functions are portable.

A cell's index is `row * CROP_SIZE + column`.
"""

import math
from typing import Any

import numpy as np

from hbot.encoders.portable import Record, vectorized_range
from hbot.game import ability_types, rules, unit_types
from hbot.game.observation import CROP_SIZE, get_crop_origin
from hbot.game.player_stats import MAIN_BASE_RADIUS
from hbot.game.rules import PATHABLE

CROP_AREA = CROP_SIZE * CROP_SIZE
MINERAL_LINE_DISTANCE = 4.0  # From the main base to where its harvesters travel.
# In `distances`: a pathable cell that is connected only to the crop's border, and one that is not even that.
DISCONNECTED, ENCLOSED = 254, 255

CROP = np.dtype(
    [
        ("source_cell", np.int64),  # The middle of the mineral line.
        ("cells", np.uint8, (CROP_AREA,)),  # Flags, cleared under ordered structures and along the edge.
        ("distances", np.uint8, (CROP_AREA,)),  # 4-connected, from the mineral line; 0 if not pathable.
        ("scratch", np.int16, (CROP_AREA,)),
    ]
)
_NEIGHBORHOOD = np.add.outer(CROP_SIZE * np.arange(-1, 2), np.arange(-1, 2)).ravel()
_BORDER_CELLS = np.flatnonzero(np.pad(np.zeros((CROP_SIZE - 4,) * 2), 2, constant_values=1))


def update_crops(crops: np.ndarray, terrain: np.ndarray, units: np.ndarray, stats: np.ndarray) -> None:
    for index in range(len(crops)):
        update_crop(crops[index], terrain[index], units[index], stats[index])


def update_crop(crop: Record, terrain: np.ndarray, units: np.ndarray, stats: Record) -> None:
    """Modifies `terrain` [CROP_AREA]. If `crop` already has the same cells, it keeps its distances."""
    _clear_blocked_cells(terrain, units, stats)
    direction_x, direction_y = compute_mineral_direction(units, stats)
    source_cell = get_cell_index(
        get_origin(stats),
        np.float64(stats["home_x"]) + MINERAL_LINE_DISTANCE * direction_x,
        np.float64(stats["home_y"]) + MINERAL_LINE_DISTANCE * direction_y,
    )
    cells = crop["cells"]
    if source_cell != crop["source_cell"] or _has_difference(cells, terrain):
        crop["source_cell"], distances = source_cell, crop["distances"]
        for cell in vectorized_range(CROP_AREA):
            cells[cell], distances[cell] = terrain[cell], (terrain[cell] & PATHABLE) * ENCLOSED
        _flood_fill(crop, _NEIGHBORHOOD, source_cell, 0, DISCONNECTED - 1)
        _flood_fill(crop, _BORDER_CELLS, 0, DISCONNECTED, DISCONNECTED)


def get_origin(stats: Record) -> tuple[float, float]:
    return np.float64(get_crop_origin(stats["home_x"])), np.float64(get_crop_origin(stats["home_y"]))


def get_cell_index(origin: tuple[float, float], x: Any, y: Any) -> int:
    """A point outside the crop maps to the nearest edge cell."""
    column = int(min(max(np.float64(x) - origin[0], 0.0), CROP_SIZE - 1.0))
    return int(min(max(np.float64(y) - origin[1], 0.0), CROP_SIZE - 1.0)) * CROP_SIZE + column


def get_footprint_center(origin: tuple[float, float], cell: Any, size: int) -> tuple[Any, Any]:
    """`cell` is the footprint's bottom left cell."""
    return origin[0] + size / 2 + cell % CROP_SIZE, origin[1] + size / 2 + cell // CROP_SIZE


def get_squared_main_base_distance(unit: Record, stats: Record) -> float:
    dx, dy = np.float64(unit["x"] - stats["home_x"]), np.float64(unit["y"] - stats["home_y"])
    return dx * dx + dy * dy


def compute_mineral_direction(units: np.ndarray, stats: Record) -> tuple[float, float]:
    """Return the unit vector from the main base to its mineral fields' centroid, or (1, 0)."""
    x = y = 0.0
    for unit in units:
        if (
            unit["unit_type"] == unit_types.MINERAL_FIELD
            and get_squared_main_base_distance(unit, stats) < MAIN_BASE_RADIUS**2
        ):
            x, y = x + np.float64(unit["x"] - stats["home_x"]), y + np.float64(unit["y"] - stats["home_y"])
    length = math.sqrt(x * x + y * y)
    return (x / length, y / length) if length else (1.0, 0.0)


def _clear_blocked_cells(terrain: np.ndarray, units: np.ndarray, stats: Record) -> None:
    for index in range(CROP_SIZE):
        terrain[index] = terrain[CROP_AREA - 1 - index] = 0
        terrain[index * CROP_SIZE] = terrain[index * CROP_SIZE + CROP_SIZE - 1] = 0
    left, bottom = get_origin(stats)
    for unit in units:
        if unit["unit_type"] == unit_types.SCV and ability_types.IS_BUILD[unit["order"]]:
            size = unit_types.WIDTH[ability_types.PRODUCT[unit["order"]]]
            x, y = np.float64(unit["order_x"]) - left, np.float64(unit["order_y"]) - bottom
            rows, columns = rules.get_footprint_slices(x, y, size, size)
            for row in range(rows.start, min(rows.stop, CROP_SIZE)):
                for column in range(columns.start, min(columns.stop, CROP_SIZE)):
                    terrain[row * CROP_SIZE + column] = 0


def _has_difference(cells: np.ndarray, terrain: np.ndarray) -> bool:
    """It has no early exit, so that the compiled loop is vectorized."""
    has_difference = False
    for cell in range(CROP_AREA):
        has_difference |= cells[cell] != terrain[cell]
    return has_difference


def _flood_fill(crop: Record, sources: np.ndarray, offset: int, first_value: int, max_value: int) -> None:
    """Number the `ENCLOSED` cells by breadth-first search from the cells `sources + offset`."""
    distances, queue = crop["distances"], crop["scratch"]
    head = tail = 0
    for source in sources:
        if distances[source + offset] == ENCLOSED:
            distances[source + offset], queue[tail] = first_value, source + offset
            tail += 1
    while head < tail:
        cell = int(queue[head])
        head += 1
        value = min(int(distances[cell]) + 1, max_value)
        for neighbor in (cell - 1, cell + 1, cell - CROP_SIZE, cell + CROP_SIZE):
            if distances[neighbor] == ENCLOSED:
                distances[neighbor], queue[tail] = value, neighbor
                tail += 1
