"""The settings of the emulator, and of the frames and actions that a network uses."""

from dataclasses import dataclass

from hbot.config import check_range
from hbot.errors import match_choice

INITIAL_LIVES = 6


@dataclass(frozen=True)
class EmulatorSettings:
    repeat_action_probability: float = 0.0  # Per frame, of repeating the previous action (sticky actions).
    noop_max: int = 30  # Maximum number of no-op steps after a reset.
    max_episode_steps: int = 4_500  # The default is five minutes of game time.
    lives: int = INITIAL_LIVES  # An episode ends when this many lives are lost.

    def __post_init__(self) -> None:
        check_range(self, 0, 1, "repeat_action_probability")
        check_range(self, 0, 1_000, "noop_max")
        check_range(self, 1, 27_000, "max_episode_steps")
        check_range(self, 1, INITIAL_LIVES, "lives")


@dataclass(frozen=True)
class NetworkSettings:
    kind: str = "patch"  # patch, on 45x40 frames; or nature, the Nature DQN network, on 90x80.
    width: int = 128  # Units per hidden layer.
    all_actions: bool = False  # All 18 actions instead of the 8 that this game needs.
    bf16: bool = True  # Train in bfloat16 if the CPU supports it.

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", match_choice(self.kind, ["patch", "nature"], "network"))
        check_range(self, 1, 4_096, "width")

    @property
    def frame_shape(self) -> tuple[int, int]:
        return (45, 40) if self.kind == "patch" else (90, 80)
