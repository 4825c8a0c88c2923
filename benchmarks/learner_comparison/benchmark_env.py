"""The environment and the hyperparameters that all the learners share."""

import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.common import BUILD_MARINES, load_learned_options
from hbot.config import apply_overrides
from hbot.encoders.controller_codec import ControllerCodec
from hbot.encoders.economy_features import ECONOMY_FEATURE_NAMES
from hbot.encoders.encoder import FeatureExtractor
from hbot.envs.training_envs import ControllerEnv
from hbot.policies.controller_policy import ControllerPolicy
from hbot.policies.discrete_policy import ActionSpace, ObservationSpace
from hbot.rl.vector_env import StepResult

OPTION_NAMES = tuple(spec.name for spec in BUILD_MARINES.options)
FEATURE_COUNT, ACTION_COUNT = len(ECONOMY_FEATURE_NAMES), 1 + len(OPTION_NAMES)
WORKER_COUNT, REWARD_SCALE = 2, 0.05


def create_controller_policy() -> ControllerPolicy:
    return ControllerPolicy(ObservationSpace(ECONOMY_FEATURE_NAMES), ActionSpace(("Wait", *OPTION_NAMES)))


def get_score_log_path() -> Path:
    return Path(os.environ["HBOT_SCORE_LOG"])


class BuildMarinesEnv(ControllerEnv):
    """The controller's environment over the bundled options."""

    def __init__(self, num_envs: int, rng: np.random.Generator) -> None:
        codec = ControllerCodec(FeatureExtractor(BUILD_MARINES, names=ECONOMY_FEATURE_NAMES), OPTION_NAMES)
        super().__init__([BUILD_MARINES], load_learned_options(), codec, num_envs, rng)


class ScoreLoggingEnv(BuildMarinesEnv):
    """Logs a line of the timestamp and the episode scores at its first step and whenever episodes end."""

    _has_stepped = False

    def step(self, actions: np.ndarray) -> StepResult:
        result = super().step(actions)
        if result.episode_scores or not self._has_stepped:
            with get_score_log_path().open("a") as log:
                log.write(" ".join(map(str, [time.time(), *result.episode_scores])) + "\n")
        self._has_stepped = True
        return result


@dataclass(frozen=True)
class Hyperparameters:
    """Every learner is tuned over these same hyperparameters."""

    num_envs: int = 128  # Per worker.
    num_steps: int = 64
    batch_size: int = 1024
    epochs: int = 4
    gamma: float = 0.999
    gae_lambda: float = 0.97
    learning_rate: float = 2e-3
    ent_coef: float = 0.01

    @property
    def minibatches(self) -> int:
        return max(self.num_envs * self.num_steps // self.batch_size, 1)


def parse_args(defaults: Hyperparameters) -> tuple[int, Hyperparameters]:
    """Parse `SEED [KEY=VALUE]...`."""
    return int(sys.argv[1]), apply_overrides(defaults, sys.argv[2:])
