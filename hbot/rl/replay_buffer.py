"""A ring buffer of transitions. Each links to its successor, so environments may add at different rates."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np

from hbot.rl.vector_env import ArrayDict

NO_STEP = -1
CANDIDATES_PER_SAMPLE = 16  # Candidates are sampled uniformly, and the batch from them by priority.


class FieldStorage(Protocol):
    """Stores one named field of the observations. Step ids count from 0 in insertion order."""

    def write(self, step_ids: np.ndarray, values: np.ndarray, env_indices: np.ndarray) -> None: ...

    def read(self, step_ids: np.ndarray) -> np.ndarray: ...


class ArrayStorage:
    """Stores values in one array, with the shape and dtype of the first write."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._values = np.empty(0)

    def write(self, step_ids: np.ndarray, values: np.ndarray, env_indices: np.ndarray) -> None:
        if not len(self._values):
            self._values = np.zeros((self._capacity, *values.shape[1:]), values.dtype)
        self._values[step_ids % self._capacity] = values

    def read(self, step_ids: np.ndarray) -> np.ndarray:
        return self._values[step_ids % self._capacity]


class ReplayBatch(NamedTuple):
    """Transitions of up to n steps. The target is `rewards + discounts * value(next_obs)`."""

    step_ids: np.ndarray
    obs: ArrayDict
    actions: np.ndarray
    rewards: np.ndarray
    discounts: np.ndarray
    next_obs: ArrayDict
    returns: np.ndarray  # Monte Carlo returns, or NaN until the episode terminates.
    priorities: np.ndarray  # Proportional to the sampling probability.


class ReplayBuffer:
    """`storages` replaces the default `ArrayStorage` for the observation fields that it names."""

    def __init__(self, capacity: int, storages: Mapping[str, FieldStorage] | None = None) -> None:
        self.capacity = capacity
        self.added_count = 0
        self._storages = dict(storages or {})
        self._actions = np.zeros(capacity, np.int64)
        self._rewards, self._discounts, self._returns, self._priorities = np.zeros((4, capacity), np.float32)
        self._next_ids = np.full(capacity, NO_STEP)
        self._episodes = defaultdict[int, list[int]](list)  # The open episode's step ids, by environment.

    def __len__(self) -> int:
        return min(self.added_count, self.capacity)

    def add(
        self,
        env_indices: np.ndarray,
        obs: ArrayDict,
        actions: np.ndarray,
        rewards: np.ndarray,
        discounts: np.ndarray,
        truncated: np.ndarray | None = None,
    ) -> None:
        """Add one step for each of `env_indices`. Its successor is that environment's next step.

        A discount of 0 terminates the episode. A `truncated` step has no successor, so it is never sampled,
        and the steps before it bootstrap from its observation.
        """
        step_ids = self.added_count + np.arange(len(env_indices))
        slots = step_ids % self.capacity
        self.added_count += len(env_indices)
        for name, values in obs.items():
            if name not in self._storages:
                self._storages[name] = ArrayStorage(self.capacity)
            self._storages[name].write(step_ids, values, env_indices)
        self._actions[slots], self._rewards[slots], self._discounts[slots] = actions, rewards, discounts
        self._next_ids[slots], self._returns[slots], self._priorities[slots] = NO_STEP, np.nan, 1
        for row, (env_index, step_id) in enumerate(zip(env_indices.tolist(), step_ids.tolist(), strict=True)):
            episode = self._episodes[env_index]
            if episode and self._is_stored(episode[-1]):
                self._next_ids[episode[-1] % self.capacity] = step_id
            episode.append(step_id)
            if discounts[row] == 0:
                self._store_episode_returns(self._episodes.pop(env_index))
            elif truncated is not None and truncated[row]:
                episode.clear()

    def sample(self, batch_size: int, n_step: int, rng: np.random.Generator) -> ReplayBatch | None:
        """Sample in proportion to priority. Return None if no candidate has a target yet."""
        candidates = rng.integers(
            self.added_count - len(self), max(self.added_count, 1), batch_size * CANDIDATES_PER_SAMPLE
        )
        priorities = self._priorities[candidates % self.capacity] * self._has_target(candidates)
        cumulative = priorities.cumsum(dtype=np.float64)
        if cumulative[-1] == 0:
            return None
        selected = cumulative.searchsorted(
            (np.arange(batch_size) + rng.random()) / batch_size * cumulative[-1], "right"
        )
        step_ids = candidates[selected]
        rewards, discounts, bootstrap_ids = self._compute_n_step_returns(step_ids, n_step)
        slots = step_ids % self.capacity
        obs, next_obs = self._read_obs(step_ids), self._read_obs(bootstrap_ids)
        return ReplayBatch(
            step_ids,
            obs,
            self._actions[slots],
            rewards,
            discounts,
            next_obs,
            self._returns[slots],
            priorities[selected],
        )

    def update_priorities(self, step_ids: np.ndarray, priorities: np.ndarray) -> None:
        """A new step has priority 1."""
        self._priorities[step_ids % self.capacity] = priorities

    def _is_stored(self, step_id: int) -> bool:
        return step_id >= self.added_count - self.capacity

    def _has_target(self, step_ids: np.ndarray) -> np.ndarray:
        slots = step_ids % self.capacity
        return (self._next_ids[slots] != NO_STEP) | (self._discounts[slots] == 0)

    def _compute_n_step_returns(
        self, step_ids: np.ndarray, n_step: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rewards, discounts = np.zeros(len(step_ids), np.float32), np.ones(len(step_ids), np.float32)
        for _ in range(n_step):
            slots, has_target = step_ids % self.capacity, self._has_target(step_ids)
            rewards += has_target * discounts * self._rewards[slots]
            discounts *= np.where(has_target, self._discounts[slots], 1)
            step_ids = np.where(self._next_ids[slots] == NO_STEP, step_ids, self._next_ids[slots])
        return rewards, discounts, step_ids

    def _store_episode_returns(self, episode: list[int]) -> None:
        episode_return = np.float32(0)
        for step_id in filter(self._is_stored, reversed(episode)):
            slot = step_id % self.capacity
            self._returns[slot] = episode_return = (
                self._rewards[slot] + self._discounts[slot] * episode_return
            )

    def _read_obs(self, step_ids: np.ndarray) -> ArrayDict:
        return {name: storage.read(step_ids) for name, storage in self._storages.items()}
