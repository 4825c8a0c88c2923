"""The policies of economy options. An action [3] is an order (0 is none), its actor and its target."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from hbot.encoders import features
from hbot.encoders.economy_features import ECONOMY_FEATURE_NAMES
from hbot.encoders.features import DISTANCE_SCALE, OFFSET_SCALE, QUANTIZATION_SCALE
from hbot.game import ability_types
from hbot.game.maps import OptionSpec, OrderSpec
from hbot.policies.layers import HIDDEN_SIZE, SCORER_SIZE, build_feature_mlp
from hbot.rl.policy import Policy, TensorDict, build_mlp
from hbot.rl.sampling import MASKED_LOGIT, RandomSource, compute_log_prob_and_entropy, sample_from_logits

ACTION_LOGIT_BIAS = 4.0  # A step's delay costs too little to learn from, so an option starts out acting.
RESUME_LOGIT_BIAS = 4.0  # Resuming a structure is rarely legal, and would otherwise never be explored.

TargetLogitsFunction = Callable[[int, Tensor, Tensor], Tensor]
"""Takes an order's index, the rows that selected it and their actors, and returns the targets' logits."""
Logits = tuple[Tensor, list[Tensor], TargetLogitsFunction]
"""The logits of the no-op and the orders, those of each order's actors, and the function for its targets."""


class OrderHead(nn.Module):
    """Scores one order's actors, and its targets given the actor."""

    def __init__(self, order: OrderSpec, order_index: int) -> None:
        super().__init__()
        self._index = order_index
        self.actors = build_mlp(features.ACTOR_FEATURE_COUNT, SCORER_SIZE, SCORER_SIZE, 1)
        is_resume = order.ability == ability_types.SMART
        self.logit_bias = nn.Parameter(torch.tensor(ACTION_LOGIT_BIAS + RESUME_LOGIT_BIAS * is_resume))
        needs_placement = ability_types.NEEDS_PLACEMENT[order.ability]
        feature_count = features.PLACEMENT_FEATURE_COUNT if needs_placement else features.TARGET_FEATURE_COUNT
        has_target = ability_types.TARGET[order.ability] != ability_types.NO_TARGET
        self.targets = build_mlp(feature_count + 1, SCORER_SIZE, SCORER_SIZE, 1) if has_target else None

    def compute_actor_logits(self, obs: TensorDict) -> Tensor:
        mask = obs[f"actors{self._index}_mask"]
        if torch.is_inference_mode_enabled() and not mask.numpy().any():  # The usual case for a resume order.
            return torch.full(mask.shape, MASKED_LOGIT)
        scores = self.actors(obs[f"actors{self._index}"][..., :-2] / QUANTIZATION_SCALE)[..., 0]
        return scores.where(mask, MASKED_LOGIT)

    def compute_target_logits(self, obs: TensorDict, rows: Tensor, actors: Tensor) -> Tensor:
        if self.targets is None:
            return torch.zeros(len(rows), 1)
        candidates, mask = obs[f"targets{self._index}"], obs[f"targets{self._index}_mask"][rows]
        actor_offsets = obs[f"actors{self._index}"].numpy()[rows.numpy(), actors.numpy(), -2:]
        inputs = _build_target_inputs(candidates.numpy()[rows.numpy()], mask.numpy(), actor_offsets)
        scores = self.targets(torch.from_numpy(inputs))
        return torch.full(mask.shape, MASKED_LOGIT).masked_scatter(mask, scores)


def _build_target_inputs(candidates: np.ndarray, mask: np.ndarray, actor_offsets: np.ndarray) -> np.ndarray:
    """Return the features of each legal target of `candidates` [B, T, F], and its distance from the actor.

    No gradient flows through this, and numpy does it several times faster than torch.
    """
    targets = candidates.reshape(-1, candidates.shape[2]).compress(mask.ravel(), 0)
    counts = mask.sum(1)
    dx, dy = (
        targets[:, axis] - actor_offsets[:, axis].astype(np.float32).repeat(counts) for axis in (-2, -1)
    )
    inputs = targets[:, :-1].astype(np.float32, order="C")
    inputs[:, -1] = np.sqrt(dx * dx + dy * dy) * (QUANTIZATION_SCALE / OFFSET_SCALE / DISTANCE_SCALE)
    inputs /= QUANTIZATION_SCALE
    return inputs


class OptionPolicy(Policy):
    """Samples the three parts of an action autoregressively. A subclass supplies their logits."""

    extra_inputs: tuple[str, ...] = ()  # The keys that the actor reads, besides the candidates.
    is_stochastic = False  # In play. Otherwise it takes the most probable action.

    def __init__(self) -> None:
        super().__init__()
        self.critic = build_feature_mlp(ECONOMY_FEATURE_NAMES, HIDDEN_SIZE, HIDDEN_SIZE, 1)

    def compute_logits(self, obs: TensorDict) -> Logits:
        raise NotImplementedError

    def sample_actions(self, obs: TensorDict, rng: RandomSource | None) -> np.ndarray:
        order_logits, actor_logits, compute_target_logits = self.compute_logits(obs)
        actions = np.zeros((len(order_logits), 3), np.int64)
        uniform_samples = None if rng is None else rng.random(actions.shape)

        def sample_part(part: int, rows: np.ndarray | slice, logits: Tensor) -> None:
            actions[rows, part] = sample_from_logits(
                logits, None if uniform_samples is None else uniform_samples[rows, part]
            )

        sample_part(0, slice(None), order_logits)
        for order_index, logits in enumerate(actor_logits):
            if len(rows := np.flatnonzero(actions[:, 0] == order_index + 1)):
                row_tensor = torch.from_numpy(rows).to(logits.device)
                sample_part(1, rows, logits[row_tensor])
                actors = torch.from_numpy(actions[rows, 1]).to(logits.device)
                sample_part(2, rows, compute_target_logits(order_index, row_tensor, actors))
        return actions

    def evaluate_actions(self, obs: TensorDict, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        order_logits, actor_logits, compute_target_logits = self.compute_logits(obs)
        log_prob, entropy = compute_log_prob_and_entropy(order_logits, actions[:, 0])
        # An option is started in order to act, so the no-op gets no entropy bonus.
        entropy = entropy * self.is_stochastic
        for order_index, logits in enumerate(actor_logits):
            rows = (actions[:, 0] == order_index + 1).nonzero()[:, 0]
            actors, targets = actions[rows, 1], actions[rows, 2]
            for part in ((logits[rows], actors), (compute_target_logits(order_index, rows, actors), targets)):
                part_log_prob, part_entropy = compute_log_prob_and_entropy(*part)
                log_prob = log_prob.index_add(0, rows, part_log_prob)
                entropy = entropy.index_add(0, rows, part_entropy)
        return log_prob, entropy, self.predict_values(obs)

    def predict_values(self, obs: TensorDict) -> Tensor:
        return self.critic(obs["features"])[:, 0]


class ScoringPolicy(OptionPolicy):
    """Scores candidates with small shared MLPs, and each order by its best actor.

    Only the critic reads the economy features, so the actor cannot overfit its map's time limit or minerals.
    """

    def __init__(self, spec: OptionSpec) -> None:
        super().__init__()
        self._heads = [OrderHead(order, index) for index, order in enumerate(spec.orders)]
        self.heads = nn.ModuleList(self._heads)

    def compute_logits(self, obs: TensorDict) -> Logits:
        actor_logits = [head.compute_actor_logits(obs) for head in self._heads]
        scores = [
            logits.amax(1) + head.logit_bias for head, logits in zip(self._heads, actor_logits, strict=True)
        ]
        order_logits = torch.stack([torch.zeros_like(scores[0]), *scores], 1)
        return (
            order_logits,
            actor_logits,
            lambda index, *args: self._heads[index].compute_target_logits(obs, *args),
        )


class FlatPolicy(ScoringPolicy):
    """A whole agent in one network. With no controller, it selects its order from the economy features."""

    extra_inputs, is_stochastic = ("features",), True

    def __init__(self, spec: OptionSpec) -> None:
        super().__init__(spec)
        self.actor = build_feature_mlp(ECONOMY_FEATURE_NAMES, HIDDEN_SIZE, HIDDEN_SIZE, 1 + len(spec.orders))
        self._no_op_bias = torch.eye(1 + len(spec.orders))[0] * (ACTION_LOGIT_BIAS + 2)

    def compute_logits(self, obs: TensorDict) -> Logits:
        order_logits, actor_logits, compute_target_logits = super().compute_logits(obs)
        return (
            order_logits + self.actor(obs["features"]) + self._no_op_bias,
            actor_logits,
            compute_target_logits,
        )
