"""The worker's loop, run in this process. The command line's tests run it in worker processes."""

import numpy as np
import pytest
import torch
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from hbot.errors import HbotError
from hbot.policies.controller_policy import ControllerPolicy
from hbot.policies.discrete_policy import ActionSpace, ObservationSpace
from hbot.rl.a3c import Worker
from hbot.rl.a3c_settings import A3CSettings
from hbot.rl.pickling import serialize
from hbot.rl.shared_adam import SharedAdam
from hbot.rl.vector_env import StepResult

DEFAULT_SETTINGS = {"total_timesteps": 40_000, "num_envs": 32, "learning_rate": 5e-3, "gamma": 0.9}


def create_policy(seed=0, lstm=False):
    torch.manual_seed(seed)
    return ControllerPolicy(ObservationSpace(("cue",)), ActionSpace(("Wait", "Act")), lstm)


def train_policy(env_factory, policy, seed=0, **overrides):
    """Train `policy` in place, and return the mean score of the last 200 episodes."""
    weights = parameters_to_vector(policy.parameters()).detach()
    server = SharedAdam(weights, torch.ones_like(weights), None)
    worker = Worker(serialize(policy), env_factory, A3CSettings(**DEFAULT_SETTINGS | overrides), server, seed)
    scores = [score for report in worker(0) for score in report.episode_scores]
    vector_to_parameters(server.get_weights(), policy.parameters())
    return np.mean(scores[-200:]) if scores else None


class CueEnv:
    def __init__(self, num_envs, rng):
        self.rng, self.step_count, self.cues = rng, 0, np.zeros(num_envs)
        self.durations = np.ones(num_envs, int)

    def observe(self):
        features = self.cues[:, None].astype(np.float32)
        return {"features": features, "action_mask": np.ones((len(features), 2), bool)}


class VariableDurationEnv(CueEnv):
    """Action 1 has twice the reward and ten times the duration. The score is the action."""

    def step(self, actions):
        return StepResult((1.0 + actions)[None], 1 + 9 * actions, actions < 0, actions.tolist())


class DelayedCueEnv(CueEnv):
    """The cue at an episode's second step is the rewarded action at its fourth."""

    def step(self, actions):
        self.step_count += 1
        done, self.cues = np.full(len(actions), self.step_count % 4 == 0), np.zeros(len(actions))
        if self.step_count % 4 == 1:
            self.rewarded_actions = self.rng.integers(2, size=len(actions))
            self.cues = 6.0 * self.rewarded_actions - 3
        rewards = 1.0 * done * (actions == self.rewarded_actions)
        return StepResult(rewards[None], self.durations, done, rewards[done].tolist())


def test_policy_prefers_higher_reward_per_step():
    policy = create_policy()
    policy.actor[-1].bias.data[:] = torch.tensor([0.0, 1.0])
    assert train_policy(VariableDurationEnv, policy) < 0.1


@pytest.mark.parametrize(("reports_truncation", "expected_value"), [(True, 10), (False, 2.6)])
def test_value_bootstraps_only_at_truncation(reports_truncation, expected_value):
    class TimeLimitedEnv(CueEnv):
        def step(self, actions):
            self.step_count += 1
            done = np.full(len(actions), self.step_count % 5 == 0)
            result = StepResult(np.ones((1, len(actions))), self.durations, done)
            final_obs = {name: array[done] for name, array in self.observe().items()}
            return result._replace(truncated=done, final_obs=final_obs) if reports_truncation else result

    train_policy(TimeLimitedEnv, policy := create_policy(), num_steps=10, gae_lambda=1, learning_rate=2e-2)
    value = policy.predict_values({"features": torch.zeros(1, 1)}).item()
    assert value == pytest.approx(expected_value, rel=0.1)


def test_only_lstm_policy_learns_delayed_cue():
    assert train_policy(DelayedCueEnv, create_policy(lstm=True), minibatches=2) > 0.9
    assert train_policy(DelayedCueEnv, create_policy(), minibatches=2) < 0.65


def test_seed_determines_trained_weights():
    weights = []
    for seed in (1, 1, 2):
        train_policy(VariableDurationEnv, policy := create_policy(seed), seed, total_timesteps=2000, epochs=2)
        weights.append(parameters_to_vector(policy.parameters()))
    assert weights[0].equal(weights[1])
    assert not weights[0].equal(weights[2])


def test_nan_reward_raises_divergence_error():
    class NanRewardEnv(VariableDurationEnv):
        def step(self, actions):
            return super().step(actions)._replace(rewards=np.full((1, len(actions)), np.nan))

    with pytest.raises(HbotError, match="diverged"):
        train_policy(NanRewardEnv, create_policy())
