"""What one player may know of a batch of full games, for any race. Ids are those of `hbot.game.tables`."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hbot.game.tables.records import ENEMY, MAX_UPGRADES, OWN, define_fields

MAX_VIEW_ORDERS = 8

PLAYER = np.dtype(
    [
        *define_fields(np.int64, "env_index game_loop minerals vespene"),
        *define_fields(np.float64, "supply_used supply_cap"),
        ("worker_count", np.int64),  # Includes those inside a gas structure, which have no row.
        ("upgrades", np.uint8, (MAX_UPGRADES,)),  # 1 once completed.
    ]
)

# Of an enemy or a neutral unit, the fields from `order_count` on are 0.
VIEW_UNIT = np.dtype(
    [
        *define_fields(np.int64, "tag buffs"),  # Bit i of `buffs` is the buff with dense id i.
        *define_fields(np.int32, "row unit_type"),  # `row` indexes `PlayerView.players`.
        *define_fields(np.float32, "x y build_progress health shields energy"),
        *define_fields(np.int32, "resource_amount cargo"),  # The amount is 0 in the fog of war.
        *define_fields(np.int32, "is_powered order_count"),
        ("order_target", np.int64),  # This and the next four describe the first order.
        ("order_target_type", np.int32),
        *define_fields(np.float32, "order_x order_y order_progress"),  # A unit target's position too.
        ("abilities", np.int16, (MAX_VIEW_ORDERS,)),  # Of each order, padded with 0.
        ("weapon_cooldown", np.float32),  # In game loops.
        *define_fields(np.int32, "add_on_type"),  # Also while the add-on is under construction.
        *define_fields(np.int32, "harvesters ideal_harvesters"),
        ("is_reserved", np.int32),  # It must get no command: it is a passenger, or the host bot controls it.
    ],
    align=True,
)


class TerrainView(NamedTuple):
    """What the game info and the first observation show. Grids are indexed [y, x]."""

    is_pathable: np.ndarray  # Cells under neutral structures and townhalls are False.
    is_placeable: np.ndarray  # The bare terrain.
    heights: np.ndarray  # uint8.
    start_location: tuple[float, float]
    enemy_start_locations: tuple[tuple[float, float], ...]


class PlayerView(ABC):
    """Tables of `VIEW_UNIT` are flat and ordered by `row`. A view describes one game loop."""

    players: np.ndarray  # [B] of `PLAYER`.

    @abstractmethod
    def read_units(self, alliance: int, row: int | None = None) -> np.ndarray:
        """Return the `OWN`, `ENEMY` or `NEUTRAL` units of one game, or of all.

        Enemies are those in vision and not hidden by cloak. Neutral structures are listed in the fog too.
        """

    @abstractmethod
    def read_terrain(self, row: int) -> TerrainView: ...

    @abstractmethod
    def read_creep(self, row: int) -> np.ndarray:
        """Return a boolean grid [y, x]."""

    @abstractmethod
    def read_visibility(self, row: int) -> np.ndarray:
        """Return a boolean grid [y, x] of the cells in vision now."""

    @cached_property
    def units(self) -> np.ndarray:
        return self.read_units(OWN)

    @cached_property
    def enemies(self) -> np.ndarray:
        return self.read_units(ENEMY)


def slice_row(table: np.ndarray, row: int) -> slice:
    """Return the part of a table of `VIEW_UNIT` that belongs to one game."""
    rows = table["row"]  # `searchsorted` would copy this strided column.
    return slice(bisect_left(rows, row), bisect_left(rows, row + 1))
