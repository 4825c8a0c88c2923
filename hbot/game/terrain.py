"""A map's terrain grids, and their encoding as rows of text."""

from dataclasses import dataclass

import numpy as np

from hbot.game.rules import PATHABLE, PLACEABLE

MAX_MAP_SIZE = 256  # The real game's limit.
# Set under a neutral obstacle (plates, rocks): the API's placement grid has the cell, but building fails.
OBSTRUCTED = 4
FLAGS_BY_SYMBOL = {
    "#": 0,
    ",": PATHABLE,
    ".": PATHABLE | PLACEABLE,
    "+": PATHABLE | OBSTRUCTED,
    "x": OBSTRUCTED,
}


@dataclass(frozen=True, eq=False)
class Terrain:
    """Grids are [height, width], and row 0 is y = 0."""

    cells: np.ndarray  # PATHABLE and PLACEABLE flags.
    heights: np.ndarray  # One byte per cell, as in the API.
    playable_area: tuple[int, int, int, int]  # left, bottom, right, top
    placement_grid: np.ndarray  # Booleans, as in the API: PLACEABLE or OBSTRUCTED.

    @property
    def center(self) -> tuple[float, float]:
        left, bottom, right, top = self.playable_area
        return (left + right) / 2, (bottom + top) / 2


def format_terrain_rows(cells: np.ndarray) -> list[str]:
    """Return the rows from north to south."""
    symbol_by_flags = {flags: symbol for symbol, flags in FLAGS_BY_SYMBOL.items()}
    return ["".join(symbol_by_flags.get(cell, "#") for cell in row) for row in cells[::-1].tolist()]


def format_height_rows(heights: np.ndarray) -> list[str]:
    return [row.tobytes().hex() for row in heights[::-1]]
