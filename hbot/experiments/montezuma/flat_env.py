"""The environment of DQN and A3C. Its reward is the score change plus the CTS bonus, clipped to 1."""

import numpy as np

from hbot.envs.montezuma.ale_env import VISIBLE_ROWS, AtariEnv, downsample
from hbot.experiments.montezuma.background_model import BackgroundModel
from hbot.experiments.montezuma.settings import AgentSettings
from hbot.rl import cts
from hbot.rl.vector_env import ArrayDict, StepResult

DENSITY_FRAME_SHAPE = (42, 42)


class ExplorationBonus:
    """The CTS bonus of each environment's screen. With `beta` 0 it is 0, and no model is allocated."""

    def __init__(self, beta: float) -> None:
        self._beta = beta
        self.model = cts.DensityModel(DENSITY_FRAME_SHAPE) if beta else None
        self.components = {"density": self.model} if self.model else {}  # By checkpoint key.

    def compute_bonuses(self, envs: list[AtariEnv]) -> np.ndarray:
        if self.model is None:
            return np.zeros(len(envs))
        frames = np.stack([downsample(env.gray_screen[VISIBLE_ROWS], *DENSITY_FRAME_SHAPE) for env in envs])
        prediction_gains = self.model.update_frames(frames // (256 // cts.GRAY_LEVEL_COUNT))
        return cts.compute_exploration_bonus(prediction_gains, self._beta)


class FlatEnv:
    """The learner's episode is one life. `episode_scores` are those of complete games."""

    def __init__(
        self,
        settings: AgentSettings,
        background_model: BackgroundModel,
        exploration_bonus: ExplorationBonus,
        num_envs: int,
        rng: np.random.Generator,
    ) -> None:
        self._envs = [AtariEnv(settings.game, settings.network, rng) for _ in range(num_envs)]
        self._background_model, self._exploration_bonus = background_model, exploration_bonus

    def observe(self) -> ArrayDict:
        return self._background_model.observe(np.stack([env.frames for env in self._envs]))

    def step(self, actions: np.ndarray) -> StepResult:
        score_changes = np.array([env.step(action) for env, action in zip(self._envs, actions, strict=True)])
        rewards = np.minimum(score_changes + self._exploration_bonus.compute_bonuses(self._envs), 1)
        done = np.array([env.died or env.is_done for env in self._envs])
        truncated = np.array([env.is_done and not env.died for env in self._envs])  # At the time limit.
        final_obs = (
            {name: array[truncated] for name, array in self.observe().items()} if truncated.any() else None
        )
        finished_envs = [env for env in self._envs if env.is_done]
        scores = [env.score for env in finished_envs]
        for env in finished_envs:
            env.reset()
        return StepResult(rewards[None], np.ones(len(actions), np.int64), done, scores, truncated, final_obs)
