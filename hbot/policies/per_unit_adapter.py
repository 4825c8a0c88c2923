"""Running a user's `hbot.Policy` as a per-unit option: each unit is one row of its batch."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from hbot.encoders.micro import features
from hbot.encoders.micro.action_space import DIRECTIONS, get_directional_abilities, get_first_target_index
from hbot.errors import HbotError
from hbot.game.ability_types import ABILITY_DATA
from hbot.game.maps import OptionSpec
from hbot.policies.discrete_policy import ActionSpace, ObservationSpace, Policy, create_user_policy
from hbot.policies.micro_policy import PerUnitPolicy, append_encoder_features, select_unit_rows
from hbot.rl.policy import TensorDict
from hbot.rl.sampling import MASKED_LOGIT

TARGET_COUNT = 8  # The nearest targets of each unit, which give the policy spaces of a fixed size.
_FEATURE_COUNTS = {
    "unit": features.UNIT_FEATURE_COUNT,
    "vector": 2 * features.VECTOR_COUNT,
    **{f"target{rank}": features.PAIR_FEATURE_COUNT for rank in range(TARGET_COUNT)},
    "summary": features.SUMMARY_FEATURE_COUNT,
}


class PerUnitAdapter(PerUnitPolicy):
    def __init__(
        self, policy_class: type[Policy], spec: OptionSpec, encoder_feature_names: Sequence[str]
    ) -> None:
        super().__init__()
        feature_names = [
            f"{name}[{index}]" for name, count in _FEATURE_COUNTS.items() for index in range(count)
        ]
        abilities = [ABILITY_DATA[ability].name for ability in get_directional_abilities(spec)]
        moves = [f"{ability}{direction}" for ability in abilities for direction in range(len(DIRECTIONS))]
        action_space = ActionSpace(("NoOp", *moves, *(f"Target{rank}" for rank in range(TARGET_COUNT))))
        self.policy = create_user_policy(
            policy_class, ObservationSpace((*feature_names, *encoder_feature_names)), action_space
        )
        self._first_target, self.supports_cuda = get_first_target_index(spec), self.policy.supports_cuda
        if self.policy.get_initial_state(1):
            raise HbotError(
                f"{policy_class.__name__} has a recurrent state, which only a controller's policy may have"
            )

    def compute_logits(self, obs: TensorDict) -> Tensor:
        unit_obs, _, nearest_targets = self._build_unit_observation(obs)
        logits, target_count = self.policy.compute_masked_logits(unit_obs), obs["target_mask"].shape[1]
        target_logits = logits.new_full((len(logits), max(target_count, TARGET_COUNT)), MASKED_LOGIT)
        target_logits = target_logits.scatter(1, nearest_targets, logits[:, self._first_target :])
        return torch.cat([logits[:, : self._first_target], target_logits[:, :target_count]], 1)

    def predict_values(self, obs: TensorDict) -> Tensor:
        """A game's value is the mean of its units' values."""
        unit_obs, env_indices, _ = self._build_unit_observation(obs)
        values = self.policy.predict_values(unit_obs)
        sums = values.new_zeros(len(obs["unit_mask"])).index_add(0, env_indices, values)
        return sums / obs["unit_mask"].sum(1).clamp(min=1)

    def _build_unit_observation(self, obs: TensorDict) -> tuple[TensorDict, Tensor, Tensor]:
        """Return the policy's input, the env index of each row, and the indices of its nearest targets."""
        env_indices, units, vectors, pairs = select_unit_rows(obs)
        padding = max(TARGET_COUNT - pairs.shape[1], 0)
        pairs = nn.functional.pad(pairs, (0, 0, 0, padding))
        target_mask = nn.functional.pad(obs["target_mask"][env_indices], (0, padding))
        distances = pairs[..., 0].masked_fill(~target_mask, torch.inf)
        nearest_targets = distances.argsort(dim=1, stable=True)[:, :TARGET_COUNT]
        target_mask = target_mask.gather(1, nearest_targets)
        targets = pairs.take_along_dim(nearest_targets[..., None], 1) * target_mask[..., None]
        unit_features = torch.cat([units, vectors, targets.flatten(1)], 1) / features.QUANTIZATION_SCALE
        unit_obs = {
            "features": append_encoder_features(
                [unit_features, obs["summary"][env_indices]], obs, env_indices
            ),
            "action_mask": nn.functional.pad(target_mask, (self._first_target, 0), value=True),
            "previous_action": torch.zeros_like(env_indices),
        }
        return unit_obs, env_indices, nearest_targets
