"""The goal-conditioned Q-network, and the meta-controller that may replace the state machine."""

from torch import Tensor, nn

from hbot.encoders import features
from hbot.encoders.action_builder import CANDIDATE_SIZE, AutoregressiveActionBuilder
from hbot.encoders.economy_features import ECONOMY_FEATURE_NAMES
from hbot.policies.layers import HIDDEN_SIZE
from hbot.rl.dqn import ACTION_MASK_KEY
from hbot.rl.policy import TensorDict, build_mlp

Q_HIDDEN_SIZE = 32


class QNetwork(nn.Module):
    """Predicts each candidate's value from the subgoal, the earlier selections and its mask overlap."""

    def __init__(self, subgoal_count: int) -> None:
        super().__init__()
        self.context = build_mlp(
            AutoregressiveActionBuilder.get_context_size(subgoal_count), HIDDEN_SIZE, Q_HIDDEN_SIZE
        )
        self.candidate = nn.Linear(CANDIDATE_SIZE, Q_HIDDEN_SIZE, bias=False)
        self.head = build_mlp(Q_HIDDEN_SIZE, Q_HIDDEN_SIZE, 1)

    def forward(self, obs: TensorDict) -> Tensor:
        action_mask = obs[ACTION_MASK_KEY]
        context = self.context(obs["context"]).index_select(0, action_mask.nonzero()[:, 0])
        hidden = (
            self.candidate(obs["candidates"][action_mask] / features.QUANTIZATION_SCALE) + context
        ).relu_()
        return hidden.new_zeros(action_mask.shape).masked_scatter(action_mask, self.head(hidden))


class MetaNetwork(nn.Module):
    """Predicts the values of waiting and of each subgoal. They differ little, so it has a dueling head."""

    def __init__(self, subgoal_count: int) -> None:
        super().__init__()
        self.shared = build_mlp(len(ECONOMY_FEATURE_NAMES), HIDDEN_SIZE, HIDDEN_SIZE, 1)
        self.advantages = build_mlp(len(ECONOMY_FEATURE_NAMES), HIDDEN_SIZE, HIDDEN_SIZE, 1 + subgoal_count)

    def forward(self, obs: TensorDict) -> Tensor:
        advantages = 0.1 * self.advantages(obs["features"])
        return self.shared(obs["features"]) + advantages - advantages[:, :1]


class HDQNNetworks(nn.Module):
    def __init__(self, subgoal_count: int) -> None:
        super().__init__()
        self.q, self.meta = QNetwork(subgoal_count), MetaNetwork(subgoal_count)
