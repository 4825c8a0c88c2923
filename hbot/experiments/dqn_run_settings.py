"""The settings that the Q-learners of both experiments share."""

import math
from dataclasses import dataclass

from hbot.config import check_range


@dataclass(frozen=True)
class DQNRunSettings:
    total_timesteps: int = 1_000_000
    num_envs: int = 16
    epsilon: float = 0.1  # The final exploration rate. The initial one is 1.
    epsilon_steps: int = 100_000  # The duration of epsilon's linear decay.
    anneal_fraction: float = 0.0  # The learning rate decreases linearly by this fraction.

    def __post_init__(self) -> None:
        check_range(self, 0, math.inf, "total_timesteps", "epsilon_steps")
        check_range(self, 1, 1_024, "num_envs")
        check_range(self, 0, 1, "epsilon", "anneal_fraction")
