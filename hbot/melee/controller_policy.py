"""The learned controller: its features, its network, and its estimate of the probability of winning."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from hbot.game.duel import RACES
from hbot.melee.army import ARMY_OPTIONS
from hbot.melee.goals import COMPOSITIONS, INVESTMENTS
from hbot.melee.player import Decisions
from hbot.rl.policy import Policy, TensorDict, build_mlp, to_tensors
from hbot.rl.sampling import MASKED_LOGIT, RandomSource, compute_log_prob_and_entropy, sample_from_logits
from hbot.rl.vector_env import ArrayDict

HEAD_SIZES = len(INVESTMENTS), len(COMPOSITIONS), len(ARMY_OPTIONS)
HIDDEN_SIZE = 96
WIN_WEIGHT_DECAY = 0.003
TRUE_STATE_FEATURE_COUNT = 10  # In training the critic also reads both players' true totals.

# Each field of `GAME_SUMMARY` is divided by its scale. Those in `_ROOT_SCALES` then have their root taken.
_SCALES = {
    "seconds": 300, "supply_used": 60, "workers": 25, "worker_capacity": 30, "bases": 2, "producers": 6,
    "upgrades": 4, "army_supply": 50, "progress": 0.4, "enemy_workers": 20, "enemy_bases": 1,
    "enemy_producers": 3, "has_enemy_air_tech": 1, "has_scouted": 1, "seconds_since_scout": 60,
}  # fmt: skip
_ROOT_SCALES = {
    "seconds": 60, "option_seconds": 15, "minerals": 500, "vespene": 500, "strength": 800, "threat": 400,
    "local_strength": 1500, "anti_air_strength": 1500, "enemy_strength": 800, "local_enemy_strength": 1500,
    "enemy_defense_strength": 800, "enemy_air_strength": 400, "enemy_armored_strength": 1500,
    "enemy_melee_strength": 1500, "enemy_structures": 10,
}  # fmt: skip
_RATIOS = (
    ("enemy_strength", "strength"),
    ("threat", "strength"),
    ("local_enemy_strength", "local_strength"),
    ("enemy_air_strength", "enemy_strength"),
    ("enemy_air_strength", "anti_air_strength"),
)
_CHOICE_COUNTS = dict(zip(("investment", "composition", "option"), HEAD_SIZES, strict=True))
_CHOICE_COUNTS["enemy_race"] = len(RACES) + 1
FEATURE_NAMES = [
    *_SCALES,
    *(f"sqrt({name})" for name in _ROOT_SCALES),
    *(f"log({numerator}/{denominator})" for numerator, denominator in _RATIOS),
    *(f"{name}={index}" for name, count in _CHOICE_COUNTS.items() for index in range(count)),
]


def encode_summaries(summaries: np.ndarray, option_mask: np.ndarray) -> ArrayDict:
    columns = [
        *((summaries[name] / scale).clip(max=4) - 1 for name, scale in _SCALES.items()),
        *((np.sqrt(summaries[name].clip(0) / scale)).clip(max=4) - 1 for name, scale in _ROOT_SCALES.items()),
        *(
            2 * np.log((summaries[first] + 300) / (summaries[second] + 300)).clip(-2, 2)
            for first, second in _RATIOS
        ),
        *(summaries[name] == index for name, count in _CHOICE_COUNTS.items() for index in range(count)),
    ]
    return {"features": np.stack(columns, 1, dtype=np.float32), "option_mask": option_mask}


class MeleeControllerPolicy(Policy):
    """Actions are [B, 3], as `Decisions.actions`. Its memory is the scouting memory in its features."""

    def __init__(self) -> None:
        super().__init__()
        self.actor = build_mlp(len(FEATURE_NAMES), HIDDEN_SIZE, HIDDEN_SIZE, sum(HEAD_SIZES))
        self.critic = build_mlp(len(FEATURE_NAMES) + TRUE_STATE_FEATURE_COUNT, 32, 1)
        self.win_logit = build_mlp(len(FEATURE_NAMES), 1)  # Few games fit it, so it is linear.

    def compute_logits(self, obs: TensorDict) -> list[Tensor]:
        *goal_logits, option_logits = self.actor(obs["features"]).split(HEAD_SIZES, 1)
        return [*goal_logits, option_logits.masked_fill(~obs["option_mask"], MASKED_LOGIT)]

    def sample_actions(self, obs: TensorDict, rng: RandomSource | None) -> np.ndarray:
        heads = self.compute_logits(obs)
        return np.stack(
            [sample_from_logits(logits, rng.random(len(logits)) if rng else None) for logits in heads], 1
        )

    def evaluate_actions(self, obs: TensorDict, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, entropies = zip(
            *map(compute_log_prob_and_entropy, self.compute_logits(obs), actions.T), strict=True
        )
        return torch.stack(log_probs).sum(0), torch.stack(entropies).sum(0), self.predict_values(obs)

    def predict_values(self, obs: TensorDict) -> Tensor:
        return self.critic(torch.cat([obs["features"], obs["true_state"]], 1))[:, 0]

    def compute_auxiliary_loss(self, obs: TensorDict, returns: Tensor) -> Tensor:
        """Fit the win probability. A shaped return plus the potential is the expected outcome."""
        targets = ((returns + obs["potential"] + 1) / 2).clamp(0, 1)
        loss = binary_cross_entropy_with_logits(self.win_logit(obs["features"])[:, 0], targets)
        return loss + WIN_WEIGHT_DECAY * sum(weight.square().sum() for weight in self.win_logit.parameters())


class LearnedController:
    """Takes the most probable choice of each head."""

    def __init__(self, policy: MeleeControllerPolicy) -> None:
        self.policy = policy

    @torch.no_grad()
    def decide(self, summaries: np.ndarray, option_mask: np.ndarray) -> Decisions:
        obs = to_tensors(encode_summaries(summaries, option_mask))
        probabilities = [logits.softmax(1).numpy() for logits in self.policy.compute_logits(obs)]
        return Decisions(
            np.stack([head.argmax(1) for head in probabilities], 1),
            probabilities=probabilities,
            win_probabilities=self.policy.win_logit(obs["features"])[:, 0].sigmoid().numpy(),
        )
