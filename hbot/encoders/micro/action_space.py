"""The per-unit action space, and its decoding into rows of `ACTION`.

A unit's action is 0 for the no-op, then one per direction of each directional order, then one per target.
"""

from typing import Any

import numpy as np

from hbot.encoders.observation_batch import ObservationBatch, select_rows
from hbot.encoders.portable import Record, select
from hbot.game import ability_types, unit_types
from hbot.game.maps import OptionSpec
from hbot.game.observation import create_actions

DIRECTIONS = np.exp(2j * np.pi * np.arange(8) / 8).astype(np.complex64)  # Positions are complex numbers.
MOVE_DISTANCE = 3  # Cells from a unit to the target point of a directional order.
EDGE_MARGIN = 0.5  # That point stays this far inside the playable area.
_MOVE_X, _MOVE_Y = MOVE_DISTANCE * DIRECTIONS.real, MOVE_DISTANCE * DIRECTIONS.imag


def get_directional_abilities(spec: OptionSpec) -> list[int]:
    """Return the abilities whose target is a point in one of `DIRECTIONS`."""
    return [order.ability for order in spec.orders if not order.target_type]


def get_first_target_index(spec: OptionSpec) -> int:
    return 1 + len(DIRECTIONS) * len(get_directional_abilities(spec))


def get_positions(table: np.ndarray, x_field: str = "x", y_field: str = "y") -> np.ndarray:
    positions = np.empty(table.shape, np.complex64)
    positions.real, positions.imag = table[x_field], table[y_field]
    return positions


def create_ability_table(spec: OptionSpec) -> np.ndarray:
    """Return the directional abilities, and then the ability for a target that is not an enemy."""
    return np.array([*get_directional_abilities(spec), ability_types.MOVE])


def create_target_table(spec: OptionSpec) -> np.ndarray:
    """Return whether each unit type is a target."""
    is_target = np.zeros(len(unit_types.ALLIANCE), bool)
    is_target[[order.target_type for order in spec.orders if order.target_type]] = True
    return is_target


def is_controlled(unit: Record) -> Any:
    return (unit["unit_type"] == unit_types.MARINE) & (unit["is_reserved"] == 0)


def write_unit_action(
    abilities: np.ndarray, unit: Record, target: Record, stats: Record, unit_action: Any, action: Record
) -> Any:
    """Fill `action` except its `env_index` and `queue`, and return whether the unit lacks that order.

    It is portable, and takes one row of each argument or several. `unit_action` is not the no-op.
    """
    ability_index = np.minimum((unit_action - 1) // len(DIRECTIONS), len(abilities) - 1)
    has_target, direction = ability_index == len(abilities) - 1, (unit_action - 1) % len(DIRECTIONS)
    is_attack = has_target & (unit_types.ALLIANCE[target["unit_type"]] == unit_types.ENEMY)
    move_x = _clip_inside(unit["x"] + _MOVE_X[direction], stats["arena_left"], stats["arena_right"])
    move_y = _clip_inside(unit["y"] + _MOVE_Y[direction], stats["arena_bottom"], stats["arena_top"])
    x, y = select(has_target, target["x"], move_x), select(has_target, target["y"], move_y)
    action["ability"] = select(is_attack, ability_types.ATTACK, abilities[ability_index])
    action["unit"], action["target"] = unit["tag"], target["tag"] * is_attack
    action["x"], action["y"] = select(is_attack, np.nan, x), select(is_attack, np.nan, y)
    has_other_point = ~is_attack & ((unit["order_x"] != x) | (unit["order_y"] != y))
    return has_other_point | (unit["target"] != action["target"]) | (unit["order"] != action["ability"])


def _clip_inside(coordinate: Any, minimum: Any, maximum: Any) -> Any:
    return np.minimum(np.maximum(coordinate, minimum + EDGE_MARGIN), maximum - EDGE_MARGIN)


class UnitGroup:
    """The unit tables `units` [B, U] and `targets` [B, T] of a per-unit option, with their masks."""

    def __init__(self, batch: ObservationBatch, spec: OptionSpec) -> None:
        self.batch, self.spec, table = batch, spec, batch.all_units
        self.units = select_rows(table, is_controlled(table))
        self.targets = select_rows(table, create_target_table(spec)[table["unit_type"]])
        self.unit_mask, self.target_mask = self.units["unit_type"] != 0, self.targets["unit_type"] != 0

    def decode_actions(self, unit_actions: np.ndarray) -> np.ndarray:
        """Decode `unit_actions` [B, U or more]. An order that a unit already has is not repeated."""
        rows, unit_indices = np.nonzero(unit_actions[:, : self.units.shape[1]] * self.unit_mask)
        selected, actions = unit_actions[rows, unit_indices], create_actions(len(rows))
        units = self.units[rows, unit_indices]
        targets = self.targets[rows, np.maximum(selected - get_first_target_index(self.spec), 0)]
        actions["env_index"], stats = self.batch.env_indices[rows], self.batch.player_stats.take(rows)
        return actions[
            write_unit_action(create_ability_table(self.spec), units, targets, stats, selected, actions)
        ]
