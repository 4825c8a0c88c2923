"""hDQN's StarCraft environments: single commands for its Q-network, and games for a meta-controller."""

from collections.abc import Sequence

import numpy as np

from hbot.agents.hdqn.agent import SUBGOAL_REACHED_KEY, StateMachineController, Subgoal
from hbot.agents.hdqn.intrinsic_reward import compute_intrinsic_reward
from hbot.agents.hdqn.views import MASK_SHAPE
from hbot.encoders.controller_codec import ControllerCodec
from hbot.encoders.controller_observation import WAIT
from hbot.encoders.economy_features import ECONOMY_FEATURE_NAMES
from hbot.encoders.encoder import FeatureExtractor
from hbot.encoders.observation_batch import ObservationBatch
from hbot.envs.option_vector_env import OptionVectorEnv
from hbot.envs.training_envs import ControllerEnv
from hbot.game.maps import Map
from hbot.game.observation import CROP_SIZE
from hbot.rl.dqn import ACTION_MASK_KEY
from hbot.rl.sampling import sample_valid_action
from hbot.rl.vector_env import ArrayDict, StepResult

STEPS_PER_EPISODE = 4  # Game steps after each command, so that training reaches every phase of a game.
MAX_WAITS = 30
META_REWARD_SCALE = 0.05


class SubgoalEnv:
    """Games under the state machine. An episode is one command, and an action one of its 3 stages."""

    def __init__(
        self, machine: StateMachineController, random_mask_probability: float, env: OptionVectorEnv
    ) -> None:
        self._machine, self._env, self._random_mask_probability = machine, env, random_mask_probability
        self._start_episodes()

    def observe(self) -> ArrayDict:
        return self._builder.observe()

    def step(self, actions: np.ndarray) -> StepResult:
        builder, durations = self._builder, np.ones(len(actions), np.int64)
        builder.select_candidates(actions)
        if not builder.done:
            return StepResult(np.zeros((1, len(actions))), durations, np.zeros(len(actions), bool))
        is_reached, rewards = compute_intrinsic_reward(builder)
        raw_actions = builder.decode_actions()
        is_applied = is_reached & ~self._is_hypothetical  # Other commands are rewarded but not applied.
        self._env.run_actions(
            builder.batch.env_indices, raw_actions[is_applied[raw_actions["env_index"]]], STEPS_PER_EPISODE
        )
        self._env.executor.state[SUBGOAL_REACHED_KEY] &= is_applied
        self._start_episodes()
        return StepResult(rewards[None], durations, np.ones(len(actions), bool), is_reached.tolist())

    def _start_episodes(self) -> None:
        """Where the machine would wait, the episode has a random available subgoal."""
        env, rng = self._env, self._env.rng
        env.advance_to_decision(MAX_WAITS)
        env.collect_step_result()
        obs = env.get_controller_observation()
        actions = env.executor.query_controller(self._machine, obs).actions
        random_goals = sample_valid_action(obs.action_mask[:, 1:], rng.random(env.num_envs))
        goals = np.where(actions == WAIT, random_goals, actions - 1)
        batch = ObservationBatch(env.simulator, env.simulator.all_env_indices)
        masks = self._machine.compute_masks(batch, goals, env.executor.state)
        has_random_mask = rng.random(env.num_envs) < self._random_mask_probability
        masks[has_random_mask] = sample_random_masks(int(has_random_mask.sum()), rng)
        self._is_hypothetical = has_random_mask | (actions == WAIT)
        self._builder = self._machine.create_action_builder(batch, goals, masks)


def sample_random_masks(count: int, rng: np.random.Generator) -> np.ndarray:
    """Return `count` rectangles of random size and position."""
    centers, half_sizes = rng.uniform(6, CROP_SIZE - 6, (2, count, 1)), rng.uniform(2, 12, (2, count, 1))
    rows, columns = abs(np.arange(CROP_SIZE) - centers) < half_sizes
    return (rows[:, :, None] & columns[:, None, :]).reshape(count, *MASK_SHAPE)


class MetaControllerEnv(ControllerEnv):
    def __init__(
        self, maps: Sequence[Map], subgoals: Sequence[Subgoal], num_envs: int, rng: np.random.Generator
    ) -> None:
        extractor = FeatureExtractor(maps[0], names=ECONOMY_FEATURE_NAMES)
        super().__init__(
            maps,
            subgoals,
            ControllerCodec(extractor, [subgoal.spec.name for subgoal in subgoals]),
            num_envs,
            rng,
        )

    def observe(self) -> ArrayDict:
        obs = super().observe()
        return {"features": obs["features"], ACTION_MASK_KEY: obs["action_mask"]}

    def step(self, actions: np.ndarray) -> StepResult:
        result = super().step(actions)
        return result._replace(rewards=result.rewards * META_REWARD_SCALE)
