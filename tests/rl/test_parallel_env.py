from functools import partial

import numpy as np
import pytest

from hbot.errors import HbotError
from hbot.rl import parallel_env
from hbot.rl.parallel_env import ParallelEnv
from hbot.rl.processes import SUPPORTS_FORK, WorkerGroup
from hbot.rl.vector_env import StepResult

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


class SumEnv:
    """Observes the sum of its actions, and truncates an episode at a sum of 5."""

    def __init__(self, num_envs, rng):
        self.sums, self.noise = np.zeros(num_envs, int), rng.random(num_envs)

    def observe(self):
        return {"sum": self.sums, "noise": self.noise}

    def step(self, actions):
        if (actions < 0).any():
            raise HbotError("actions must not be negative")
        sums = self.sums + actions
        done = sums >= 5
        self.sums = sums * ~done
        result = StepResult(actions[None] / 2, np.ones_like(actions), done, sums[done].tolist())
        return result._replace(truncated=done, final_obs={"sum": sums[done]}) if done.any() else result


@pytest.fixture
def env(monkeypatch):
    monkeypatch.setattr(parallel_env, "WorkerGroup", partial(WorkerGroup, fork=SUPPORTS_FORK))
    with ParallelEnv(SumEnv, 5, 3, np.random.default_rng(0)) as env:
        yield env


def test_results_are_in_environment_order(env):
    calls = []
    assert len(set(env.observe()["noise"])) == 5
    assert env.step(np.array([0, 1, 2, 3, 4]), lambda: calls.append(1)).final_obs is None
    result = env.step(np.array([1, 5, 0, 1, 3]))
    assert calls == [1]
    assert result.rewards.tolist() == [[0.5, 2.5, 0, 0.5, 1.5]]
    assert result.done.tolist() == result.truncated.tolist() == [False, True, False, False, True]
    assert result.episode_scores == result.final_obs["sum"].tolist() == [6, 7]
    assert env.observe()["sum"].tolist() == [1, 0, 2, 4, 0]


def test_worker_error_is_raised_in_parent(env):
    with pytest.raises(HbotError, match="must not be negative"):
        env.step(np.array([0, 0, 0, 0, -1]))
