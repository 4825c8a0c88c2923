"""The A3C and APPO losses, and the minibatches of a rollout that they are computed on."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hbot.rl.a3c_settings import PLAIN_A3C, A3CSettings
from hbot.rl.policy import LSTM_STATE_KEY, Policy, TensorDict
from hbot.rl.returns import compute_gae
from hbot.rl.rollout import Rollout

MAX_IMPORTANCE_WEIGHT = 2
MAX_LOG_RATIO = 2
TEACHER_KEY = "teacher_actions"


class RolloutBatch(NamedTuple):
    """A rollout's transitions, flattened to [T * B, ...], with their training targets."""

    obs: TensorDict
    actions: Tensor
    log_probs: Tensor  # Of `actions`, before the first update.
    advantages: Tensor
    returns: Tensor


@torch.no_grad()
def compute_log_probs(policy: Policy, rollout: Rollout) -> Tensor:
    return policy.evaluate_actions(rollout.obs, rollout.actions)[0]


@torch.no_grad()
def build_rollout_batch(
    policy: Policy, rollout: Rollout, behavior_log_probs: Tensor | None, settings: A3CSettings
) -> RolloutBatch:
    """`policy` has the latest weights. `behavior_log_probs` is None if those also collected `rollout`.

    The probability ratio is relative to the latest weights, and an importance weight corrects for the lag. A
    ratio to the older weights would repeat other workers' updates, or clip and revert them.
    """
    log_probs, _, values = policy.evaluate_actions(rollout.obs, rollout.actions)
    last_values = policy.predict_values(rollout.next_obs).numpy(force=True)
    step_values = np.vstack([values.numpy(force=True).reshape(rollout.rewards.shape), last_values])
    step_advantages = compute_gae(rollout.rewards, rollout.discounts, step_values, settings.gae_lambda)
    advantages = torch.from_numpy(step_advantages).to(values.device, torch.float32).reshape(-1)
    targets = values + advantages
    if settings.normalize_advantage:
        advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)
    if behavior_log_probs is not None:
        advantages = advantages * (log_probs - behavior_log_probs).exp().clamp(max=MAX_IMPORTANCE_WEIGHT)
    return RolloutBatch(rollout.obs, rollout.actions, log_probs, advantages, targets)


def iter_minibatches(
    batch: RolloutBatch, settings: A3CSettings, sequence_length: int, rng: np.random.Generator
) -> Iterator[RolloutBatch]:
    """Yield random subsets of the rollout's sequences of `sequence_length` steps, in time-major order."""
    sequence_length = math.gcd(sequence_length, settings.num_steps)
    device = batch.actions.device
    sequence_rows = (
        torch.arange(len(batch.actions), device=device)
        .view(settings.num_steps // sequence_length, sequence_length, -1)
        .transpose(0, 1)
        .flatten(1)
    )
    for _ in range(settings.epochs):
        permutation = torch.from_numpy(rng.permutation(sequence_rows.shape[1])).to(device)
        for sequence_indices in permutation.chunk(settings.minibatches):
            first_rows = sequence_rows[0, sequence_indices]
            rows = sequence_rows[:, sequence_indices].flatten()
            obs = {
                name: tensor.index_select(0, first_rows if name == LSTM_STATE_KEY else rows)
                for name, tensor in batch.obs.items()
            }
            yield RolloutBatch(obs, *(tensor[rows] for tensor in batch[1:]))


def compute_loss(policy: Policy, batch: RolloutBatch, settings: A3CSettings, ent_coef: float) -> Tensor:
    """The policy term is the policy gradient for a3c, and PPO's clipped surrogate for appo.

    If the observations have `TEACHER_KEY`, it is the likelihood of those actions instead: online DAgger.
    """
    log_probs, entropy, values = policy.evaluate_actions(batch.obs, batch.obs.get(TEACHER_KEY, batch.actions))
    if TEACHER_KEY in batch.obs:
        objective = log_probs.mean()
    elif settings.algorithm == PLAIN_A3C:
        objective = (log_probs * batch.advantages).mean()
    else:
        ratio = (log_probs - batch.log_probs).clamp(max=MAX_LOG_RATIO).exp()
        clipped_ratio = ratio.clamp(1 - settings.clip_range, 1 + settings.clip_range)
        objective = torch.minimum(ratio * batch.advantages, clipped_ratio * batch.advantages).mean()
    value_loss = (batch.returns - values).square().mean()
    loss = -objective - ent_coef * entropy.mean() + settings.vf_coef * value_loss
    return loss + policy.compute_auxiliary_loss(batch.obs, batch.returns)
