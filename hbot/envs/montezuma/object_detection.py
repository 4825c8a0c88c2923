"""Detects objects in the RGB screen by the color and size of its connected components."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hbot.rl.jit import compile_function

ROOM_TOP = 50  # The score and the inventory are above this row.
GOLD, WHITE, SILVER = 0xE8CC63, 0xECECEC, 0xD6D6D6
OBJECT_TYPES = (  # Name, color, width range and height range.
    ("key", GOLD, range(5, 9), range(12, 17)),
    ("door", GOLD, range(4, 5), range(30, 42)),
    ("rope", GOLD, range(1, 2), range(15, 60)),
    ("skull", WHITE, range(6, 9), range(10, 15)),
    ("sword", SILVER, range(5, 8), range(13, 17)),
)
RUNG_GAP_SIZE = (8, 5)  # The width and height of the gap between two ladder rungs.
RAIL_WIDTH = 4
MIN_RUNG_GAPS = 2


class Detection(NamedTuple):
    name: str
    left: int
    top: int
    right: int  # Exclusive, as is `bottom`.
    bottom: int


def detect_objects(image: np.ndarray) -> list[Detection]:
    """`image` is the RGB screen, [210, 160, 3]."""
    colors = image.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)
    colors[:ROOM_TOP] = 0
    # A door is drawn on alternate rows, so fill the rows between.
    colors[1:-1][(colors[:-2] == GOLD) & (colors[2:] == GOLD)] = GOLD
    detections, gap_tops_by_left = [], defaultdict(list)
    for color, left, top, right, bottom in _find_components(colors):
        for name, object_color, widths, heights in OBJECT_TYPES:
            if color == object_color and right - left in widths and bottom - top in heights:
                detections.append(Detection(name, left, top, right, bottom))
        if (right - left, bottom - top) == RUNG_GAP_SIZE and (colors[top:bottom, left:right] == color).all():
            gap_tops_by_left[left].append(top)
    return [*detections, *_iter_ladders(gap_tops_by_left)]


def _iter_ladders(gap_tops_by_left: dict[int, list[int]]) -> Iterator[Detection]:
    for left, tops in gap_tops_by_left.items():
        if len(tops) >= MIN_RUNG_GAPS:
            right, bottom = left + RUNG_GAP_SIZE[0], max(tops) + RUNG_GAP_SIZE[1]
            yield Detection("ladder", left - RAIL_WIDTH, min(tops), right + RAIL_WIDTH, bottom)


@compile_function
def _find_components(colors: np.ndarray) -> list[tuple[int, int, int, int, int]]:
    """Return the color and bounding box of each 8-connected component of one color."""
    height, width = colors.shape
    is_visited, components = np.zeros(colors.shape, np.bool_), []
    for first_row, first_column in np.ndindex(height, width):
        if is_visited[first_row, first_column]:
            continue
        color, stack = colors[first_row, first_column], [(first_row, first_column)]
        left, right, bottom = first_column, first_column, first_row
        while stack:
            y, x = stack.pop()
            left, right, bottom = min(left, x), max(right, x), max(bottom, y)
            for row in range(max(y - 1, 0), min(y + 2, height)):
                for column in range(max(x - 1, 0), min(x + 2, width)):
                    if not is_visited[row, column] and colors[row, column] == color:
                        is_visited[row, column] = True
                        stack.append((row, column))
        components.append((int(color), left, first_row, right + 1, bottom + 1))
    return components
