"""The task of the map `Macro`: a goal for each seed, and a score for how soon it is met."""

import numpy as np

from hbot.macro.goal import Goal
from hbot.macro.goal_sampling import sample_goal
from hbot.replay.format import LADDER_LOOPS_PER_SECOND


def get_seeded_goal(race: str, seed: int) -> Goal:
    return sample_goal(race, np.random.default_rng(seed))


def compute_scores(goal_loops: np.ndarray, max_game_loops: int) -> np.ndarray:
    """Return the whole seconds left of the time limit when each goal was met, and 0 for one that was not."""
    return np.floor(np.maximum(max_game_loops - goal_loops, 0) / LADDER_LOOPS_PER_SECOND)
