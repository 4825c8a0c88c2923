"""The micro network. Every unit runs the same weights, which also score each of its targets."""

import numpy as np
import torch
from torch import Tensor, nn

from hbot.melee.micro.engagement import FIRST_TARGET, Engagement
from hbot.melee.micro.features import PAIR_FEATURE_COUNT, UNIT_FEATURE_COUNT, encode_engagement
from hbot.policies.micro_policy import PerUnitPolicy
from hbot.rl.policy import TensorDict, build_mlp, to_tensors
from hbot.rl.sampling import MASKED_LOGIT

HIDDEN_SIZE, SCORER_SIZE = 48, 16
SUMMARY_FEATURE_COUNT = 5  # Only the critic reads the summary of a fight.


class ArmyMicroPolicy(PerUnitPolicy):
    """In training, `obs` has the arrays of `encode_engagement` padded to [B, U, ...], and a `unit_mask`."""

    def __init__(self) -> None:
        super().__init__()
        self.units = build_mlp(UNIT_FEATURE_COUNT, HIDDEN_SIZE, HIDDEN_SIZE, FIRST_TARGET + SCORER_SIZE)
        self.pairs = nn.Linear(PAIR_FEATURE_COUNT, SCORER_SIZE, bias=False)
        self.scores = nn.Linear(SCORER_SIZE, 1)
        self.critic = build_mlp(SUMMARY_FEATURE_COUNT + UNIT_FEATURE_COUNT, HIDDEN_SIZE, HIDDEN_SIZE, 1)

    def compute_unit_logits(self, features: TensorDict) -> Tensor:
        logits, queries = self.units(features["units"]).split([FIRST_TARGET, SCORER_SIZE], 1)
        target_logits = self.scores(self.pairs(features["pairs"]).add_(queries[:, None]).relu_())[..., 0]
        return torch.cat([logits, target_logits], 1).masked_fill(~features["action_mask"], MASKED_LOGIT)

    def compute_logits(self, obs: TensorDict) -> Tensor:
        indices = obs["unit_mask"].flatten().nonzero()[:, 0]
        keys = ("units", "pairs", "action_mask")
        return self.compute_unit_logits(
            {key: obs[key].flatten(0, 1).index_select(0, indices) for key in keys}
        )

    def predict_values(self, obs: TensorDict) -> Tensor:
        means = obs["units"].sum(1) / obs["unit_mask"].sum(1, keepdim=True).clamp(min=1)
        return self.critic(torch.cat([obs["summary"], means], 1))[:, 0]


class LearnedMicro:
    """Takes each unit's most probable action."""

    def __init__(self, policy: ArmyMicroPolicy) -> None:
        self._policy = policy

    @torch.no_grad()
    def select_actions(self, engagement: Engagement) -> np.ndarray:
        return self._policy.compute_unit_logits(to_tensors(encode_engagement(engagement))).numpy().argmax(1)
