"""Returns and advantages. Arrays are time-major, and every transition has its own discount."""

import numpy as np


def compute_smdp_return(
    rewards: np.ndarray, durations: np.ndarray, gamma: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return R = sum of gamma^i r_i and the discount gamma^k, each [B], for actions that last k steps.

    `rewards` is [K, B], and `durations` [B] holds each k.
    """
    if rewards.shape[1:] != durations.shape:
        raise ValueError(f"rewards has shape {rewards.shape}; expected (K, *{durations.shape})")
    return gamma ** np.arange(len(rewards)) @ rewards, gamma**durations


def compute_gae(
    rewards: np.ndarray, discounts: np.ndarray, values: np.ndarray, gae_lambda: float
) -> np.ndarray:
    """Return the generalized advantages A_t = r_t + d_t V_{t+1} - V_t + d_t gae_lambda A_{t+1}.

    `rewards` and `discounts` are [T, B], with a discount of 0 at an episode's end. `values` is [T + 1, B].
    """
    if not rewards.shape == discounts.shape == values[1:].shape:
        raise ValueError(
            f"rewards, discounts and values have shapes {rewards.shape}, {discounts.shape} and "
            f"{values.shape}; expected [T, B], [T, B] and [T + 1, B]"
        )
    advantages = rewards + discounts * values[1:] - values[:-1]
    for t in reversed(range(len(advantages) - 1)):
        advantages[t] += discounts[t] * gae_lambda * advantages[t + 1]
    return advantages
