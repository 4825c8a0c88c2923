"""Turning the intended orders of units into actions."""

import numpy as np

from hbot.game.observation import create_actions
from hbot.game.tables import records
from hbot.melee.unit_properties import ABILITY_CATEGORY, TABLES

ATTACK, MOVE, STOP = (
    TABLES.abilities[name]["generic_id"] for name in ("ATTACK_ATTACK", "MOVE_MOVE", "STOP_STOP")
)
NO_POINT = complex(np.nan, np.nan)
REORDER_DISTANCE = 2.0  # A unit keeps an order whose point is this near to the intended one.


class Orders:
    """One intended order for each of `units`. An ability of 0 leaves the unit as it is."""

    def __init__(self, units: np.ndarray) -> None:
        self._units = units
        self.abilities, self.targets = np.zeros((2, len(units)), np.int64)
        self.points = np.full(len(units), NO_POINT)

    def assign(
        self,
        indices: np.ndarray,
        ability: np.ndarray | int,
        points: np.ndarray | complex = NO_POINT,
        targets: np.ndarray | int = 0,
    ) -> None:
        self.abilities[indices], self.points[indices], self.targets[indices] = ability, points, targets

    def to_actions(self, env_indices: np.ndarray) -> np.ndarray:
        """Return rows of `ACTION` for the units that do not follow their intended order yet."""
        units = self._units
        category = ABILITY_CATEGORY[units["abilities"][:, 0]]
        is_same_ability = np.where(
            self.abilities == ATTACK,
            category == records.ATTACK,
            (self.abilities == MOVE) & (category == records.MOVE),
        )
        is_same_point = np.abs(units["order_x"] + 1j * units["order_y"] - self.points) < REORDER_DISTANCE
        is_same_target = (units["order_target"] == self.targets) & ((self.targets != 0) | is_same_point)
        is_busy = (category == records.MORPH) | (units["is_reserved"] != 0) | (units["build_progress"] < 1)
        indices = np.flatnonzero((self.abilities != 0) & ~(is_same_ability & is_same_target) & ~is_busy)
        actions = create_actions(len(indices))
        actions["env_index"], actions["unit"] = env_indices[units["row"][indices]], units["tag"][indices]
        actions["ability"], actions["target"] = self.abilities[indices], self.targets[indices]
        actions["x"], actions["y"] = self.points[indices].real, self.points[indices].imag
        return actions
