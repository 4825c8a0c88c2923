"""Recovering a map's bare terrain from a capture's grids, which show some of its units as unpathable."""

import numpy as np

from hbot.game.rules import PATHABLE, PLACEABLE, get_footprint_origin, is_beveled_cell
from hbot.game.terrain import OBSTRUCTED
from hbot.game.unit_catalog import CatalogEntry

MAX_SLOPE = 6  # In height bytes between adjacent cells. A ramp has up to 4, and a cliff up to 16.
_LINE_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))


def get_footprint_mask(entry: CatalogEntry, x: float, y: float, shape: tuple[int, ...]) -> np.ndarray:
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    rows, columns = (
        rows - get_footprint_origin(y, entry.height),
        columns - get_footprint_origin(x, entry.width),
    )
    is_inside = (rows >= 0) & (rows < entry.height) & (columns >= 0) & (columns < entry.width)
    return is_inside & ~is_beveled_cell(entry, columns, rows)


def recover_cells(
    pathable: np.ndarray,
    placeable: np.ndarray,
    heights: np.ndarray,
    covered: np.ndarray,
    obstructed: np.ndarray,
) -> np.ndarray:
    """Return the terrain's flags, whose placement grid equals `placeable`.

    `covered` marks the footprints of the units that spawn, and `obstructed` those of the units that do not.
    """
    pathable = pathable | covered & placeable
    pathable |= _find_passable_cells(pathable, covered & ~pathable, heights)
    return pathable * PATHABLE | placeable * np.where(obstructed | ~pathable, OBSTRUCTED, PLACEABLE)


def _find_passable_cells(pathable: np.ndarray, unknown: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Return the `unknown` cells on a straight line between pathable cells that crosses no cliff.

    Rocks overlap the walls beside them, and the grids do not distinguish the two.
    """
    pathable, unknown, heights = (np.pad(grid, 1) for grid in (pathable, unknown, heights.astype(int)))
    is_passable = np.zeros_like(unknown)
    for row, column in np.argwhere(unknown).tolist():
        for row_step, column_step in _LINE_DIRECTIONS:
            line = [(row - row_step, column - column_step), (row, column)]
            if not pathable[line[0]]:
                continue
            while unknown[line[-1]]:
                line.append((line[-1][0] + row_step, line[-1][1] + column_step))
            indices = tuple(np.transpose(line))
            if pathable[line[-1]] and np.abs(np.diff(heights[indices])).max() <= MAX_SLOPE:
                is_passable[indices] = True
    return (is_passable & unknown)[1:-1, 1:-1]
