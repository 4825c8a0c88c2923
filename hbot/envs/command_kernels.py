"""The masks, observations and actions of the raw command views, in portable functions that run compiled."""

import numpy as np

from hbot.encoders import candidates
from hbot.encoders import crop as crops
from hbot.encoders.micro.action_space import is_controlled, write_unit_action
from hbot.encoders.portable import Record
from hbot.game import ability_types, unit_types

MARINES, TARGETS = range(2)


def write_order_masks(
    orders: np.ndarray,
    units: np.ndarray,
    stats: np.ndarray,
    batch_crops: np.ndarray,
    indices: np.ndarray,
    masks: np.ndarray,
) -> None:
    """Fill the orders' columns of `masks`. `indices` is scratch."""
    for env in range(len(units)):
        for index in range(len(orders)):
            order, count = orders[index], 0
            if candidates.is_order_available(order["ability"], stats[env], False):
                count = candidates.list_actors(
                    order, units[env], stats[env], batch_crops[env], False, indices[:1]
                )
            masks[env, index + 1] = count > 0


def write_economy_actions(
    orders: np.ndarray,
    units: np.ndarray,
    stats: np.ndarray,
    batch_crops: np.ndarray,
    indices: np.ndarray,
    masks: np.ndarray,
    cell_actions: np.ndarray,
    actions: np.ndarray,
) -> int:
    """Decode `cell_actions` [B, 3], and return the count of the rows written to `actions`."""
    action_count = 0
    for env in range(len(units)):
        if not (cell_actions[env, 0] and masks[env, cell_actions[env, 0]]):
            continue
        order, table, row, crop = orders[cell_actions[env, 0] - 1], units[env], stats[env], batch_crops[env]
        count = candidates.list_actors(order, table, row, crop, False, indices)
        actor = _find_nearest(order, table, row, indices[:count], False, cell_actions[env, 1])
        count = candidates.list_targets(order, table, row, crop, indices)
        target = _find_nearest(order, table, row, indices[:count], True, cell_actions[env, 2])
        candidates.write_action(order, table, row, actor, target, actions[action_count])
        actions[action_count]["env_index"] = env
        action_count += 1
    return action_count


def write_marine_observations(
    is_target: np.ndarray,
    position_scale: float,
    units: np.ndarray,
    stats: np.ndarray,
    indices: np.ndarray,
    counts: np.ndarray,
    marines: np.ndarray,
    targets: np.ndarray,
    masks: np.ndarray,
) -> int:
    """Return the largest count of marines. `marines`, `targets` and `masks` [B, marines, actions] are zeros.

    `indices` [B, 2, N] and `counts` [B, 2] receive the rows of `units` of the `MARINES` and the `TARGETS`.
    """
    max_marine_count, first_target_index = 0, masks.shape[2] - targets.shape[1]
    for env in range(len(units)):
        marine_count = target_count = 0
        for index in range(units.shape[1]):
            unit = units[env, index]
            if is_controlled(unit):
                if marine_count < marines.shape[1]:
                    row, indices[env, MARINES, marine_count] = marines[env, marine_count], index
                    _write_unit(unit, stats[env], position_scale, row)
                    row[4], row[5] = (
                        unit["cooldown"] / unit_types.LOOPS_PER_SECOND,
                        unit["order"] != ability_types.NONE,
                    )
                marine_count += 1
            elif is_target[unit["unit_type"]] and target_count < targets.shape[1]:
                row, indices[env, TARGETS, target_count] = targets[env, target_count], index
                _write_unit(unit, stats[env], position_scale, row)
                row[4] = unit_types.SPLASH_RADIUS[unit["unit_type"]] > 0
                target_count += 1
        for marine in range(marines.shape[1]):
            for action in range(first_target_index + target_count if marine < marine_count else 1):
                masks[env, marine, action] = True
        counts[env, MARINES], counts[env, TARGETS] = marine_count, target_count
        max_marine_count = max(max_marine_count, marine_count)
    return max_marine_count


def write_marine_actions(
    abilities: np.ndarray,
    first_target_index: int,
    units: np.ndarray,
    stats: np.ndarray,
    indices: np.ndarray,
    counts: np.ndarray,
    unit_actions: np.ndarray,
    actions: np.ndarray,
) -> int:
    """Decode `unit_actions` [B, marines], and return the count of the rows written to `actions`."""
    action_count = 0
    for env in range(len(units)):
        for marine in range(counts[env, MARINES]):
            unit_action, action = unit_actions[env, marine], actions[action_count]
            if 0 < unit_action < first_target_index + counts[env, TARGETS]:
                unit = units[env, indices[env, MARINES, marine]]
                target_index = unit_action - first_target_index
                target = units[env, indices[env, TARGETS, target_index]] if target_index >= 0 else unit
                action["env_index"], action["queue"] = env, 0
                action_count += write_unit_action(abilities, unit, target, stats[env], unit_action, action)
    return action_count


def _find_nearest(
    order: Record, units: np.ndarray, stats: Record, indices: np.ndarray, is_target: bool, cell: int
) -> int:
    """Return the first of the candidates `indices` that is nearest to the center of `cell`."""
    cell_x, cell_y = crops.get_footprint_center(crops.get_origin(stats), cell, 1)
    nearest, min_square = 0, np.inf
    for index in indices:
        if is_target:
            x, y = candidates.get_target_position(order, units, stats, index)
        else:
            x, y = np.float64(units[index]["x"]), np.float64(units[index]["y"])
        square = (x - cell_x) ** 2 + (y - cell_y) ** 2
        if square < min_square:
            nearest, min_square = index, square
    return nearest


def _write_unit(unit: Record, stats: Record, position_scale: float, row: np.ndarray) -> None:
    row[0], row[3] = 1, unit["health"] / 100
    row[1], row[2] = (
        (unit["x"] - stats["home_x"]) / position_scale,
        (unit["y"] - stats["home_y"]) / position_scale,
    )
