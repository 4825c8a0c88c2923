"""The vector environments that A3C and APPO train on: an option's own map, and the controller's decisions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hbot.agents.micro_options import LearnedMicroOption
from hbot.agents.options import BatchedOption, LearnedOption
from hbot.agents.termination import Termination
from hbot.encoders.action_masks import decode_actions
from hbot.encoders.controller_codec import ControllerCodec
from hbot.encoders.micro.action_space import UnitGroup
from hbot.encoders.observation_batch import ObservationBatch
from hbot.envs.option_vector_env import OptionVectorEnv, sample_training_seeds
from hbot.envs.rewards import Reward, Transition
from hbot.game.maps import Map
from hbot.game.player_stats import get_main_base_distance
from hbot.rl.vector_env import ArrayDict, StepResult


class _ShapedEnv:
    """The reward is the change in the score plus `rewards`, divided by `reward_unit`."""

    def __init__(self, env: OptionVectorEnv, rewards: Sequence[Reward], reward_unit: float = 1) -> None:
        self.env, self._rewards, self._reward_unit = env, rewards, reward_unit
        # Synchronized games would show the learner one phase at a time, so each first episode is truncated.
        self._truncation_loops = env.rng.random(env.num_envs) * env.simulator.states["last_loop"]

    def observe(self) -> ArrayDict:
        raise NotImplementedError

    def _observe_batch(self) -> ObservationBatch:
        return ObservationBatch(self.env.simulator, self.env.simulator.all_env_indices)

    def _get_stats(self) -> np.ndarray:
        return self.env.simulator.player_stats.take(self.env.simulator.all_env_indices)

    def _finish_step(
        self, stats: np.ndarray, stats_after_action: np.ndarray, actions: np.ndarray, **fields: Any
    ) -> StepResult:
        env = self.env
        transition = Transition(
            stats, stats_after_action, self._get_stats(), env.simulator.terminated, actions, **fields
        )
        result = env.collect_step_result()
        result.rewards[0] += sum(compute_reward(transition) for compute_reward in self._rewards)
        self._truncation_loops[result.done] = np.inf
        if (truncated := env.simulator.states["loop"] >= self._truncation_loops).any():
            final_obs = {key: array[truncated] for key, array in self.observe().items()}
            env.reset(np.flatnonzero(truncated))
            self._truncation_loops[truncated] = np.inf
            result = result._replace(done=result.done | truncated, truncated=truncated, final_obs=final_obs)
        return result._replace(rewards=result.rewards / self._reward_unit)


class _SingleOptionEnv[Learned: BatchedOption](_ShapedEnv):
    """Rewards are in units of the map's largest event reward, so the same hyperparameters suit every map."""

    def __init__(
        self,
        game_map: Map,
        option: Learned,
        rewards: Sequence[Reward],
        num_envs: int,
        rng: np.random.Generator,
    ) -> None:
        env = OptionVectorEnv([game_map], sample_training_seeds(num_envs, rng), [option], rng)
        super().__init__(env, rewards, game_map.max_event_reward)
        self._option = option


class OptionEnv(_SingleOptionEnv[LearnedOption]):
    """An action is one order, at each step where the option may start."""

    def observe(self) -> ArrayDict:
        self._candidates = self._option.get_candidates(self._observe_batch())
        return self._option.encode_observation(self._candidates, for_critic=True)

    def step(self, actions: np.ndarray) -> StepResult:
        spec, batch = self._option.spec, self._candidates[0].batch
        raw_actions = decode_actions(self._candidates, actions)
        target_distances = _get_target_distances(batch, raw_actions)
        self.env.run_actions(
            batch.env_indices, raw_actions, np.where(actions[:, 0], spec.steps_after_action, 1)
        )
        stats_after_action = self._get_stats()
        self.env.advance_to_decision(spec.max_game_loops)
        return self._finish_step(
            batch.player_stats[:, 0], stats_after_action, actions[:, 0], target_distances=target_distances
        )


class MicroEnv(_SingleOptionEnv[LearnedMicroOption]):
    """An action has one entry per unit, at every step."""

    def observe(self) -> ArrayDict:
        self._group = UnitGroup(self._observe_batch(), self._option.spec)
        return self._option.encode_observation(self._group, self.env.executor.state)

    def step(self, actions: np.ndarray) -> StepResult:
        batch = self._group.batch
        self.env.run_actions(batch.env_indices, self._group.decode_actions(actions), 1)
        return self._finish_step(batch.player_stats[:, 0], self._get_stats(), actions.max(1))


class ControllerEnv(_ShapedEnv):
    """An action starts an option on a free channel. It lasts 0 steps if another channel is free too."""

    def __init__(
        self,
        maps: Sequence[Map],
        options: Sequence[BatchedOption],
        codec: ControllerCodec,
        num_envs: int,
        rng: np.random.Generator,
        termination: Termination | None = None,
        rewards: Sequence[Reward] = (),
    ) -> None:
        super().__init__(
            OptionVectorEnv(maps, sample_training_seeds(num_envs, rng), options, rng, termination), rewards
        )
        self._codec = codec

    def observe(self) -> ArrayDict:
        self._obs = self.env.get_controller_observation()
        return self._codec.encode_observation(self._obs)

    def step(self, actions: np.ndarray) -> StepResult:
        obs, actions = self._obs, self._codec.decode_actions(actions, self._obs.option_names)
        self.env.run_options(actions)
        stats_after_action = self._get_stats()
        self.env.advance_to_decision()
        return self._finish_step(
            obs.player_stats, stats_after_action, actions, previous_actions=obs.previous_actions
        )


def _get_target_distances(batch: ObservationBatch, actions: np.ndarray) -> np.ndarray:
    """Return [B]: the distance from the main base to each action's target, or 0 if it has none."""
    env_indices, distances = actions["env_index"], np.zeros(len(batch))
    is_target = batch.units["tag"][env_indices] == actions["target"][:, None]
    unit_distances = (batch.get_main_base_distances(batch.units)[env_indices] * is_target).sum(1)
    point_distances = np.nan_to_num(
        get_main_base_distance(actions["x"], actions["y"], batch.player_stats[env_indices, 0])
    )
    distances[env_indices] = np.where(actions["target"] != 0, unit_distances, point_distances)
    return distances
