import numpy as np
import pytest
import torch

from hbot.policies.controller_policy import ControllerPolicy
from hbot.policies.discrete_policy import ActionSpace, ObservationSpace
from hbot.rl.a3c_settings import A3CSettings
from hbot.rl.actor_critic import build_rollout_batch, iter_minibatches
from hbot.rl.policy import EPISODE_START_KEY, LSTM_STATE_KEY, Policy
from hbot.rl.rollout import RolloutCollector
from hbot.rl.vector_env import StepResult

EPISODE_LENGTHS = np.array([2, 3])
INITIAL_COUNT = 10


class FixedLengthEnv:
    def __init__(self, truncates=False):
        self.step_count, self.truncates, self.rng = 0, truncates, np.random.default_rng(0)

    def observe(self):
        return {
            "features": self.rng.normal(size=(2, 1)).astype(np.float32),
            "action_mask": np.ones((2, 2), bool),
        }

    def step(self, actions):
        self.step_count += 1
        done = self.step_count % EPISODE_LENGTHS == 0
        result = StepResult(np.zeros((1, 2)), np.ones(2, int), done)
        final_obs = {name: array[done] for name, array in self.observe().items()}
        return result._replace(truncated=done, final_obs=final_obs) if self.truncates else result


class CountingPolicy(Policy):
    """Its state counts up from `INITIAL_COUNT`, and is also its value estimate."""

    def sample_actions(self, obs, rng):
        return np.zeros(len(obs["count"]), int)

    def predict_values(self, obs):
        return obs["count"][:, 0]

    def get_initial_state(self, num_envs):
        return {"count": torch.full((num_envs, 1), INITIAL_COUNT)}

    def compute_next_state(self, obs):
        return {"count": obs["count"] + 1}


def create_collector(policy, truncates=False):
    return RolloutCollector(policy, FixedLengthEnv(truncates), 2, np.random.default_rng(0))


@pytest.mark.parametrize("truncates", [False, True])
def test_state_resets_per_episode_and_persists_across_rollouts(truncates):
    collector = create_collector(CountingPolicy(), truncates)
    rollouts = [collector.collect_rollout(4, gamma=1, reward_scale=1) for _ in range(2)]
    episode_steps = (np.arange(8)[:, None] % EPISODE_LENGTHS).ravel()
    counts, episode_starts = (
        torch.cat([rollout.obs[key] for rollout in rollouts]).flatten()
        for key in ("count", EPISODE_START_KEY)
    )
    assert counts.tolist() == (INITIAL_COUNT + episode_steps).tolist()
    assert episode_starts.tolist() == (episode_steps == 0).tolist()
    assert rollouts[0].next_obs["count"].tolist() == [[INITIAL_COUNT], [INITIAL_COUNT + 1]]


def test_truncation_bootstraps_from_state_before_reset():
    rollout = create_collector(CountingPolicy(), truncates=True).collect_rollout(3, gamma=0.5, reward_scale=1)
    assert rollout.rewards.tolist() == [
        [0, 0],
        [0.5 * (INITIAL_COUNT + 2), 0],
        [0, 0.5 * (INITIAL_COUNT + 3)],
    ]
    assert rollout.discounts.tolist() == [[0.5, 0.5], [0, 0.5], [0.5, 0]]


def test_minibatch_sequences_reproduce_stepwise_lstm_log_probs():
    torch.manual_seed(0)
    policy = ControllerPolicy(ObservationSpace(("cue",)), ActionSpace(("Wait", "Act")), lstm=True)
    settings = A3CSettings(num_envs=2, num_steps=8, minibatches=2)
    rollout = create_collector(policy).collect_rollout(settings.num_steps, gamma=1, reward_scale=1)
    batch = build_rollout_batch(policy, rollout, None, settings)
    minibatches = list(iter_minibatches(batch, settings, 4, np.random.default_rng(0)))
    assert [len(minibatch.obs[LSTM_STATE_KEY]) for minibatch in minibatches] == [2, 2]
    for minibatch in minibatches:
        log_probs = policy.evaluate_actions(minibatch.obs, minibatch.actions)[0]
        torch.testing.assert_close(log_probs, minibatch.log_probs)
