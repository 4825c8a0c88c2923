"""A chain of six states. s1 is terminal, and its reward is large only after a visit to s6."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hbot.rl.vector_env import ArrayDict, StepResult

NAME = "StochasticMDP"
STATE_COUNT = 6
TERMINAL_STATE, START_STATE, FAR_STATE = 0, 1, 5  # s1, s2 and s6
LEFT, RIGHT = 0, 1
RIGHT_SUCCESS_PROBABILITY = 0.5  # On failure the agent moves left.
SMALL_REWARD, LARGE_REWARD = 0.01, 1.0
ONE_HOT = np.eye(STATE_COUNT, dtype=np.float32)


class ChainEnv:
    """A vector environment. The observation is the current state, without whether s6 was visited."""

    def __init__(self, num_envs: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self.states = np.full(num_envs, START_STATE)
        self.entered_states = self.states  # The states after the last step, before any reset.
        self._visited_far_end = np.zeros(num_envs, bool)

    def observe(self) -> ArrayDict:
        return {"state": ONE_HOT[self.states]}

    def step(self, actions: np.ndarray) -> StepResult:
        moves_right = (actions == RIGHT) & (self._rng.random(len(actions)) < RIGHT_SUCCESS_PROBABILITY)
        self.entered_states = np.minimum(self.states + np.where(moves_right, 1, -1), FAR_STATE)
        done = self.entered_states == TERMINAL_STATE
        rewards = done * np.where(self._visited_far_end, LARGE_REWARD, SMALL_REWARD)
        self._visited_far_end = (self._visited_far_end | (self.entered_states == FAR_STATE)) & ~done
        self.states = np.where(done, START_STATE, self.entered_states)
        return StepResult(rewards[None], np.ones(len(actions), np.int64), done, rewards[done].tolist())


class TabularPolicy(NamedTuple):
    """A greedy policy as lookup tables. A goal is a state, and is active until it is reached."""

    goals: Sequence[int]  # [state]: the goal that is selected in each state.
    actions: np.ndarray  # [state, goal]

    def play_episode(self, rng: np.random.Generator) -> float:
        env, goal = ChainEnv(1, rng), self.goals[START_STATE]
        while not (scores := env.step(self.actions[env.states, goal]).episode_scores):
            goal = self._get_next_goal(env.states[0], goal)
        return scores[0]

    def compute_expected_score(self) -> float:
        """Return the exact expected score, by solving V = r + P V over (state, goal, visited s6)."""
        chain_states = list(
            itertools.product(range(START_STATE, STATE_COUNT), range(STATE_COUNT), (False, True))
        )
        row_by_state = {chain_state: row for row, chain_state in enumerate(chain_states)}
        transitions, rewards = np.zeros((len(row_by_state), len(row_by_state))), np.zeros(len(row_by_state))
        for (state, goal, visited_far_end), row in row_by_state.items():
            right_probability = RIGHT_SUCCESS_PROBABILITY * (self.actions[state, goal] == RIGHT)
            for next_state, probability in (
                (min(state + 1, FAR_STATE), right_probability),
                (state - 1, 1 - right_probability),
            ):
                if next_state == TERMINAL_STATE:
                    rewards[row] += probability * (LARGE_REWARD if visited_far_end else SMALL_REWARD)
                else:
                    next_chain_state = (
                        next_state,
                        self._get_next_goal(next_state, goal),
                        visited_far_end or next_state == FAR_STATE,
                    )
                    transitions[row, row_by_state[next_chain_state]] += probability
        values = np.linalg.solve(np.eye(len(row_by_state)) - transitions, rewards)
        return float(values[row_by_state[START_STATE, self.goals[START_STATE], False]])

    def _get_next_goal(self, next_state: int, goal: int) -> int:
        return self.goals[next_state] if next_state == goal else goal
