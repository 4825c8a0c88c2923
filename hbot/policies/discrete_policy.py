"""`hbot.Policy`: a network from a feature vector to one of a fixed set of actions."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hbot import plugins
from hbot.errors import HbotError
from hbot.rl import policy
from hbot.rl.policy import TensorDict
from hbot.rl.sampling import MASKED_LOGIT, RandomSource, compute_log_prob_and_entropy, sample_from_logits


class ObservationSpace(NamedTuple):
    """Describes `obs["features"]`, with the `shape` of a `Box`. The plug-in cannot import Gymnasium."""

    names: tuple[str, ...]

    @property
    def shape(self) -> tuple[int]:
        return (len(self.names),)


class ActionSpace(NamedTuple):
    """Describes the actions and `obs["action_mask"]`, with the `n` of a `Discrete`."""

    names: tuple[str, ...]

    @property
    def n(self) -> int:
        return len(self.names)


class Policy(policy.Policy):
    """Subclass it with `predict_values`, and with either `compute_logits` or `evaluate_actions`."""

    def __init__(
        self, observation_space: ObservationSpace | None = None, action_space: ActionSpace | None = None
    ) -> None:
        super().__init__()

    def compute_logits(self, obs: TensorDict) -> Tensor:
        """Return [B, action_space.n]. The caller masks the unavailable actions."""
        batch_size, action_count = obs["action_mask"].shape
        action_indices = torch.arange(action_count, device=obs["action_mask"].device)
        return torch.stack([self.evaluate_actions(obs, i.repeat(batch_size))[0] for i in action_indices], 1)

    def compute_masked_logits(self, obs: TensorDict) -> Tensor:
        return self.compute_logits(obs).masked_fill(~obs["action_mask"], MASKED_LOGIT)

    def sample_actions(self, obs: TensorDict, rng: RandomSource | None) -> np.ndarray:
        logits = self.compute_masked_logits(obs)
        return sample_from_logits(logits, None if rng is None else rng.random(len(logits)))

    def evaluate_actions(self, obs: TensorDict, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return *compute_log_prob_and_entropy(self.compute_masked_logits(obs), actions), self.predict_values(
            obs
        )


def create_user_policy(
    policy_class: type[Policy], observation_space: ObservationSpace, action_space: ActionSpace
) -> Policy:
    """Construct `policy_class` and check its outputs on a small batch, so that no worker meets the error."""
    name, batch_size = policy_class.__name__, 3
    if policy_class.predict_values is Policy.predict_values or (
        policy_class.compute_logits is Policy.compute_logits
        and policy_class.evaluate_actions is Policy.evaluate_actions
    ):
        raise HbotError(f"{name} must define predict_values, and either compute_logits or evaluate_actions")
    obs = {
        "features": torch.zeros(batch_size, *observation_space.shape),
        "action_mask": torch.ones(batch_size, action_space.n, dtype=torch.bool),
        "previous_action": torch.zeros(batch_size, dtype=torch.long),
    }
    try:
        # Evaluation mode throughout: dropout or batch statistics would invalidate the probability ratio.
        instance = policy_class(observation_space, action_space).eval()
        obs |= instance.get_initial_state(batch_size)
        shapes = {
            "predict_values": (tuple(instance.predict_values(obs).shape), (batch_size,)),
            "compute_logits": (tuple(instance.compute_logits(obs).shape), (batch_size, action_space.n)),
        }
    except (Exception, SystemExit) as error:
        raise plugins.wrap_user_error(error, policy_class, "the policy") from error
    for method_name, (actual, expected) in shapes.items():
        if actual != expected:
            raise HbotError(
                f"{name}.{method_name} returned shape {actual} for {batch_size} games; expected {expected}"
            )
    if not list(instance.parameters()) or not all(
        parameter.requires_grad for parameter in instance.parameters()
    ):
        raise HbotError(
            f"{name} needs at least one parameter, all trainable; register a constant as a buffer"
        )
    return instance
