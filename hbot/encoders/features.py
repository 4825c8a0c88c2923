"""The inputs of the economy options' networks, invariant to the map's size and the minerals' direction.

A candidate is a row of bytes: its features times `QUANTIZATION_SCALE`, then its offset from the main base.
The functions that write rows and planes are portable.
"""

from typing import Any

import numpy as np

from hbot.encoders import crop as crops
from hbot.encoders.candidates import count_targeting_workers
from hbot.encoders.portable import Record, to_float64, vectorized_range
from hbot.game import ability_types, unit_types
from hbot.game.observation import CROP_SIZE
from hbot.game.player_stats import MAIN_BASE_RADIUS, is_harvesting_gas, is_mining_at_main_base
from hbot.game.rules import PATHABLE, PLACEABLE

QUANTIZATION_SCALE = 64
OFFSET_SCALE, OFFSET_ORIGIN = 2, 128  # An offset is stored as `cells * OFFSET_SCALE + OFFSET_ORIGIN`.
DISTANCE_SCALE = 12  # Cells per unit of the feature for the distance from an actor to its target.
MAX_MINERAL_DISTANCE = 12.0  # A placement's distances to mineral fields are clipped to it.
# The indices of the features that the intrinsic reward reads.
IS_IDLE, IS_MINING_AT_MAIN_BASE, IS_HARVESTING, HAS_SURPLUS_HARVESTERS, BLOCKS_PATH = 0, 1, 2, 8, 5
ACTOR_FEATURE_COUNT, TARGET_FEATURE_COUNT, PLACEMENT_FEATURE_COUNT, PLANE_COUNT = 11, 9, 10, 7
DISTANT_FIELD_RADIUS = CROP_SIZE / 2 + MAIN_BASE_RADIUS  # A mineral field beyond it affects no placement.


def write_batch_features(
    order: Record,
    units: np.ndarray,
    stats: np.ndarray,
    batch_crops: np.ndarray,
    is_target: bool,
    indices: np.ndarray,
    counts: np.ndarray,
    rows: np.ndarray,
) -> None:
    for row in range(len(units)):
        candidates = indices[row, : counts[row]]
        if counts[row] and is_target:
            write_target_features(order, units[row], stats[row], batch_crops[row], candidates, rows[row])
        elif counts[row]:
            write_actor_features(order, units[row], stats[row], candidates, rows[row])


def write_batch_planes(
    units: np.ndarray, stats: np.ndarray, batch_crops: np.ndarray, planes: np.ndarray
) -> None:
    """Fill `planes` [B, PLANE_COUNT, CROP_AREA] with the terrain and the units around the main base."""
    for row in range(len(units)):
        cells, origin = batch_crops[row]["cells"], crops.get_origin(stats[row])
        for plane_index in range(PLANE_COUNT):
            plane, flag = planes[row, plane_index], _PLANE_FLAGS[plane_index]
            for cell in vectorized_range(crops.CROP_AREA):
                plane[cell] = (cells[cell] & flag != 0) * QUANTIZATION_SCALE
        for unit in units[row]:
            _add_unit(planes[row], crops.get_cell_index(origin, unit["x"], unit["y"]), unit)


def write_actor_features(
    order: Record, units: np.ndarray, stats: Record, indices: np.ndarray, rows: np.ndarray
) -> None:
    is_worker = order["actor_type"] == unit_types.SCV
    for index in vectorized_range(len(indices)):
        actor = units[indices[index]]
        ability, distance = actor["order"], _write_offset(rows, index, 11, actor["x"], actor["y"], stats)
        rows[index, 0] = _quantize(ability == ability_types.NONE)
        rows[index, 1] = _quantize(is_worker & is_mining_at_main_base(actor, stats))
        rows[index, 2] = _quantize((ability == ability_types.GATHER) | (ability == ability_types.RETURN))
        rows[index, 3] = _quantize(ability_types.IS_BUILD[ability])
        rows[index, 4] = _quantize(actor["cargo"] != 0)
        rows[index, 5] = _quantize((actor["order_count"] - to_float64(actor["order_progress"])) / 2)
        rows[index, 6] = _quantize(is_worker * distance / 10)
        _write_saturation(rows, index, 7, is_worker, stats)
        rows[index, 10] = _quantize(is_worker & is_harvesting_gas(actor))


def write_target_features(
    order: Record, units: np.ndarray, stats: Record, crop: Record, indices: np.ndarray, rows: np.ndarray
) -> None:
    if ability_types.NEEDS_PLACEMENT[order["ability"]]:
        size = unit_types.WIDTH[ability_types.PRODUCT[order["ability"]]]
        _write_placement_features(size, units, stats, crop, indices, rows)
        return
    for index in vectorized_range(len(indices)):
        target = units[indices[index]]
        distance = _write_offset(rows, index, TARGET_FEATURE_COUNT, target["x"], target["y"], stats)
        rows[index, 0] = _quantize(distance / 12)
        rows[index, 1] = _quantize(distance < MAIN_BASE_RADIUS)
        rows[index, 2] = _quantize(count_targeting_workers(units, target) / 2)
        rows[index, 3] = _quantize(to_float64(target["build_progress"]))
        _write_saturation(rows, index, 4, order["ability"] == ability_types.GATHER, stats)
        rows[index, 7] = _quantize(target["harvesters"] / 2)
        rows[index, 8] = _quantize(2.0 * ((distance < MAIN_BASE_RADIUS) & (stats["spare_miners"] > 0)))


def quantize_features(columns: list[Any], shape: tuple[int, ...], scale: int, signed: bool) -> np.ndarray:
    """Return `columns` times `scale` as bytes [*shape, len(columns)], clipped to a byte's range."""
    values = np.empty((len(columns), *shape), np.float32)
    for index, column in enumerate(columns):
        values[index] = column
    values *= scale
    minimum, maximum, dtype = (-127, 127, np.int8) if signed else (0, 255, np.uint8)
    values.clip(minimum, maximum, out=values)
    return values.transpose(*range(1, values.ndim), 0).astype(dtype, order="C")


def _write_placement_features(
    size: int, units: np.ndarray, stats: Record, crop: Record, indices: np.ndarray, rows: np.ndarray
) -> None:
    cells, path_distances, origin = crop["cells"], crop["distances"], crops.get_origin(stats)
    direction_x, direction_y = crops.compute_mineral_direction(units, stats)
    inner_ring, outer_ring = _INNER_RINGS[size, : 4 * (size + 1)], _OUTER_RINGS[size, : 2 * (size + 3)]
    field_limit = 0
    for unit_index in range(len(units)):
        if units[unit_index]["unit_type"] == unit_types.MINERAL_FIELD:
            field_limit = unit_index + 1
    for index in vectorized_range(len(indices)):
        corner = indices[index]
        x, y = crops.get_footprint_center(origin, corner, size)
        distance = _write_offset(rows, index, PLACEMENT_FEATURE_COUNT, x, y, stats)
        projection = (x - stats["home_x"]) * direction_x + (y - stats["home_y"]) * direction_y
        opposite_corner = corner + (size - 1) * (CROP_SIZE + 1)
        inner_count, obstacle_count = _scan_ring(cells, corner, inner_ring)
        home_distance, far_distance, far_proximity = _measure_mineral_fields(units[:field_limit], stats, x, y)
        rows[index, 0] = _quantize(distance / 8)
        rows[index, 1] = _quantize(np.maximum(path_distances[corner], path_distances[opposite_corner]) / 16)
        rows[index, 2] = _quantize(home_distance / 3)
        rows[index, 3] = _quantize(1 + projection / np.maximum(distance, 1.0))
        rows[index, 4] = _quantize(obstacle_count > 0)
        rows[index, 5] = _quantize(obstacle_count > 1)
        rows[index, 6] = _quantize(inner_count / (len(inner_ring) / 2))
        rows[index, 7] = _quantize(_scan_ring(cells, corner, outer_ring)[0] / (size + 3))
        rows[index, 8] = _quantize((MAX_MINERAL_DISTANCE - far_distance) / 2)
        rows[index, 9] = _quantize(far_proximity / 12)


def _scan_ring(cells: np.ndarray, corner: Any, ring: np.ndarray) -> tuple[Any, Any]:
    """Return the number of pathable cells on a ring, and that of the separate obstacles between them."""
    pathable_count = obstacle_count = 0
    previous = cells[corner + ring[-1]] & PATHABLE
    for offset in ring:
        current = cells[corner + offset] & PATHABLE
        pathable_count += current != 0
        obstacle_count += current > previous
        previous = current
    return pathable_count, obstacle_count


def _measure_mineral_fields(units: np.ndarray, stats: Record, x: Any, y: Any) -> tuple[Any, Any, Any]:
    """Return the distances to the nearest main base and distant field, and the distant fields' proximity."""
    home_square = far_square = MAX_MINERAL_DISTANCE**2
    far_proximity = 0.0
    for unit in units:
        if unit["unit_type"] == unit_types.MINERAL_FIELD:
            dx, dy = unit["x"] - x, unit["y"] - y
            square, main_base_square = dx * dx + dy * dy, crops.get_squared_main_base_distance(unit, stats)
            if main_base_square < MAIN_BASE_RADIUS**2:
                home_square = np.minimum(home_square, square)
            elif main_base_square < DISTANT_FIELD_RADIUS**2:
                far_square = np.minimum(far_square, square)
                far_proximity += np.maximum(MAX_MINERAL_DISTANCE - np.sqrt(square), 0.0)
    return np.sqrt(home_square), np.sqrt(far_square), far_proximity


def _write_saturation(rows: np.ndarray, index: Any, column: int, is_relevant: bool, stats: Record) -> None:
    harvesters_per_field = np.float64(stats["home_miners"]) / max(stats["home_patches"], 1)
    rows[index, column] = _quantize(is_relevant * harvesters_per_field / 2)
    rows[index, column + 1] = _quantize(is_relevant & (stats["spare_miners"] > 0))
    rows[index, column + 2] = _quantize(is_relevant & (stats["far_patches"] > 0))


def _write_offset(rows: np.ndarray, index: Any, column: int, x: Any, y: Any, stats: Record) -> Any:
    """Write the offset of (x, y) from the main base, and return its length."""
    dx, dy = to_float64(x) - stats["home_x"], to_float64(y) - stats["home_y"]
    rows[index, column] = _quantize((dx * OFFSET_SCALE + OFFSET_ORIGIN) / QUANTIZATION_SCALE)
    rows[index, column + 1] = _quantize((dy * OFFSET_SCALE + OFFSET_ORIGIN) / QUANTIZATION_SCALE)
    return np.sqrt(dx * dx + dy * dy)


def _quantize(value: Any) -> Any:
    return np.minimum(np.maximum(to_float64(value) * QUANTIZATION_SCALE, 0.0), 255.0)


def _add_unit(planes: np.ndarray, cell: int, unit: Record) -> None:
    unit_type = unit["unit_type"]
    if unit_type == unit_types.SCV:
        _add_saturating(planes[2], cell, 1.0)
        _add_saturating(planes[3], cell, 1.0 if unit["order"] == ability_types.NONE else 0.0)
    elif unit_type == unit_types.MINERAL_FIELD:
        _add_saturating(planes[4], cell, 1.0)
    elif unit_types.WIDTH[unit_type]:
        if unit_types.FOOD_PROVIDED[unit_type] or unit_type == unit_types.BARRACKS:
            _add_saturating(planes[5], cell, 2 - np.float64(unit["build_progress"]))
        _add_saturating(planes[6], cell, unit["order_count"] - np.float64(unit["order_progress"]))


def _add_saturating(plane: np.ndarray, cell: int, value: float) -> None:
    plane[cell] = int(min(plane[cell] + value * QUANTIZATION_SCALE, 255.0))


def _create_ring_table(distance: int) -> np.ndarray:
    """Return, by size, the ring of cells `distance` outside a footprint, as offsets from its corner."""
    max_size = unit_types.WIDTH.max()
    table = np.zeros((max_size + 1, 4 * (max_size + 2 * distance - 1)), np.int64)
    for size in range(1, max_size + 1):
        directions = np.repeat([1, CROP_SIZE, -1, -CROP_SIZE], size + 2 * distance - 1)
        table[size, : len(directions)] = directions.cumsum() - directions - distance * (CROP_SIZE + 1)
    return table


_INNER_RINGS, _OUTER_RINGS = _create_ring_table(1), _create_ring_table(2)[:, ::2].copy()
_PLANE_FLAGS = np.array([PATHABLE, PLACEABLE, *[0] * (PLANE_COUNT - 2)], np.uint8)
