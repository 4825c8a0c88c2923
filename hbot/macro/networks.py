"""The controller's network, and the network that all options share. Both score rows with shared weights."""

import numpy as np
import torch
from torch import Tensor, nn

from hbot.macro.candidates import CANDIDATE_FEATURES
from hbot.macro.catalog import FAMILIES
from hbot.macro.observation import GAME_FEATURES, OPTION_FEATURES
from hbot.rl.policy import Policy, TensorDict, build_mlp
from hbot.rl.sampling import MASKED_LOGIT, RandomSource, compute_log_prob_and_entropy, sample_from_logits

HIDDEN_SIZE, CANDIDATE_HIDDEN_SIZE = 64, 32


class _ScoringPolicy(Policy):
    """An action is the index of a row."""

    def compute_logits(self, obs: TensorDict) -> Tensor:
        raise NotImplementedError

    def sample_actions(self, obs: TensorDict, rng: RandomSource | None) -> np.ndarray:
        logits = self.compute_logits(obs)
        return sample_from_logits(logits, None if rng is None else rng.random(len(logits)))

    def evaluate_actions(self, obs: TensorDict, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return *compute_log_prob_and_entropy(self.compute_logits(obs), actions), self.predict_values(obs)


class ControllerNetwork(_ScoringPolicy):
    """Scores each selectable option from its features, its embedding and the game's features."""

    def __init__(self, option_count: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(option_count, HIDDEN_SIZE)
        nn.init.normal_(self.embedding.weight, std=0.1)
        self.option_layer = nn.Linear(len(OPTION_FEATURES), HIDDEN_SIZE)
        self.game_layer = nn.Linear(len(GAME_FEATURES), HIDDEN_SIZE, bias=False)
        self.head = build_mlp(HIDDEN_SIZE, HIDDEN_SIZE, 1)
        self.critic = build_mlp(len(GAME_FEATURES), 2 * HIDDEN_SIZE, HIDDEN_SIZE, 1)

    def compute_logits(self, obs: TensorDict) -> Tensor:
        options = obs["options"]
        is_listed = options > 0
        is_listed[:, 0] = True
        # Padding is most of a batch, so only the listed rows go through the network.
        rows, columns = is_listed.nonzero(as_tuple=True)
        hidden = self.option_layer(obs["option_features"][rows, columns]) + self.embedding(
            options[rows, columns]
        )
        hidden = hidden + self.game_layer(obs["game_features"]).index_select(0, rows)
        return torch.full(options.shape, MASKED_LOGIT).index_put(
            (rows, columns), self.head(hidden.relu())[:, 0]
        )

    def predict_values(self, obs: TensorDict) -> Tensor:
        return self.critic(obs["game_features"])[:, 0]


class OptionNetwork(_ScoringPolicy):
    """Scores each candidate command from its features and its option's family."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(len(FAMILIES), CANDIDATE_HIDDEN_SIZE)
        self.candidate_layer = nn.Linear(len(CANDIDATE_FEATURES), CANDIDATE_HIDDEN_SIZE)
        self.head = build_mlp(CANDIDATE_HIDDEN_SIZE, CANDIDATE_HIDDEN_SIZE, 1)
        self.critic = nn.Embedding(len(FAMILIES), 1, _weight=torch.zeros(len(FAMILIES), 1))

    def compute_logits(self, obs: TensorDict) -> Tensor:
        hidden = self.candidate_layer(obs["features"]) + self.embedding(obs["families"])[:, None]
        return self.head(hidden.relu())[..., 0].masked_fill(~obs["action_mask"], MASKED_LOGIT)

    def predict_values(self, obs: TensorDict) -> Tensor:
        return self.critic(obs["families"])[:, 0]
