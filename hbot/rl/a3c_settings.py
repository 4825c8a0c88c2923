"""The hyperparameters of A3C and APPO."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from hbot.config import MAX_CLIP_LIMIT, MAX_COEFFICIENT, MAX_LEARNING_RATE, check_range
from hbot.errors import HbotError, match_choice

PLAIN_A3C, APPO = "a3c", "appo"
MAX_ROLLOUT_SIZE = 1 << 20
_A3C_VALUES = {"epochs": 1, "minibatches": 1, "clip_range": 0.2}  # Settings that only APPO reads.


def infer_algorithm(epochs: int, minibatches: int) -> str:
    """With one update per rollout the probability ratio is 1, so the clipped objective reduces to A3C's."""
    return PLAIN_A3C if epochs == minibatches == 1 else APPO


@dataclass(frozen=True)
class A3CSettings:
    total_timesteps: int = 1_000_000  # Summed over all workers.
    num_envs: int = 128  # Per worker.
    num_steps: int = 16  # Rollout length per environment.
    gamma: float = 0.99  # Discount per step of game time.
    gae_lambda: float = 0.95  # Lambda of generalized advantage estimation.
    learning_rate: float = 1e-3  # Adam's initial learning rate.
    critic_lr_multiplier: float = 3.0  # The critic's learning rate divided by learning_rate.
    ent_coef: float = 0.01  # Initial coefficient of the entropy bonus.
    anneal_fraction: float = 1.0  # learning_rate and ent_coef decrease linearly by this fraction.
    vf_coef: float = 0.5
    reward_scale: float = 1.0
    normalize_advantage: bool = True  # To mean 0 and standard deviation 1, per rollout.
    max_grad_norm: float = 1.0  # Gradients are clipped to this L2 norm.
    epochs: int = 1  # Passes over each rollout.
    minibatches: int = 1  # Updates per epoch.
    clip_range: float = 0.2  # APPO clips the probability ratio to 1 +/- clip_range.
    algorithm: str = ""  # a3c or appo. If empty, it is inferred from epochs and minibatches.

    def __post_init__(self) -> None:
        check_range(self, 0, math.inf, "total_timesteps")
        check_range(self, 0, MAX_LEARNING_RATE, "learning_rate")
        check_range(self, 0, MAX_COEFFICIENT, "critic_lr_multiplier", "ent_coef", "vf_coef")
        check_range(self, 1, 16_384, "num_envs", "num_steps", "epochs", "minibatches")
        check_range(self, 0, 1, "gamma", "gae_lambda", "anneal_fraction")
        check_range(self, 1e-9, MAX_COEFFICIENT, "reward_scale")
        check_range(self, 1e-9, MAX_CLIP_LIMIT, "max_grad_norm", "clip_range")
        if self.num_envs * self.num_steps > MAX_ROLLOUT_SIZE:
            raise HbotError(
                f"setting num_envs={self.num_envs} times num_steps={self.num_steps} must be at most "
                f"{MAX_ROLLOUT_SIZE:,}; lower one of them"
            )
        algorithm = self.algorithm or infer_algorithm(self.epochs, self.minibatches)
        object.__setattr__(self, "algorithm", match_choice(algorithm, (PLAIN_A3C, APPO), "algorithm"))
        for name, expected in _A3C_VALUES.items() if self.algorithm == PLAIN_A3C else ():
            if (actual := getattr(self, name)) != expected:
                raise HbotError(
                    f"setting {name}={actual} contradicts algorithm=a3c, which makes one unclipped update "
                    "per rollout; remove it or set algorithm=appo"
                )

    def merge_layers(self, layers: Sequence[dict[str, Any]]) -> dict[str, Any]:
        """`algorithm=a3c` discards earlier layers' APPO settings. If absent or empty, it is inferred."""
        merged: dict[str, Any] = {}
        for layer in layers:
            algorithm = layer.get("algorithm")
            if algorithm and match_choice(algorithm, (PLAIN_A3C, APPO), "algorithm") == PLAIN_A3C:
                merged |= _A3C_VALUES
            merged |= layer
        if not merged.get("algorithm"):
            merged["algorithm"] = infer_algorithm(
                merged.get("epochs", self.epochs), merged.get("minibatches", self.minibatches)
            )
            if merged["algorithm"] == PLAIN_A3C:
                # Validate clip_range before it is discarded.
                replace(self, algorithm=APPO, clip_range=merged.get("clip_range", self.clip_range))
                merged |= _A3C_VALUES
        return merged

    def get_unused_settings(self) -> dict[str, str]:
        return {"clip_range": "it needs algorithm=appo"} if self.algorithm == PLAIN_A3C else {}
