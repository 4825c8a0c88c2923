"""The training route: the option executor over the simulator's arrays, with no protocol between."""

from collections.abc import Sequence

import numpy as np

from hbot.agents.channel_rules import MAX_STEPS, WAIT_STEPS
from hbot.agents.controllers import BatchedController
from hbot.agents.option_executor import NO_CHANNEL, OptionExecutor
from hbot.agents.options import OptionBase
from hbot.agents.termination import Termination
from hbot.encoders.controller_observation import WAIT, ControllerObservation
from hbot.envs.agent_simulator import AgentSimulator
from hbot.envs.compiled_options import CompiledOptions
from hbot.game.maps import Map
from hbot.game.observation import GAME_STEP
from hbot.rl.vector_env import StepResult

# A user's seeds are below both ranges, so reported games never overlap with training or validation.
VALIDATION_SEEDS, TRAINING_SEEDS = 1 << 40, 1 << 41
MAX_IDLE_WAITS = 6  # Consecutive waits with no available option, before a game rejoins the batch anyway.


class OptionVectorEnv:
    """A batch of games that each run from one of the controller's decisions to the next.

    Kernels run the options if `CompiledOptions` supports them, and otherwise the executor does.
    """

    def __init__(
        self,
        maps: Sequence[Map],
        seeds: Sequence[int] | np.ndarray,
        options: Sequence[OptionBase],
        rng: np.random.Generator,
        termination: Termination | None = None,
        controller: BatchedController | None = None,
    ) -> None:
        """Game i has `seeds[i]` and `maps[i % len(maps)]`. `controller` only sizes the recurrent state."""
        self.num_envs, self.rng = len(seeds), rng
        self.simulator = AgentSimulator([maps[index % len(maps)] for index in range(self.num_envs)], seeds)
        self.executor = OptionExecutor(options, seeds, rng, termination, controller)
        self._game_loops = self.simulator.game_loops
        self._compiled_options = CompiledOptions.create(self.simulator, self.executor)
        self._rewards, self._step_counts = np.zeros((0, self.num_envs)), np.zeros(self.num_envs, np.int64)
        self._step_count_bound = 0

    def get_controller_observation(self) -> ControllerObservation:
        action_mask = self._compiled_options.get_action_mask() if self._compiled_options else None
        return self.executor.observe(self.simulator, self.simulator.loops_left, action_mask)

    def get_action_mask(self) -> np.ndarray:
        if self._compiled_options:
            return self._compiled_options.get_action_mask()
        return self.get_controller_observation().action_mask

    def run_options(self, actions: np.ndarray, max_waits: int = 0) -> None:
        """Start `actions` on each game's free channel, and advance until a channel is free again.

        With `max_waits`, it then continues as `advance_to_decision` does.
        """
        if self._compiled_options:
            self._reserve_steps(MAX_STEPS + WAIT_STEPS * max_waits)
            self._compiled_options.run(actions, max_waits, self._rewards, self._step_counts)
            return
        env_indices = np.flatnonzero(~self.simulator.terminated)
        channels = self.executor.find_free_channels(env_indices, self._game_loops[env_indices])
        self._run_options(env_indices, channels, actions[env_indices])
        self.advance_to_decision(max_waits)

    def run_actions(
        self, env_indices: np.ndarray, actions: np.ndarray, step_counts: np.ndarray | int
    ) -> None:
        """Apply rows of `ACTION`, then advance the games at `env_indices`."""
        if len(actions):
            self.simulator.apply_actions(actions)
        rewards = self.simulator.advance(env_indices, step_counts * GAME_STEP)
        self._reserve_steps(len(rewards))
        self._rewards[self._step_counts[env_indices] + np.arange(len(rewards))[:, None], env_indices] += (
            rewards
        )
        self._step_counts[env_indices] += step_counts

    def advance_to_decision(self, max_waits: int = MAX_IDLE_WAITS) -> None:
        """Advance the games in which no option is available, since they need no decision."""
        if self._compiled_options:
            self._reserve_steps(WAIT_STEPS * max_waits)
            self._compiled_options.run(None, max_waits, self._rewards, self._step_counts)
            return
        env_indices, executor = self.simulator.all_env_indices, self.executor
        for _ in range(max_waits):
            env_indices = env_indices[~self.simulator.terminated[env_indices]]
            channels = executor.find_free_channels(env_indices, self._game_loops[env_indices])
            action_mask = executor.get_action_mask(
                env_indices, channels, self.simulator.player_stats.take(env_indices)
            )
            is_idle = ~action_mask.T[1:].copy().any(0)  # numpy reduces a short last axis slowly.
            if not len(env_indices := env_indices[is_idle]):
                break
            self._run_options(env_indices, channels[is_idle], WAIT)

    def play_to_end(self, controller: BatchedController, skip_idle_decisions: bool = True) -> None:
        """`skip_idle_decisions` queries no controller while no option is available, as in training."""
        while not self.simulator.terminated.all():
            actions = self.executor.query_controller(controller, self.get_controller_observation()).actions
            self.run_options(actions, MAX_IDLE_WAITS * skip_idle_decisions)
            self.pop_rewards()

    def collect_step_result(self) -> StepResult:
        """Return the result since the last call, and reset the terminated games with training seeds."""
        rewards, durations = self.pop_rewards()
        terminated = self.simulator.terminated
        episode_scores = self.simulator.scores[terminated].tolist()
        self.reset(np.flatnonzero(terminated))
        return StepResult(rewards, durations, terminated, episode_scores)

    def pop_rewards(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the rewards [steps, B] and the step counts [B] since the last call, and clear them."""
        self._reserve_steps(1)
        step_counts, self._step_counts = self._step_counts, np.zeros(self.num_envs, np.int64)
        used_rows = self._rewards[: step_counts[step_counts.argmax()] + 1]
        rewards, used_rows[:], self._step_count_bound = used_rows.copy(), 0, 0
        return rewards, step_counts

    def reset(self, env_indices: np.ndarray, seeds: Sequence[int] | np.ndarray | None = None) -> None:
        if len(env_indices):
            seeds = sample_training_seeds(len(env_indices), self.rng) if seeds is None else seeds
            self.simulator.reset(env_indices, seeds)
            self.executor.reset(env_indices, seeds)

    def _reserve_steps(self, step_count: int) -> None:
        """Ensure that every game has room for `step_count` more rewards."""
        self._step_count_bound += step_count
        if self._step_count_bound > len(self._rewards):
            self._rewards = np.pad(self._rewards, ((0, self._step_count_bound), (0, 0)))

    def _run_options(self, env_indices: np.ndarray, channels: np.ndarray, actions: np.ndarray | int) -> None:
        executor, game_loops = self.executor, self._game_loops[env_indices]
        executor.start_options(env_indices, channels, actions, game_loops)
        while True:
            is_busy = executor.find_free_channels(env_indices, game_loops) == NO_CHANNEL
            is_busy &= ~self.simulator.terminated[env_indices]
            env_indices, game_loops = env_indices[is_busy], game_loops[is_busy]
            if not len(env_indices):
                return
            raw_actions = executor.step_options(self.simulator, env_indices)
            self.run_actions(env_indices, raw_actions, executor.get_steps_until_due(env_indices, game_loops))
            game_loops = self._game_loops[env_indices]


def sample_training_seeds(count: int, rng: np.random.Generator) -> np.ndarray:
    return rng.integers(TRAINING_SEEDS, 1 << 62, count)


def play_episodes(
    maps: Sequence[Map],
    seeds: Sequence[int] | np.ndarray,
    controller: BatchedController,
    options: Sequence[OptionBase],
    termination: Termination | None = None,
) -> np.ndarray:
    """Return the score of one complete game for each seed."""
    env = OptionVectorEnv(maps, seeds, options, np.random.default_rng(seeds[0]), termination, controller)
    env.play_to_end(controller)
    return env.simulator.scores
