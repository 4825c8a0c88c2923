"""A user's `hbot.Policy`: its validation, and its use as a per-unit option."""

import numpy as np
import pytest
import torch
from torch import nn

import hbot
from hbot.agents.micro_options import LearnedMicroOption
from hbot.encoders.micro.action_space import UnitGroup, get_first_target_index, get_positions
from hbot.encoders.observation_batch import ObservationBatch
from hbot.game import maps
from hbot.policies.discrete_policy import ActionSpace, ObservationSpace, create_user_policy
from hbot.policies.per_unit_adapter import PerUnitAdapter
from hbot.rl.policy import to_tensors
from hbot.sim.simulator import Simulator

SPACES = ObservationSpace(("a", "b")), ActionSpace(("Wait", "X", "Y"))


class LinearPolicy(hbot.Policy):
    def __init__(self, observation_space, action_space):
        super().__init__()
        self.actor, self.critic = (
            nn.Linear(*observation_space.shape, action_space.n),
            nn.Linear(*observation_space.shape, 1),
        )

    def predict_values(self, obs):
        return self.critic(obs["features"])[:, 0]


class LogitsPolicy(LinearPolicy):
    def compute_logits(self, obs):
        return self.actor(obs["features"])


class DistributionPolicy(LinearPolicy):
    def evaluate_actions(self, obs, actions):
        distribution = torch.distributions.Categorical(logits=self.actor(obs["features"]))
        return distribution.log_prob(actions), distribution.entropy(), self.predict_values(obs)


class ColumnValuesPolicy(LogitsPolicy):
    def predict_values(self, obs):
        return self.critic(obs["features"])


class NearestTargetPolicy(LogitsPolicy):
    def __init__(self, observation_space, action_space):
        super().__init__(observation_space, action_space)
        self.actor.bias.data[action_space.names.index("Target0")] = 1000


def test_logits_and_evaluate_actions_define_the_same_masked_distribution():
    first, second = (
        create_user_policy(policy_class, *SPACES) for policy_class in (LogitsPolicy, DistributionPolicy)
    )
    second.load_state_dict(first.state_dict())
    obs = {"features": torch.randn(4, 2), "action_mask": torch.tensor([[True, False, True]] * 4)}
    expected, actual = (policy.compute_masked_logits(obs).softmax(1) for policy in (first, second))
    torch.testing.assert_close(actual, expected)
    assert (actual[:, 1] == 0).all()


@pytest.mark.parametrize(
    ("policy_class", "message"),
    [
        (LinearPolicy, "either compute_logits or evaluate_actions"),
        (ColumnValuesPolicy, r"predict_values returned shape \(3, 1\) for 3 games; expected \(3,\)"),
        (NearestTargetPolicy, r"test_user_policy\.py:\d+: the policy raised ValueError"),
    ],
)
def test_invalid_policy_gets_a_single_line_error(policy_class, message):
    with pytest.raises(hbot.HbotError, match=message):
        create_user_policy(policy_class, *SPACES)


def test_policy_that_no_network_was_trained_with_is_rejected():
    with pytest.raises(hbot.HbotError, match="--policy has no effect"):
        hbot.Hierarchy.load(policy=LogitsPolicy)


@pytest.mark.parametrize("map_name", ["DefeatRoaches", "CollectMineralShards"])  # 4 and 20 targets
def test_first_target_action_is_each_units_nearest_target(map_name):
    game_map = maps.load_map(map_name)
    simulator, spec = Simulator([game_map] * 2, [0, 1]), game_map.option
    group = UnitGroup(ObservationBatch(simulator, simulator.all_env_indices), spec)
    option = LearnedMicroOption(spec, PerUnitAdapter(NearestTargetPolicy, spec, ()))
    obs = to_tensors(option.encode_observation(group, {}))
    targets = option.policy.sample_actions(obs, None) - get_first_target_index(spec)
    distances = abs(get_positions(group.units)[..., None] - get_positions(group.targets)[:, None])
    # The features are quantized, which can exchange two targets at almost the same distance.
    assert np.take_along_axis(distances, targets[..., None], 2)[..., 0] == pytest.approx(
        distances.min(2), rel=0.05
    )
    assert option.policy.predict_values(obs).shape == (2,)
