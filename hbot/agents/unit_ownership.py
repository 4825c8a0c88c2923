"""Keeping concurrent options apart: a unit belongs to one channel at a time, and minerals are spent once."""

import numpy as np

from hbot.encoders.observation_batch import get_compiler
from hbot.game.observation import Observation

_CLAIM = np.dtype([("env_index", np.int64), ("channel", np.int64), ("tag", np.int64)])


class UnitOwnership:
    """A unit belongs to the option that commanded it, until the end of the step in which that option ends."""

    def __init__(self) -> None:
        self._claims = np.zeros(0, _CLAIM)

    def claim_units(self, env_indices: np.ndarray | int, channel: int, tags: np.ndarray) -> None:
        claims = np.empty(len(tags), _CLAIM)
        claims["env_index"], claims["channel"], claims["tag"] = env_indices, channel, tags
        self._claims = np.unique(np.concatenate([self._claims, claims]))

    def release_units(self, is_running: np.ndarray) -> None:
        """Drop the claims of every channel that is False in `is_running` [num_envs, channels]."""
        self._claims = self._claims[is_running[self._claims["env_index"], self._claims["channel"]]]

    def get_other_claims(self, channel: int) -> np.ndarray:
        return self._claims[self._claims["channel"] != channel]


class RestrictedObservation:
    """An observation with the units of `claims` reserved, and `spent_minerals` [num_envs] subtracted."""

    def __init__(
        self, observation: Observation, claims: np.ndarray, spent_minerals: np.ndarray | int
    ) -> None:
        self._observation, self._claims = observation, claims
        self.compile_function = get_compiler(observation)
        self.player_stats = observation.player_stats.copy()
        self.player_stats["minerals"] -= spent_minerals

    def get_units(self, env_indices: np.ndarray, army: bool = True) -> np.ndarray:
        units, num_envs = self._observation.get_units(env_indices, army), len(self.player_stats)
        claimed_keys = self._claims["tag"] * num_envs + self._claims["env_index"]
        units["is_reserved"] |= np.isin(units["tag"] * num_envs + env_indices[:, None], claimed_keys)
        return units

    def get_terrain_grid(self, env_indices: np.ndarray) -> np.ndarray:
        return self._observation.get_terrain_grid(env_indices)
