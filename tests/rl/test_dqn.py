from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from hbot.errors import HbotError
from hbot.rl.dqn import DQN, DQNSettings, select_greedy_actions
from hbot.rl.meta_controller import MetaControllerLearner
from hbot.rl.replay_buffer import ReplayBatch
from hbot.rl.vector_env import StepResult
from hbot.training import checkpoint

FAST_SETTINGS = DQNSettings(
    gamma=0.8,
    buffer_size=2048,
    learning_starts=32,
    batch_size=32,
    replay_ratio=4,
    learning_rate=0.05,
    target_update_interval=10,
)
NUM_ENVS = 8


class QTable(nn.Module):
    def __init__(self, values):
        super().__init__()
        self.values = nn.Parameter(torch.tensor(values, dtype=torch.float32))

    def forward(self, obs):
        return self.values[obs["position"]]


class CorridorEnv:
    """Action 1 advances, and its fourth use has reward 1. Action 0 terminates with reward 0.1."""

    def __init__(self):
        self.positions = np.zeros(NUM_ENVS, int)

    def observe(self):
        return {"position": self.positions}

    def step(self, actions):
        is_at_goal = (self.positions == 3) & (actions == 1)
        done = is_at_goal | (actions == 0)
        self.positions = (self.positions + 1) * ~done
        return StepResult((is_at_goal + 0.1 * (actions == 0))[None], np.ones(NUM_ENVS), done)


class TimeLimitedEnv:
    """Each action lasts two steps and has reward 1. An episode has three actions."""

    def __init__(self, reports_truncation):
        self.step_count, self.reports_truncation = 0, reports_truncation

    def observe(self):
        return {"position": np.zeros(NUM_ENVS, int)}

    def step(self, actions):
        self.step_count += 1
        done = np.full(NUM_ENVS, self.step_count % 3 == 0)
        return StepResult(
            np.ones((1, NUM_ENVS)), np.full(NUM_ENVS, 2), done, truncated=done & self.reports_truncation
        )


def train_dqn(env, shape, settings=FAST_SETTINGS, step_count=400):
    dqn = DQN(QTable(np.zeros(shape)), settings, np.random.default_rng(0))
    for _ in range(step_count):
        dqn.step(env, epsilon=0.5)
    return dqn


@pytest.mark.parametrize(
    "overrides", [{}, {"per_alpha": 0.6}, {"optimizer": "rmsprop", "learning_rate": 0.02}]
)
def test_q_values_converge_to_optimal_values(overrides):
    values = train_dqn(
        CorridorEnv(), (4, 2), replace(FAST_SETTINGS, n_step=1, **overrides)
    ).network.values.detach()
    assert values[:, 1].tolist() == pytest.approx([0.512, 0.64, 0.8, 1], abs=0.08)
    assert values[:, 0].tolist() == pytest.approx([0.1] * 4, abs=0.05)


def test_seed_determines_trained_weights():
    assert torch.equal(*(train_dqn(CorridorEnv(), (4, 2), step_count=50).network.values for _ in range(2)))


def test_value_bootstraps_only_at_truncation():
    infinite_horizon_value = 1 / (1 - 0.8**2)
    assert train_dqn(TimeLimitedEnv(True), (1, 1)).network.values.item() == pytest.approx(
        infinite_horizon_value, abs=0.1
    )
    assert train_dqn(TimeLimitedEnv(False), (1, 1)).network.values.item() < infinite_horizon_value - 0.5


def test_target_is_double_q_value_of_best_valid_action():
    dqn = DQN(QTable([[50, 20, 30]]), replace(FAST_SETTINGS, mc_return_weight=0.25), np.random.default_rng(0))
    dqn.network.values.data = torch.tensor([[9.0, 2, 1]])
    next_obs = {"position": np.zeros(2, int), "legal": np.array([[False, True, True]] * 2)}
    batch = ReplayBatch(None, None, None, np.ones(2), np.full(2, 0.5), next_obs, np.array([np.nan, 3]), None)
    assert dqn.compute_targets(batch).tolist() == [11, 0.75 * 11 + 0.25 * 3]


def test_greedy_and_repeated_random_actions_are_valid():
    rng = np.random.default_rng(0)
    dqn, selected_actions = (
        DQN(QTable([[3, 2, 1, 0]]), replace(FAST_SETTINGS, max_action_repeat=10), rng),
        set(),
    )
    for _ in range(50):
        obs = {"position": np.zeros(NUM_ENVS, int), "legal": rng.random((NUM_ENVS, 4)) < [0.5, 0.5, 0.5, 1]}
        actions = dqn.select_actions(obs, 0.5)
        selected_actions |= set(actions)
        assert obs["legal"][np.arange(NUM_ENVS), actions].all()
        assert (select_greedy_actions(dqn.network, obs) == obs["legal"].argmax(-1)).all()
    assert selected_actions == {0, 1, 2, 3}


def test_nan_gradient_raises_divergence_error():
    dqn = DQN(QTable(np.full((4, 2), np.nan)), FAST_SETTINGS, np.random.default_rng(0))
    with pytest.raises(HbotError, match="diverged"):
        for _ in range(20):
            dqn.step(CorridorEnv(), 0)


def test_restored_learner_makes_identical_updates(tmp_path):
    original, restored = (
        train_dqn(CorridorEnv(), (4, 2), step_count=25),
        train_dqn(CorridorEnv(), (4, 2), step_count=0),
    )
    checkpoint.save(tmp_path, "Corridor", original.state_dict())
    restored.load_state_dict(checkpoint.load(tmp_path, "Corridor"))
    batch = original.buffer.sample(32, 3, np.random.default_rng(0))
    original._update_network(batch)
    restored._update_network(batch)
    assert original.update_count == restored.update_count
    assert torch.equal(original.network.values, restored.network.values)


def test_meta_controller_holds_goal_and_discounts_by_duration():
    meta = MetaControllerLearner(
        QTable([[0, 1], [1, 0]]), replace(FAST_SETTINGS, gamma=0.5), 2, np.random.default_rng(0)
    )
    goals, all_false = [], np.zeros(2, bool)
    for step, (goal_done, episode_done) in enumerate(
        [(all_false, all_false), ([1, 0], all_false), (all_false, [1, 1])]
    ):
        goals.append(meta.select_goals({"position": np.full(2, min(step, 1))}, epsilon=0).tolist())
        meta.record_step(np.ones(2), np.array(goal_done, bool), np.array(episode_done, bool))
    assert goals == [[1, 1], [1, 1], [0, 1]]
    batch = meta.dqn.buffer.sample(64, 1, np.random.default_rng(0))
    transitions = set(zip(batch.obs["position"], batch.actions, batch.rewards, batch.discounts, strict=True))
    assert transitions == {(0, 1, 1.5, 0.25), (1, 0, 1, 0), (0, 1, 1.75, 0)}


def test_checkpoint_keys_match_released_format():
    assert set(train_dqn(CorridorEnv(), (4, 2), step_count=0).state_dict()) == {
        "updates",
        "network",
        "target",
        "optimiser",
    }
