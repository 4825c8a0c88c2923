"""The environment interface of the learners: a batch of environments that reset automatically."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

ArrayDict = dict[str, np.ndarray]
"""Named arrays, each with the batch dimension B first."""


class StepResult(NamedTuple):
    """The result of one action in each environment. An action may last several steps."""

    rewards: np.ndarray  # [K, B]: the reward of each step, padded with zeros.
    durations: np.ndarray  # [B]: the number of steps that the action lasted.
    done: np.ndarray  # [B]: terminated or truncated. The next observation starts a new episode.
    episode_scores: Sequence[float] = ()  # Of the episodes that ended.
    truncated: np.ndarray | None = None  # [B]: the episode ended at a time limit.
    final_obs: ArrayDict | None = None  # The last observations of the truncated episodes only.


class VectorEnv(Protocol):
    def observe(self) -> ArrayDict:
        """Return new arrays, which the environment never modifies afterward."""

    def step(self, actions: np.ndarray) -> StepResult: ...
