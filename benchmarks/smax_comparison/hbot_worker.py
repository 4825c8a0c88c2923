"""Steps hbot's native batch. Actions are sampled in compiled code, as SMAX's are."""

from collections.abc import Callable

import numba
import numpy as np

from benchmarks.smax_comparison.timing import report_rates
from hbot.envs import ScenarioBatch


@numba.njit
def sample_actions(masks: np.ndarray, samples: np.ndarray) -> np.ndarray:
    actions = np.zeros(samples.shape, np.int64)
    for game, agent in np.ndindex(samples.shape):
        legal_count = 0
        for action in range(masks.shape[2]):
            legal_count += masks[game, agent, action]
        rank = int(samples[game, agent] * legal_count)
        for action in range(masks.shape[2]):
            rank -= masks[game, agent, action]
            actions[game, agent] += rank >= 0
    return actions


def create_stepper(name: str, num_envs: int) -> Callable[[], None]:
    batch, rng = ScenarioBatch(name, num_envs), np.random.default_rng(0)
    masks = batch.reset(seed=0).action_masks

    def step_batch() -> None:
        batch.step(sample_actions(masks, rng.random(masks.shape[:2])))

    return step_batch


if __name__ == "__main__":
    report_rates(create_stepper)
