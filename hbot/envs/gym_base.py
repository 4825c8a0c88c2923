"""What the single and the vector Gymnasium environment share: arguments, stepping, saving and rendering."""

from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from hbot import plugins
from hbot.agents.termination import Termination
from hbot.config import check_integer
from hbot.envs import gym_arguments, gym_batches, gym_rendering
from hbot.errors import HbotError, match_choice
from hbot.game import maps
from hbot.game.observation import GAME_STEP
from hbot.rl.returns import compute_smdp_return

METADATA: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 30}
DEFAULT_GAMMA = 0.99


class EnvState(NamedTuple):
    """A result of `save_state`. It can be pickled, and restored any number of times."""

    games: dict[str, Any]
    attributes: dict[str, Any]

    def __repr__(self) -> str:
        return f"EnvState(num_envs={len(self.games['games'])})"


def select_observation(observations: Any, index: int) -> Any:
    if isinstance(observations, dict):
        return {key: values[index] for key, values in observations.items()}
    return observations[index]


class BaseEnv:
    _saved_attributes: tuple[str, ...] = ("_np_random", "_np_random_seed", "_episode_steps")
    _arguments: dict[str, Any]  # Of the subclass's constructor.
    _episode_steps: Any
    metadata: dict[str, Any]

    def __init__(
        self,
        num_envs: int,
        map: str | Path = "BuildMarines",
        view: str = gym_batches.COMMANDS,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        max_marines: int | None = None,
        weights: str | Path | None = None,
        termination: plugins.InstanceSource[Termination] | None = None,
        options: Mapping[str, Any] | None = None,
        gamma: float | None = None,
    ) -> None:
        if max_episode_steps is not None:
            check_integer("max_episode_steps", max_episode_steps, 1)
        if render_mode is not None:
            render_mode = match_choice(render_mode, METADATA["render_modes"], "render_mode")
        if options:
            self.metadata = self.metadata | {"render_modes": []}
            if render_mode:
                raise HbotError("render_mode is not available with options=; remove one")
        view = match_choice(view, gym_batches.VIEWS, "view")
        option_arguments = {
            "weights": weights,
            "termination": termination,
            "options": options,
            "gamma": gamma,
        }
        for name, value in option_arguments.items() if view == gym_batches.COMMANDS else ():
            if value is not None:
                raise HbotError(f"{name} applies only to the -Options ids; raw commands have no options")
        self.gamma = gym_arguments.parse_gamma(DEFAULT_GAMMA if gamma is None else gamma)
        game_map = maps.load_map(map)
        self._games = gym_batches.create_batch(
            game_map, view, num_envs, max_marines, weights, termination, options
        )
        self.render_mode, self.action_names = render_mode, self._games.action_names
        self._renderer = gym_rendering.create_renderer(game_map.terrain) if render_mode else None
        self._map_path, self._has_options = game_map.path.absolute(), view == gym_batches.OPTIONS
        self._max_episode_steps, self._has_started = max_episode_steps or np.inf, False
        space: Any = self._games.action_space
        action_counts = space.nvec if isinstance(space, spaces.MultiDiscrete) else space.n
        self._action_counts = np.array([action_counts] * num_envs, np.uint64)

    def save_state(self) -> EnvState:
        """Return a copy of the games, the running options and the random generators."""
        self._check_started("save_state")
        attributes = {name: getattr(self, name) for name in self._saved_attributes}
        return EnvState(self._games.state_dict(), deepcopy(attributes))

    def restore_state(self, state: EnvState) -> tuple[Any, dict[str, Any]]:
        """Return the observation and the `info` with the action mask, as `reset` does."""
        if not isinstance(state, EnvState) or tuple(state.attributes) != self._saved_attributes:
            raise HbotError(f"restore_state takes a result of {type(self).__name__}.save_state")
        self._games.load_state_dict(state.games)
        vars(self).update(deepcopy(state.attributes), _has_started=True)
        return self._observe()

    def __getstate__(self) -> dict[str, Any]:
        """The games' records are memory-mapped, and other arrays are views of them, so a copy is rebuilt."""
        state = self.save_state() if self._has_started else None
        return {"arguments": self._arguments, "state": state, "spec": getattr(self, "spec", None)}

    def __setstate__(self, values: dict[str, Any]) -> None:
        type(self).__init__(self, **values["arguments"])
        self.spec = values["spec"]
        if values["state"]:
            self.restore_state(values["state"])

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        raise NotImplementedError

    def _step_games(self, actions: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return the rewards, and the arrays of `info` that describe the step."""
        # `Space.contains` takes as long as a step of one game. A negative action becomes a large one.
        if (
            actions.shape != self._action_counts.shape
            or actions.dtype.kind not in "iub"
            or np.count_nonzero(actions.astype(np.uint64) >= self._action_counts)
        ):
            raise HbotError(
                f"an action must lie in {self._games.action_space}, with one for each environment"
            )
        actions = actions.astype(np.int64, order="C")
        if not self._has_options:
            return self._games.step(actions)[0], {}
        start_loops = self._games.game_loops.copy()
        rewards = self._games.step(actions)
        # From the loop counter, because the game's end may cut an option's last step short.
        durations = (self._games.game_loops + (GAME_STEP - 1) - start_loops) // GAME_STEP
        discounted_rewards, discounts = compute_smdp_return(rewards, durations, self.gamma)
        step_values = {"duration": durations, "discounted_reward": discounted_rewards, "discount": discounts}
        return np.add.reduce(rewards), step_values

    def _encode_observations(self) -> Any:
        observations, self._action_masks = self._games.observe()
        return observations

    def _copy_masks(self) -> np.ndarray:
        return self._action_masks.view(np.int8).copy()

    def _render_games(self) -> tuple[Any, ...] | None:
        if self._renderer is None:
            return None
        self._check_started("render")
        unit_tables = self._games.get_units()
        return tuple(
            self._renderer.render_units(gym_rendering.to_replay_units(table)) for table in unit_tables
        )

    def _check_started(self, operation: str) -> None:
        if not self._has_started:
            raise HbotError(f"call reset() before {operation}")
