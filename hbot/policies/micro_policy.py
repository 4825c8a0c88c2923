"""The policies of per-unit options. Every unit runs the same weights on its own features: actions [B, U]."""

import numpy as np
import torch
from torch import Tensor, nn

from hbot.encoders.micro import features
from hbot.encoders.micro.action_space import DIRECTIONS, get_directional_abilities
from hbot.encoders.micro.features import QUANTIZATION_SCALE, VECTOR_COUNT
from hbot.game.maps import OptionSpec
from hbot.policies.layers import HIDDEN_SIZE, SCORER_SIZE
from hbot.rl.policy import Policy, TensorDict, build_mlp
from hbot.rl.sampling import MASKED_LOGIT, RandomSource, compute_log_prob_and_entropy, sample_from_logits

UNIT_HIDDEN_SIZE = 32
DIRECTION_LOGIT_BIAS = -2  # All eight directions together start out about as probable as one target.


class PerUnitPolicy(Policy):
    """A subclass supplies the logits of each unit."""

    def compute_logits(self, obs: TensorDict) -> Tensor:
        """Return [N, actions], with one row per True entry of `obs["unit_mask"]`."""
        raise NotImplementedError

    def sample_actions(self, obs: TensorDict, rng: RandomSource | None, temperature: float = 1) -> np.ndarray:
        unit_mask = obs["unit_mask"].numpy(force=True)
        uniform_samples = None if rng is None else rng.random(unit_mask.shape)[unit_mask]
        actions = np.zeros(unit_mask.shape, np.int64)
        actions[unit_mask] = sample_from_logits(self.compute_logits(obs) / temperature, uniform_samples)
        return actions

    def evaluate_actions(self, obs: TensorDict, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        env_indices, unit_indices = obs["unit_mask"].nonzero(as_tuple=True)
        log_prob, entropy = (
            per_unit.new_zeros(len(actions)).index_add(0, env_indices, per_unit)
            for per_unit in compute_log_prob_and_entropy(
                self.compute_logits(obs), actions[env_indices, unit_indices]
            )
        )
        return log_prob, entropy, self.predict_values(obs)


class MicroPolicy(PerUnitPolicy):
    """Scores a direction by its angle to the unit's vectors, with weights that the unit's features select."""

    supports_cuda = True
    _directions: Tensor

    def __init__(self, spec: OptionSpec, encoder_feature_count: int = 0) -> None:
        super().__init__()
        self._move_count = len(get_directional_abilities(spec))
        weight_count = self._move_count * VECTOR_COUNT
        self._head_sizes = [1, self._move_count, weight_count, weight_count, 1, SCORER_SIZE]
        directions = torch.view_as_real(torch.from_numpy(DIRECTIONS)).T / QUANTIZATION_SCALE
        self.register_buffer("_directions", directions, persistent=False)
        input_size = features.UNIT_FEATURE_COUNT + encoder_feature_count
        self.units = build_mlp(input_size, UNIT_HIDDEN_SIZE, UNIT_HIDDEN_SIZE, sum(self._head_sizes))
        self.pairs = nn.Linear(features.PAIR_FEATURE_COUNT, SCORER_SIZE, bias=False)
        self.scores = nn.Linear(SCORER_SIZE, 1, bias=False)
        self.critic = build_mlp(features.SUMMARY_FEATURE_COUNT + input_size, HIDDEN_SIZE, HIDDEN_SIZE, 1)

    def compute_logits(self, obs: TensorDict) -> Tensor:
        env_indices, units, vectors, pairs = select_unit_rows(obs)
        inputs = append_encoder_features([units / QUANTIZATION_SCALE], obs, env_indices)
        no_op, move_bias, signed, absolute, target_bias, query = self.units(inputs).split(self._head_sizes, 1)
        cosines = vectors.view(len(units), VECTOR_COUNT, 2) @ self._directions
        shape = len(units), self._move_count, VECTOR_COUNT
        directions = (
            move_bias[..., None] + signed.reshape(shape) @ cosines + absolute.reshape(shape) @ cosines.abs()
        )
        hidden = (
            nn.functional.linear(pairs, self.pairs.weight / QUANTIZATION_SCALE).add_(query[:, None]).relu_()
        )
        targets = (target_bias + self.scores(hidden)[..., 0]).masked_fill(
            ~obs["target_mask"][env_indices], MASKED_LOGIT
        )
        return torch.cat([no_op, directions.flatten(1) + DIRECTION_LOGIT_BIAS, targets], 1)

    def predict_values(self, obs: TensorDict) -> Tensor:
        weights = obs["unit_mask"].float()
        sums = (weights[:, None] @ obs["units"].float())[:, 0]
        means = sums / (QUANTIZATION_SCALE * weights.sum(1, keepdim=True).clamp(min=1))
        return self.critic(append_encoder_features([obs["summary"], means], obs, slice(None)))[:, 0]


def select_unit_rows(obs: TensorDict) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return the env index and the `units`, `vectors` and `pairs` features of each unit, without padding."""
    env_indices, unit_indices = obs["unit_mask"].nonzero(as_tuple=True)
    rows = env_indices * obs["unit_mask"].shape[1] + unit_indices
    units, vectors, pairs = (
        obs[key].flatten(0, 1).index_select(0, rows).float() for key in ("units", "vectors", "pairs")
    )
    return env_indices, units, vectors, pairs


def append_encoder_features(inputs: list[Tensor], obs: TensorDict, env_indices: Tensor | slice) -> Tensor:
    return torch.cat([*inputs, obs["features"][env_indices]] if "features" in obs else inputs, 1)
