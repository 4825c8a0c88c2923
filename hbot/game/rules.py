"""Legality rules over scalars or arrays. Action masks call them, and the simulator compiles them."""

from typing import Any

import numpy as np

from hbot.game import unit_types
from hbot.game.ability_types import CAN_USE_ABILITY, CANCEL_BUILDING, IS_TRAIN, PRODUCT

PATHABLE, PLACEABLE = 1, 2  # Bit flags of a grid cell.
MAX_QUEUE_LENGTH = 5
TOWNHALL_CLEARANCE = 3  # Minimum number of cells between a townhall and a resource.
MINERAL_CLEARANCE = 5.5  # A structure closer to a mineral field is legal, but obstructs harvesting.
EXPANSION_CLEARANCE = 9.5  # The same for a field without a townhall, leaving space for the townhall.


def can_use_ability(ability: int, unit_type: Any, build_progress: Any) -> Any:
    """A structure under construction can only be canceled."""
    return CAN_USE_ABILITY[ability][unit_type] & ((build_progress < 1) == (ability == CANCEL_BUILDING))


def has_queue_space(ability: int, order_count: Any) -> Any:
    return (order_count < MAX_QUEUE_LENGTH) | (not IS_TRAIN[ability])


def can_afford(ability: int, minerals: Any) -> Any:
    """Supply is not checked, because a queued unit waits for supply."""
    return minerals >= unit_types.MINERAL_COST[PRODUCT[ability]]


def meets_tech_requirement(ability: int, depot_count: Any) -> Any:
    return (depot_count > 0) | (unit_types.TECH_REQUIREMENT[PRODUCT[ability]] != unit_types.SUPPLY_DEPOT)


def get_footprint_origin(center: Any, size: Any) -> Any:
    """Return the lowest cell coordinate of a footprint along one axis, as a float. Ties round up."""
    return np.floor(center - size / 2 + 0.5)


def get_footprint_slices(x: float, y: float, width: int, height: int) -> tuple[slice, slice]:
    """Return the (rows, columns) that a footprint centered at (x, y) covers, clipped to the grid."""
    left, bottom = int(get_footprint_origin(x, width)), int(get_footprint_origin(y, height))
    return slice(max(bottom, 0), max(bottom + height, 0)), slice(max(left, 0), max(left + width, 0))


def is_beveled_cell(type_data: Any, column: Any, row: Any) -> Any:
    """Whether a cell of a footprint's rectangle, counted from its bottom left, is outside the footprint."""
    to_right, to_top = type_data.width - 1 - column, type_data.height - 1 - row
    return (np.minimum(column + row, to_right + to_top) < type_data.bottom_left_bevel) | (
        np.minimum(column + to_top, to_right + row) < type_data.top_left_bevel
    )


def snap_to_grid(center: Any, size: int) -> Any:
    """A footprint's center is an integer coordinate if `size` is even, and a half-integer if it is odd."""
    return get_footprint_origin(center, size) + size / 2


def is_footprint_placeable(unit_type: int, cells: np.ndarray, origin_index: Any, stride: int) -> Any:
    """`origin_index` is the index of the footprint's bottom left cell in the flattened grid `cells`."""
    placeable = cells[origin_index] & PLACEABLE
    for row in range(unit_types.HEIGHT[unit_type]):
        for column in range(unit_types.WIDTH[unit_type]):
            placeable = placeable & cells[origin_index + row * stride + column]
    return placeable != 0


def is_too_close_to_resource(resource_type: Any, dx: Any, dy: Any) -> Any:
    """Whether a townhall at offset (dx, dy) is in a resource's exclusion zone, whose corners are beveled."""
    townhall_size = unit_types.WIDTH[unit_types.COMMAND_CENTER]
    overlap_x = TOWNHALL_CLEARANCE + (townhall_size + unit_types.WIDTH[resource_type]) / 2 - np.abs(dx)
    overlap_y = TOWNHALL_CLEARANCE + (townhall_size + unit_types.HEIGHT[resource_type]) / 2 - np.abs(dy)
    is_resource = unit_types.RESOURCE_AMOUNT[resource_type] > 0
    return is_resource & (overlap_x > 0) & (overlap_y > 0) & (overlap_x + overlap_y > 2)
