"""The game state that the state machine and the intrinsic reward read. The controller cannot observe it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hbot.envs.montezuma.ale_env import SCREEN_SHAPE

MODE_ADDRESS, ROOM_ADDRESS, X_ADDRESS, Y_ADDRESS = 2, 3, 42, 43
LIVES_ADDRESS, INVENTORY_ADDRESS, JUMP_ADDRESS = 58, 65, 86
NORMAL_MODE = 4  # The player is neither falling nor dying.
DYING_MODES = (5, 6)
NOT_JUMPING = 255
KEY_BITS, SWORD_BITS = 0b0001_1110, 0b0110_0000  # Of the inventory byte.


@dataclass(frozen=True)
class View:
    ram: np.ndarray  # 128 bytes.
    score: float
    arrived: bool  # The player has just entered this room or respawned in it.

    @property
    def room(self) -> int:
        return int(self.ram[ROOM_ADDRESS])

    @property
    def x(self) -> int:
        return int(self.ram[X_ADDRESS])

    @property
    def y(self) -> int:
        """Increases upward."""
        return int(self.ram[Y_ADDRESS])

    @property
    def lives(self) -> int:
        """Excludes the current life."""
        return int(self.ram[LIVES_ADDRESS])

    @property
    def has_key(self) -> bool:
        return bool(self.ram[INVENTORY_ADDRESS] & KEY_BITS)

    @property
    def has_sword(self) -> bool:
        return bool(self.ram[INVENTORY_ADDRESS] & SWORD_BITS)

    @property
    def has_footing(self) -> bool:
        """Whether the player is on a floor, a ladder or a rope."""
        return bool(self.ram[MODE_ADDRESS] == NORMAL_MODE and self.ram[JUMP_ADDRESS] == NOT_JUMPING)

    @property
    def center(self) -> tuple[int, int]:
        return to_screen_position(self.x, self.y)


def to_screen_position(x: int, y: int) -> tuple[int, int]:
    """Return the screen row and column of the center of a player at (x, y)."""
    return min(max(318 - y, 0), SCREEN_SHAPE[0] - 1), min(x + 3, SCREEN_SHAPE[1] - 1)


def around(x: int, y: int, width: int = 8, height: int = 8) -> Callable[[View], np.ndarray]:
    """Return a mask function for a box of `width` by `height` pixels, centered on a player at (x, y)."""
    row, column = to_screen_position(x, y)
    top, left = max(0, row - height // 2), max(0, column - width // 2)
    mask = np.zeros(SCREEN_SHAPE, bool)
    mask[top : row + height // 2, left : column + width // 2] = True
    return lambda view: mask
