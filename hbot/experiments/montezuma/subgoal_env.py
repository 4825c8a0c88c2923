"""The environment of hDQN's controller: an episode is one attempt at one subgoal."""

from collections import deque
from collections.abc import Mapping

import numpy as np

from hbot.agents.state_machine import StateMachineRunner
from hbot.envs.montezuma.ale_env import AtariEnv, Snapshot
from hbot.experiments.montezuma import subgoal_executor
from hbot.experiments.montezuma.background_model import BackgroundModel
from hbot.experiments.montezuma.flat_env import ExplorationBonus
from hbot.experiments.montezuma.intrinsic_reward import SubgoalStatus
from hbot.experiments.montezuma.settings import HierarchySettings
from hbot.experiments.montezuma.subgoal_executor import SubgoalExecutor
from hbot.rl.vector_env import ArrayDict, StepResult

SUCCESS_AVERAGING_ATTEMPTS = 30  # The time constant of the success rate's moving average.
SNAPSHOTS_PER_STATE = 64
MIN_RESTORE_WEIGHT = 0.05  # Added to each failure rate, so that learned subgoals are still restored.
LEARNED_SUCCESS_RATE = 0.7  # The progress line counts a subgoal as learned from this success rate.
EPSILON_SCALE_RANGE = (1.0, 0.02)  # Epsilon's multiplier in the first and in the last environment.


class SubgoalEnv:
    """After an attempt, it may restore a snapshot from an earlier start of a subgoal that often fails."""

    def __init__(
        self,
        settings: HierarchySettings,
        machine: StateMachineRunner,
        background_model: BackgroundModel,
        exploration_bonus: ExplorationBonus,
        rng: np.random.Generator,
    ) -> None:
        self._settings, self._machine, self._rng = settings, machine, rng
        self._background_model, self._exploration_bonus = background_model, exploration_bonus
        self._envs = [AtariEnv(settings.game, settings.network, rng) for _ in range(settings.num_envs)]
        self._executors = [SubgoalExecutor(env, machine, settings.critic) for env in self._envs]
        self._snapshots: dict[str, deque[Snapshot]] = {}
        self.success_rates = dict.fromkeys(machine.table, 0.0)
        self.step_count = 0  # Includes the no-ops of death animations.

    def get_epsilons(self) -> np.ndarray:
        """Return each subgoal's failure rate, at least `epsilon`, scaled per environment."""
        failure_rates = np.array([1 - self.success_rates[executor.state] for executor in self._executors])
        scales = np.geomspace(*EPSILON_SCALE_RANGE, len(failure_rates))
        return np.maximum(failure_rates, self._settings.epsilon) * scales

    @property
    def score(self) -> float:
        """The sum of the success rates. Restoring snapshots splits games, so they have no game score."""
        return sum(self.success_rates.values())

    def format_progress(self) -> str:
        unlearned_states = [
            state for state, success in self.success_rates.items() if success < LEARNED_SUCCESS_RATE
        ]
        summary = f"{len(self.success_rates) - len(unlearned_states)} of {len(self.success_rates)} subgoals"
        return f"{summary}; next: {unlearned_states[0]}" if unlearned_states else summary

    def observe(self) -> ArrayDict:
        return subgoal_executor.build_observation(self._executors, self._background_model)

    def step(self, actions: np.ndarray) -> StepResult:
        results = [executor.step(action) for executor, action in zip(self._executors, actions, strict=True)]
        statuses = np.array([status for status, _ in results])
        bonuses = self._exploration_bonus.compute_bonuses(self._envs)
        rewards = np.array([reward for _, reward in results]) + bonuses
        self.step_count += len(actions)
        done, truncated = statuses != SubgoalStatus.RUNNING, statuses == SubgoalStatus.TIMED_OUT
        for row in np.flatnonzero(done):
            self._finish_attempt(self._executors[row], statuses[row])
        return StepResult(rewards[None], np.ones(len(actions), np.int64), done, truncated=truncated)

    def state_dict(self) -> dict[str, float]:
        return dict(self.success_rates)

    def load_state_dict(self, state: Mapping[str, float]) -> None:
        self.success_rates |= {name: float(state[name]) for name in self.success_rates if name in state}

    def _finish_attempt(self, executor: SubgoalExecutor, status: SubgoalStatus) -> None:
        is_reached = status is SubgoalStatus.REACHED
        success_rate = self.success_rates[executor.state]
        self.success_rates[executor.state] += (is_reached - success_rate) / SUCCESS_AVERAGING_ATTEMPTS
        should_restore = self._rng.random() < self._settings.state_restore_probability
        if should_restore and not is_reached:
            self._restore_state(executor, self._sample_restore_state())
            return
        steps_before, is_running = executor.env.step_count, executor.start_next_subgoal(status)
        self.step_count += executor.env.step_count - steps_before
        if is_running and is_reached:
            snapshots = self._snapshots.setdefault(executor.state, deque(maxlen=SNAPSHOTS_PER_STATE))
            snapshots.append(executor.env.save_snapshot())
        if should_restore:
            self._restore_state(executor, self._sample_restore_state())
        elif not is_running:
            self._restore_state(executor, self._machine.initial_state)

    def _sample_restore_state(self) -> str:
        states = [self._machine.initial_state, *self._snapshots]
        weights = np.array([MIN_RESTORE_WEIGHT + 1 - self.success_rates[state] for state in states])
        return states[self._rng.choice(len(states), p=weights / weights.sum())]

    def _restore_state(self, executor: SubgoalExecutor, state: str) -> None:
        if state == self._machine.initial_state:
            executor.env.reset()
        else:
            snapshots = self._snapshots[state]
            executor.env.load_snapshot(snapshots[self._rng.integers(len(snapshots))])
        executor.start_subgoal(state, arrived=state == self._machine.initial_state)
