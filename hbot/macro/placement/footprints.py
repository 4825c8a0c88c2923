"""The cells that structures occupy, or are about to occupy."""

from functools import cache
from typing import NamedTuple

import numpy as np

from hbot.game.rules import is_beveled_cell
from hbot.game.tables import flags, records
from hbot.game.tables.loader import load_tables
from hbot.macro.placement.geometry import get_positions


class TypeColumns(NamedTuple):
    """Contiguous copies of the game data's columns, indexed by dense unit type."""

    flags: np.ndarray
    sizes: np.ndarray  # [types, 2]: the footprint's width and height, or 0.
    has_footprint: np.ndarray
    is_blocking: np.ndarray  # All but the 1x1 tumors and traps, since a lowered depot can be raised.
    has_add_on: np.ndarray
    power_radii: np.ndarray
    site_types: np.ndarray  # Indexed by ability: the structure that it will put on its target point, or 0.


@cache
def get_type_columns() -> TypeColumns:
    data = load_tables().record[0]
    unit_types, abilities = data["unit_types"], data["abilities"]
    has_site = np.isin(abilities["category"], (records.BUILD, records.LAND))
    has_site &= unit_types["flags"][abilities["product"]] & flags.GAS_STRUCTURE == 0
    return TypeColumns(
        unit_types["flags"].copy(),
        np.column_stack([unit_types["width"], unit_types["height"]]),
        unit_types["width"] != 0,
        (unit_types["flags"] & flags.PATHABLE_FOOTPRINT == 0) | (unit_types["width"] > 1),
        (unit_types["tech_lab_type"] != 0) & (unit_types["width"] != 0),
        unit_types["power_radius"].copy(),
        np.where(has_site, abilities["product"], 0),
    )


def select_structures(units: np.ndarray) -> np.ndarray:
    """Return the rows of a `VIEW_UNIT` table that have a footprint."""
    return units.compress(get_type_columns().has_footprint.take(units["unit_type"]))


def get_boxes(unit_types: np.ndarray, positions: np.ndarray) -> np.ndarray:
    sizes = get_type_columns().sizes.take(unit_types, 0)
    origins = np.floor(positions - sizes / 2 + 0.5).astype(np.int16)
    return np.concatenate([origins, origins + sizes], 1, dtype=np.int16)


def rasterize_structures(structures: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return a boolean grid of the footprints, without their beveled corners."""
    grid, unit_types = np.zeros(shape, bool), load_tables().record[0]["unit_types"].view(np.recarray)
    boxes = get_boxes(structures["unit_type"], get_positions(structures)).tolist()
    for unit_type, (left, bottom, right, top) in zip(structures["unit_type"].tolist(), boxes, strict=True):
        if left >= 0 and bottom >= 0 and right <= shape[1] and top <= shape[0]:
            rows, columns = np.ogrid[: top - bottom, : right - left]
            grid[bottom:top, left:right] |= ~is_beveled_cell(unit_types[unit_type], columns, rows)
    return grid
