"""One emulator of Montezuma's Revenge, with stacked grayscale frames and access to its RAM."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hbot.envs.montezuma.settings import INITIAL_LIVES, EmulatorSettings, NetworkSettings
from hbot.errors import HbotError
from hbot.rl.jit import compile_function

NAME = "Montezuma"
SCREEN_SHAPE = (210, 160)
VISIBLE_ROWS = slice(24, 204)  # The inventory and the room, without the score.
FRAME_STACK_SIZE = 4  # Frames per observation.
FRAME_SKIP = 4  # Emulator frames per step.
NO_OP = 0
MINIMAL_ACTIONS = (NO_OP, 1, 2, 3, 4, 5, 11, 12)  # No-op, jump, up, right, left, down, jump right, jump left.


def get_action_set(network_settings: NetworkSettings) -> tuple[int, ...]:
    return tuple(range(18)) if network_settings.all_actions else MINIMAL_ACTIONS


class Snapshot(NamedTuple):
    emulator: Any
    frame: np.ndarray
    score: float
    step_count: int


class AtariEnv:
    def __init__(
        self, settings: EmulatorSettings, network_settings: NetworkSettings, rng: np.random.Generator
    ) -> None:
        self._settings, self._action_set, self._rng = settings, get_action_set(network_settings), rng
        self._emulator = _create_emulator(settings.repeat_action_probability, int(rng.integers(1, 2**31)))
        self.gray_screen = np.zeros(SCREEN_SHAPE, np.uint8)
        self.frames = np.zeros((FRAME_STACK_SIZE, *network_settings.frame_shape), np.uint8)
        self.after_step: Callable[[], None] = lambda: None  # A hook for recording.
        self.reset()

    def reset(self) -> None:
        self._emulator.reset_game()
        self.score, self.step_count, self.died = 0.0, 0, False
        for _ in range(self._rng.integers(self._settings.noop_max + 1)):
            self._emulator.act(NO_OP)
        self.frames[:] = self._capture_frame()

    def step(self, action: int) -> float:
        """Apply the action at index `action` of the action set, and return the change in score."""
        lives = self._emulator.lives()
        reward = float(self._emulator.act(self._action_set[action]))
        self.frames[:-1] = self.frames[1:]
        self.frames[-1] = self._capture_frame()
        self.score += reward
        self.step_count += 1
        self.died = self._emulator.lives() < lives
        self.after_step()
        return reward

    @property
    def is_done(self) -> bool:
        out_of_lives = (
            self._emulator.game_over() or INITIAL_LIVES - self._emulator.lives() >= self._settings.lives
        )
        return bool(out_of_lives) or self.step_count >= self._settings.max_episode_steps

    def get_ram(self) -> np.ndarray:
        return np.asarray(self._emulator.getRAM())

    def get_rgb_screen(self) -> np.ndarray:
        """Return the RGB screen, [210, 160, 3]."""
        return np.asarray(self._emulator.getScreenRGB())

    def save_snapshot(self) -> Snapshot:
        return Snapshot(self._emulator.cloneState(), self.frames[-1].copy(), self.score, self.step_count)

    def load_snapshot(self, state: Snapshot) -> None:
        self._emulator.restoreState(state.emulator)
        self.frames[:] = state.frame
        self.score, self.step_count, self.died = state.score, state.step_count, False

    def _capture_frame(self) -> np.ndarray:
        self._emulator.getScreenGrayscale(self.gray_screen)
        return downsample(self.gray_screen[VISIBLE_ROWS], self.frames.shape[1], self.frames.shape[2])


@compile_function
def downsample(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """Resize by area: each output pixel is the floor of the mean of its block of input pixels."""
    row_count, column_count = image.shape
    result = np.empty((height, width), np.uint8)
    sums = np.empty(column_count, np.uint32)
    edges = np.arange(width + 1) * column_count // width
    for y in range(height):
        top, bottom = y * row_count // height, (y + 1) * row_count // height
        sums[:] = 0
        for row in range(top, bottom):
            for column in range(column_count):
                sums[column] += image[row, column]
        for x in range(width):
            total = 0
            for column in range(edges[x], edges[x + 1]):
                total += sums[column]
            result[y, x] = total // ((bottom - top) * (edges[x + 1] - edges[x]))
    return result


def _create_emulator(repeat_action_probability: float, seed: int) -> Any:
    try:
        from ale_py import ALEInterface, LoggerMode, roms
    except ImportError:
        raise HbotError(f"{NAME} needs the Atari emulator; install it: pip install ale-py") from None
    ALEInterface.setLoggerMode(LoggerMode.Error)
    emulator = ALEInterface()
    emulator.setInt("random_seed", seed)
    emulator.setInt("frame_skip", FRAME_SKIP)
    emulator.setFloat("repeat_action_probability", repeat_action_probability)
    emulator.loadROM(str(roms.get_rom_path("montezuma_revenge")))
    return emulator
