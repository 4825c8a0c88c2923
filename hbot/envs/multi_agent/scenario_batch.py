"""A batch of games on one scenario, as arrays: the native form of SMAC's interface."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hbot.config import check_integer
from hbot.envs.gym_arguments import parse_seeds
from hbot.envs.option_vector_env import sample_training_seeds
from hbot.errors import HbotError, match_choice
from hbot.game import maps, scenario
from hbot.game.observation import GAME_STEP, create_actions
from hbot.sim import precompile
from hbot.sim.kernels.scenario import EPISODE, SCENARIO_DATA, decode_actions, write_step
from hbot.sim.simulator import Simulator

MAX_ENVS, MAX_BUFFER_BYTES = 16_384, 4 << 30
NO_ACTION = -1
DEFAULT_MAX_COOLDOWN = 15
# SMAC divides the cooldown in the state by these game loops, and a medivac's energy by its maximum.
MAX_COOLDOWNS = {
    "Marauder": 25, "Medivac": 200, "Stalker": 35, "Zealot": 22, "Colossus": 24, "Hydralisk": 10,
    "Zergling": 11, "Baneling": 1,
}  # fmt: skip


class BatchStep(NamedTuple):
    """The first three arrays are buffers that the next call overwrites."""

    observations: np.ndarray  # float32 [games, agents, features]
    states: np.ndarray  # float32 [games, features]
    action_masks: np.ndarray  # bool [games, agents, actions]
    rewards: np.ndarray  # [games]: the team's.
    ally_losses: np.ndarray  # [games]: the allies' damage and deaths, on the scale of `rewards`.
    terminated: np.ndarray  # [games]: a team is defeated.
    truncated: np.ndarray  # [games]: the time limit has passed.
    won: np.ndarray  # [games]
    # A row for each game that this step ended, since the buffers may already hold its next episode.
    final_observations: np.ndarray
    final_states: np.ndarray


class ScenarioBatch:
    """With `autoreset`, a game that ends restarts in the same step. Otherwise it ignores further actions."""

    def __init__(
        self,
        game_map: str | Path | maps.Map,
        num_envs: int = 1,
        *,
        autoreset: bool = True,
        illegal_actions: str = "error",
    ) -> None:
        """`illegal_actions="stop"` replaces an action that the mask excludes, instead of raising."""
        check_integer("num_envs", num_envs, 1)
        self._replaces_illegal = match_choice(illegal_actions, ("error", "stop"), "illegal_actions") == "stop"
        self.map = game_map if isinstance(game_map, maps.Map) else maps.load_map(game_map)
        self.layout = layout = scenario.build_layout(self.map)
        self.num_envs, self.autoreset, self.agent_ids = num_envs, autoreset, layout.agent_ids
        self.observation_size, self.state_size = sum(layout.observation_sizes), sum(layout.state_sizes)
        self.action_count, self.max_steps = layout.action_count, -(-self.map.max_game_loops // GAME_STEP)
        shape = num_envs, layout.allies.size
        max_envs = min(
            MAX_ENVS, MAX_BUFFER_BYTES // (4 * (shape[1] * self.observation_size + self.state_size))
        )
        if num_envs > max_envs:
            raise HbotError(f"num_envs must be at most {max_envs} on {self.map.name}, not {num_envs}")

        precompile.warm_up_cache()
        self.simulator = Simulator([self.map] * num_envs, range(num_envs))
        self.last_actions = np.full(shape, NO_ACTION, np.int64)
        self.episodes = np.zeros(num_envs, EPISODE)
        self.tags = np.zeros((num_envs, layout.allies.size + layout.enemies.size), np.int64)
        self._observations = np.zeros((*shape, self.observation_size), np.float32)
        self._states = np.zeros((num_envs, self.state_size), np.float32)
        self._masks = np.zeros((*shape, self.action_count), bool)
        self._mask_offsets = np.arange(0, self._masks.size, self.action_count).reshape(shape)
        self._scenario_data = _compile_scenario(self.map, layout)
        self._action_rows = create_actions(self.last_actions.size)
        self._running_indices = np.zeros(0, np.int64)
        self._rng = np.random.default_rng()

    def reset(self, seed: int | Sequence[int] | None = None) -> BatchStep:
        """Game i gets `seed + i`, or `seed[i]`. The seeds of later episodes follow from these."""
        seeds = parse_seeds(seed, self.num_envs)
        if fixed_seeds := [value for value in seeds if value is not None]:
            self._rng = np.random.default_rng(fixed_seeds)
        sampled_seeds = sample_training_seeds(self.num_envs, self._rng)
        self._running_indices = self.simulator.all_env_indices
        self._start_episodes(
            self._running_indices,
            [
                sampled if fixed is None else fixed
                for fixed, sampled in zip(seeds, sampled_seeds, strict=True)
            ],
        )
        return self._build_step()

    def step(self, actions: Any) -> BatchStep:
        """Take `actions` [games, agents]. An error leaves every game unchanged."""
        simulator, env_indices = self.simulator, self._running_indices
        if not len(env_indices):
            raise HbotError("no episode is running; call reset before step")
        self.last_actions[env_indices] = self._check_actions(actions)[env_indices]
        row_count = decode_actions(
            simulator.states,
            simulator.data,
            self._scenario_data,
            env_indices,
            self.tags,
            self.last_actions,
            self._action_rows,
        )
        simulator.apply_actions(self._action_rows[:row_count])
        simulator.advance(env_indices, GAME_STEP)
        self._write_step(env_indices)
        step = self._build_step()
        has_ended = step.terminated | step.truncated
        if not self.autoreset:
            self._running_indices = env_indices[~has_ended[env_indices]]
        elif len(ended_indices := has_ended.nonzero()[0]):
            self._start_episodes(ended_indices, sample_training_seeds(len(ended_indices), self._rng))
        return step

    def _check_actions(self, actions: Any) -> np.ndarray:
        shape = self.last_actions.shape
        try:
            array = np.asarray(actions)
        except (ValueError, TypeError):
            array = np.asarray(None)
        if array.shape != shape or array.dtype.kind not in "iu":
            raise HbotError(
                f"actions must be integers of shape {shape}, not {array.dtype} of shape {array.shape}"
            )
        if array.min() < 0 or array.max() >= self.action_count:
            is_invalid = (array < 0) | (array >= self.action_count)
            raise self._describe_error(array, is_invalid, f"is not from 0 to {self.action_count - 1}")
        array = array.astype(np.int64, copy=False)
        is_illegal = ~self._masks.take(self._mask_offsets + array)
        if not is_illegal.any():
            return array
        if self._replaces_illegal:
            return np.where(is_illegal, self._masks[..., scenario.STOP] * scenario.STOP, array)
        is_illegal &= np.isin(self.simulator.all_env_indices, self._running_indices)[:, None]
        if is_illegal.any():
            raise self._describe_error(
                array, is_illegal, 'is not in its action_mask; apply the mask, or pass illegal_actions="stop"'
            )
        return array

    def _describe_error(self, actions: np.ndarray, is_invalid: np.ndarray, problem: str) -> HbotError:
        env_index, agent = np.argwhere(is_invalid)[0]
        game = f" in game {env_index}" if self.num_envs > 1 else ""
        return HbotError(f"action {actions[env_index, agent]} of {self.agent_ids[agent]}{game} {problem}")

    def _start_episodes(self, env_indices: np.ndarray, seeds: Sequence[int] | np.ndarray) -> None:
        self.simulator.reset(env_indices, seeds)
        self.last_actions[env_indices] = NO_ACTION
        self._write_step(env_indices)

    def _write_step(self, env_indices: np.ndarray) -> None:
        write_step(
            self.simulator.states,
            self.simulator.data,
            self._scenario_data,
            env_indices,
            self.tags,
            self.last_actions,
            self.episodes,
            self._observations,
            self._states,
            self._masks,
        )

    def _build_step(self) -> BatchStep:
        episodes = np.zeros(self.num_envs, EPISODE)  # A game that ended earlier reports nothing.
        episodes.put(self._running_indices, self.episodes.take(self._running_indices))
        outcomes = episodes["outcome"]
        has_ended, truncated = outcomes != scenario.UNDECIDED, outcomes == scenario.TIMEOUT
        return BatchStep(
            self._observations,
            self._states,
            self._masks,
            episodes["reward"].copy(),
            episodes["ally_loss"].copy(),
            has_ended ^ truncated,
            truncated,
            outcomes == scenario.VICTORY,
            self._observations[has_ended],
            self._states[has_ended],
        )


def _compile_scenario(game_map: maps.Map, layout: scenario.ScenarioLayout) -> np.ndarray:
    scenario_data = np.zeros(1, SCENARIO_DATA)
    record = scenario_data[0]
    record["ally_count"], record["enemy_count"] = layout.allies.size, layout.enemies.size
    record["type_count"], record["max_cooldowns"] = layout.type_count, DEFAULT_MAX_COOLDOWN
    for team_index, team in enumerate((layout.allies, layout.enemies)):
        record["has_shields"][team_index] = team.has_shields
        for type_index, name in enumerate(team.type_order):
            unit_type = game_map.tables.get_unit_type(name)
            record["type_indices"][team_index, unit_type] = type_index
            record["is_healer"][unit_type] = name in team.healer_types
            record["max_cooldowns"][unit_type] = MAX_COOLDOWNS.get(name, DEFAULT_MAX_COOLDOWN)
    return scenario_data
