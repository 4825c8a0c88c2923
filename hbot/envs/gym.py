"""The simulator as Gymnasium environments. The reward is the change in the map's score."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from hbot.config import check_integer
from hbot.envs import gym_arguments
from hbot.envs.gym_base import METADATA, BaseEnv, select_observation
from hbot.envs.gym_masks import FlatMaskMultiDiscrete, create_mask_splitter
from hbot.envs.option_vector_env import sample_training_seeds
from hbot.errors import HbotError


def _build_info(env_mask: np.ndarray, **values: Any) -> dict[str, Any]:
    """Pair each key with Gymnasium's `_key`, the mask of the sub-environments that have it."""
    return values | {f"_{key}": env_mask.copy() for key in values}


def _sample_game_seed(generator: np.random.Generator) -> int:
    return int(sample_training_seeds(1, generator)[0])


class VectorEnv(BaseEnv, gymnasium.vector.VectorEnv):
    """Steps all games in one call. After `reset(seed=S)`, game i is that of `hbot play --seed S+i`."""

    metadata = METADATA | {"autoreset_mode": AutoresetMode.SAME_STEP}
    _saved_attributes = (*BaseEnv._saved_attributes, "_needs_reset", "_seed_generators")

    def __init__(
        self,
        num_envs: int = 1,
        map: str | Path = "BuildMarines",
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
        **kwargs: Any,
    ) -> None:
        check_integer("num_envs", num_envs, 1)
        self.autoreset_mode = gym_arguments.parse_autoreset_mode(autoreset_mode)
        self.metadata = METADATA | {"autoreset_mode": self.autoreset_mode}
        super().__init__(num_envs, map, **kwargs)
        self._arguments = kwargs | {
            "num_envs": num_envs,
            "map": self._map_path,
            "autoreset_mode": autoreset_mode,
        }
        self.num_envs, self.single_observation_space = num_envs, self._games.observation_space
        self.single_action_space = self._games.action_space
        if isinstance(self.single_action_space, gymnasium.spaces.MultiDiscrete):
            self.single_action_space = FlatMaskMultiDiscrete(self.single_action_space.nvec)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._episode_steps, self._needs_reset = np.zeros(num_envs, np.int64), np.zeros(num_envs, bool)
        self._seed_generators: list[np.random.Generator] = []

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        seeds = gym_arguments.parse_seeds(seed, self.num_envs)
        reset_mask = gym_arguments.parse_reset_mask(options, self.num_envs)
        if not reset_mask.all():
            self._check_started("a partial reset")
        super().reset(seed=seeds[0] if reset_mask[0] else None)
        self._seed_generators = self._seed_generators or self.np_random.spawn(self.num_envs)
        self._start_episodes(reset_mask, seeds)
        self._has_started = True
        return self._encode_observations(), _build_info(reset_mask, action_mask=self._copy_masks())

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        self._check_started("step")
        resetting = self._needs_reset.copy()
        if self.autoreset_mode == AutoresetMode.DISABLED and resetting.any():
            raise HbotError(
                f"the episode ended in environments {np.flatnonzero(resetting).tolist()}; call reset"
            )
        rewards, step_values = self._step_games(np.asarray(actions))
        self._episode_steps += 1
        if resetting.any():
            for values in (rewards, *step_values.values()):
                values[resetting] = 0
            self._start_episodes(resetting)
        terminated, truncated = self._games.terminated, self._episode_steps >= self._max_episode_steps
        self._needs_reset = terminated | truncated
        observations, info = self._encode_observations(), _build_info(~resetting, **step_values)
        if self._needs_reset.any():
            info |= self._build_final_info(observations, terminated, step_values)
            if self.autoreset_mode == AutoresetMode.SAME_STEP:
                self._start_episodes(self._needs_reset)
                observations = self._encode_observations()
        return observations, rewards, terminated, truncated, info | self._build_mask_info()

    def action_masks(self) -> np.ndarray:
        """Return the flat boolean masks [num_envs, sum(nvec)] that sb3-contrib takes."""
        self._check_started("action_masks")
        return self._action_masks.copy()

    def render(self) -> tuple[Any, ...] | None:
        return self._render_games()

    def close_extras(self, **kwargs: Any) -> None:
        if "_games" in vars(self):  # Gymnasium also closes an instance whose constructor has raised.
            self._games.close()

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        return self._encode_observations(), self._build_mask_info()

    def _build_mask_info(self) -> dict[str, Any]:
        return _build_info(np.ones(self.num_envs, bool), action_mask=self._copy_masks())

    def _start_episodes(self, env_mask: np.ndarray, seeds: Sequence[int | None] | None = None) -> None:
        """A seed also reseeds its sub-environment's generator, which supplies the seeds of later episodes."""
        env_indices, game_seeds = np.flatnonzero(env_mask), []
        for index in env_indices.tolist():
            if seeds is None or (seed := seeds[index]) is None:
                seed = _sample_game_seed(self._seed_generators[index])
            else:
                self._seed_generators[index] = np.random.default_rng(seed)
            game_seeds.append(seed)
        self._games.reset(env_indices, game_seeds)
        self._episode_steps[env_indices], self._needs_reset[env_indices] = 0, False

    def _build_final_info(
        self, observations: Any, terminated: np.ndarray, step_values: Mapping[str, np.ndarray]
    ) -> dict[str, Any]:
        done, final_observations = self._needs_reset, np.full(self.num_envs, None)
        for index in np.flatnonzero(done).tolist():
            final_observations[index] = deepcopy(select_observation(observations, index))
        score_info = (
            _build_info(terminated, score=self._games.scores * terminated) if terminated.any() else {}
        )
        final_info = _build_info(done, action_mask=self._copy_masks())
        final_info |= deepcopy(_build_info(done, **step_values) | score_info)
        return _build_info(done, final_obs=final_observations, final_info=final_info) | score_info


class Env(BaseEnv, gymnasium.Env[Any, Any]):
    """One game. It takes the keyword arguments of `VectorEnv`, except `autoreset_mode`."""

    metadata = METADATA
    _saved_attributes = (*BaseEnv._saved_attributes, "_is_done")

    def __init__(self, render_mode: str | None = None, **kwargs: Any) -> None:
        if "autoreset_mode" in kwargs:
            raise HbotError(
                "autoreset_mode is not an argument of a single environment; "
                'with vectorization_mode "sync" or "async", pass it in vector_kwargs'
            )
        super().__init__(1, render_mode=render_mode, **kwargs)
        self._arguments = kwargs | {"map": self._map_path, "render_mode": render_mode}
        self.observation_space, self.action_space = self._games.observation_space, self._games.action_space
        self._split_mask = create_mask_splitter(self.action_space)
        self._episode_steps, self._is_done = 0, False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        gym_arguments.check_option_keys(options)
        (seed,) = gym_arguments.parse_seeds([seed], 1)
        super().reset(seed=seed)
        self._games.reset(
            np.zeros(1, np.int64), [_sample_game_seed(self.np_random) if seed is None else seed]
        )
        self._episode_steps, self._is_done, self._has_started = 0, False, True
        return self._observe()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._check_started("step")
        if self._is_done:
            raise HbotError("the episode has ended; call reset")
        rewards, step_values = self._step_games(np.asarray(action)[None])
        self._episode_steps += 1
        terminated, truncated = self._games.terminated.item(), self._episode_steps >= self._max_episode_steps
        self._is_done = terminated or truncated
        observation, info = self._observe()
        for key, values in step_values.items():
            info[key] = values.item()
        if terminated:
            info["score"] = self._games.scores.item()
        return observation, rewards.item(), terminated, bool(truncated), info

    def action_masks(self) -> np.ndarray:
        self._check_started("action_masks")
        return self._action_masks[0].copy()

    def render(self) -> Any:
        images = self._render_games()
        return images[0] if images else None

    def close(self) -> None:
        self._games.close()

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        observation = select_observation(self._encode_observations(), 0)
        return observation, {"action_mask": self._split_mask(self._copy_masks()[0])}
