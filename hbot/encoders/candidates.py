"""The legal actors and targets of an order in one game. These functions are portable.

A candidate is the index of a unit's row, or for a placement the bottom left cell of its footprint.
"""

from typing import Any

import numpy as np

from hbot.encoders import crop as crops
from hbot.encoders.gas_workers import is_gas_worker
from hbot.encoders.portable import Record, vectorized_range
from hbot.encoders.spending import is_ability_available, is_purchase_usable
from hbot.game import ability_types, rules, unit_types
from hbot.game.observation import CROP_SIZE
from hbot.game.player_stats import FAR_RADIUS
from hbot.game.rules import PLACEABLE

ORDER = np.dtype([(name, np.int64) for name in ("ability", "actor_type", "target_type")])
NO_ADD_ON_ROOM = 8  # A grid flag of ladder games: a barracks with this bottom left cell could get no add-on.
PLACEMENT_MARGIN = 2  # Cells between a footprint and the crop's edge, which the placement features read.
_CELL_INDICES = np.arange(crops.CROP_AREA)


def list_batch_actors(
    order: Record,
    units: np.ndarray,
    stats: np.ndarray,
    batch_crops: np.ndarray,
    is_available: np.ndarray,
    reserves_gas_workers: bool,
    indices: np.ndarray,
    counts: np.ndarray,
) -> None:
    for row in range(len(units)):
        if is_available[row]:
            counts[row] = list_actors(
                order, units[row], stats[row], batch_crops[row], reserves_gas_workers, indices[row]
            )


def list_batch_targets(
    order: Record,
    units: np.ndarray,
    stats: np.ndarray,
    batch_crops: np.ndarray,
    actor_counts: np.ndarray,
    indices: np.ndarray,
    counts: np.ndarray,
) -> None:
    for row in range(len(units)):
        if actor_counts[row]:
            counts[row] = list_targets(order, units[row], stats[row], batch_crops[row], indices[row])


def write_batch_actions(
    order: Record,
    units: np.ndarray,
    stats: np.ndarray,
    rows: np.ndarray,
    actors: np.ndarray,
    targets: np.ndarray,
    actions: np.ndarray,
) -> None:
    for index in range(len(rows)):
        row = rows[index]
        write_action(order, units[row], stats[row], actors[index], targets[index], actions[index])


def is_order_available(ability: int, stats: Any, usable_only: bool) -> Any:
    """For one row of statistics or several. `usable_only` also applies `is_purchase_usable`."""
    return is_ability_available(ability, stats) & (is_purchase_usable(ability, stats) | (not usable_only))


def list_actors(
    order: Record,
    units: np.ndarray,
    stats: Record,
    crop: Record,
    reserves_gas_workers: bool,
    indices: np.ndarray,
) -> int:
    """Fill `indices` as far as possible, and return the count. The caller checks `is_order_available`.

    Only an order for SCVs reads `crop`.
    """
    if not list_targets(order, units, stats, crop, indices[:1]):
        return 0
    ability, actor_type, origin, count = order["ability"], order["actor_type"], crops.get_origin(stats), 0
    for index in range(len(units)):
        unit = units[index]
        if (
            unit["unit_type"] != actor_type
            or unit["is_reserved"]
            or not rules.can_use_ability(ability, actor_type, unit["build_progress"])
            or not rules.has_queue_space(ability, unit["order_count"])
        ):
            continue
        if actor_type == unit_types.SCV and (
            (reserves_gas_workers and is_gas_worker(unit))
            # Its order would fail as unreachable.
            or crop["distances"][crops.get_cell_index(origin, unit["x"], unit["y"])] == crops.ENCLOSED
        ):
            continue
        indices[count] = index
        count += 1
        if count == len(indices):
            break
    return count


def list_targets(order: Record, units: np.ndarray, stats: Record, crop: Record, indices: np.ndarray) -> int:
    """Fill `indices` as far as possible, and return the count. An untargeted order has one target, 0."""
    if ability_types.NEEDS_PLACEMENT[order["ability"]]:
        return _list_placements(ability_types.PRODUCT[order["ability"]], units, stats, crop, indices)
    if not order["target_type"]:
        indices[0] = 0
        return 1
    count = 0
    for index in range(len(units)):
        unit = units[index]
        if unit["unit_type"] == order["target_type"] and _is_legal_target(order, unit, units, stats):
            indices[count] = index
            count += 1
            if count == len(indices):
                break
    return count


def get_target_position(order: Record, units: np.ndarray, stats: Record, target: int) -> tuple[float, float]:
    if ability_types.NEEDS_PLACEMENT[order["ability"]]:
        size = unit_types.WIDTH[ability_types.PRODUCT[order["ability"]]]
        return crops.get_footprint_center(crops.get_origin(stats), target, size)
    return np.float64(units[target]["x"]), np.float64(units[target]["y"])


def write_action(
    order: Record, units: np.ndarray, stats: Record, actor: int, target: int, action: Record
) -> None:
    """Set every field of a row of `ACTION` except `env_index`."""
    action["ability"], action["unit"], action["queue"] = order["ability"], units[actor]["tag"], 0
    action["target"], action["x"], action["y"] = 0, np.nan, np.nan
    if ability_types.NEEDS_PLACEMENT[order["ability"]]:
        action["x"], action["y"] = get_target_position(order, units, stats, target)
    elif order["target_type"]:
        action["target"] = units[target]["tag"]


def count_targeting_workers(units: np.ndarray, target: Record) -> Any:
    """Return the number of workers whose first order targets `target`, which may be several rows."""
    count, x, y = 0, target["x"], target["y"]
    for unit in units:
        if unit["unit_type"] == unit_types.SCV:
            count += (unit["order_x"] == x) & (unit["order_y"] == y)
    return count


def _is_legal_target(order: Record, target: Record, units: np.ndarray, stats: Record) -> bool:
    if target["unit_type"] == unit_types.MINERAL_FIELD and not _is_in_mining_range(target, stats):
        return False
    if order["ability"] == ability_types.GATHER:
        return target["unit_type"] == unit_types.MINERAL_FIELD or target["build_progress"] >= 1
    if order["ability"] == ability_types.BUILD_REFINERY:
        for unit in units:
            if (
                unit["unit_type"] == unit_types.REFINERY
                and unit["x"] == target["x"]
                and unit["y"] == target["y"]
            ):
                return False
    elif target["build_progress"] >= 1:
        return False
    return count_targeting_workers(units, target) == 0


def _is_in_mining_range(mineral_field: Record, stats: Record) -> bool:
    return crops.get_squared_main_base_distance(mineral_field, stats) < FAR_RADIUS**2


def _list_placements(
    product: int, units: np.ndarray, stats: Record, crop: Record, indices: np.ndarray
) -> int:
    cells, distances, is_blocked, count = crop["cells"], crop["distances"], crop["scratch"], 0
    is_townhall = product == unit_types.COMMAND_CENTER
    if is_townhall:
        _mark_resource_zones(units, stats, is_blocked)
    limit = CROP_SIZE - PLACEMENT_MARGIN - unit_types.WIDTH[product] + 1
    for row in range(PLACEMENT_MARGIN, limit):
        for cell in range(row * CROP_SIZE + PLACEMENT_MARGIN, row * CROP_SIZE + limit):
            if (
                cells[cell] & PLACEABLE
                and distances[cell] < crops.DISCONNECTED
                and not (is_townhall and is_blocked[cell])
                and not (product == unit_types.BARRACKS and cells[cell] & NO_ADD_ON_ROOM)
                and rules.is_footprint_placeable(product, cells, cell, CROP_SIZE)
            ):
                indices[count] = cell
                count += 1
                if count == len(indices):
                    return count
    return count


def _mark_resource_zones(units: np.ndarray, stats: Record, is_blocked: np.ndarray) -> None:
    """Mark each cell at which a townhall would be too close to a resource."""
    origin, size = crops.get_origin(stats), unit_types.WIDTH[unit_types.COMMAND_CENTER]
    for cell in vectorized_range(crops.CROP_AREA):
        is_blocked[cell] = 0
    for unit in units:
        unit_type, unit_x, unit_y = unit["unit_type"], unit["x"], unit["y"]
        if unit_types.RESOURCE_AMOUNT[unit_type]:
            for cell in vectorized_range(crops.CROP_AREA):
                x, y = crops.get_footprint_center(origin, _CELL_INDICES[cell], size)
                is_blocked[cell] |= rules.is_too_close_to_resource(unit_type, unit_x - x, unit_y - y)
