"""`hbot train` on a scenario: one stage, which trains a shared actor and a centralized critic."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from hbot.config import MAX_COEFFICIENT, check_range
from hbot.envs.multi_agent import team_env
from hbot.envs.option_vector_env import VALIDATION_SEEDS
from hbot.game import scenario
from hbot.game.maps import Map
from hbot.game.scenario import TEAM_AGENT
from hbot.policies.team_policy import TeamPolicy
from hbot.rl.a3c_settings import A3CSettings
from hbot.rl.weights import Weights
from hbot.training import stage_trainer
from hbot.training.command_args import ProgressCallback, TrainRequest
from hbot.training.map_settings import VALIDATION_KEYS, apply_training_list
from hbot.training.run_manager import Run
from hbot.training.run_settings import RunSettings


@dataclass(frozen=True)
class ScenarioSettings:
    micro: A3CSettings = A3CSettings(
        total_timesteps=5_000_000, num_envs=128, num_steps=32, gamma=0.99, gae_lambda=0.9,
        learning_rate=3e-3, critic_lr_multiplier=1, ent_coef=0.003, reward_scale=0.2, epochs=2, minibatches=8,
        clip_range=0.3,
    )  # fmt: skip
    ally_loss_penalty: float = 0.5  # Weighs the allies' damage and deaths against the reward, in training.
    num_eval_episodes: int = 200  # Per validation.
    num_evals: int = 10

    def __post_init__(self) -> None:
        check_range(self, 0, MAX_COEFFICIENT, "ally_loss_penalty")
        check_range(self, 1, 4096, "num_eval_episodes")
        check_range(self, 1, math.inf, "num_evals")


def train(game_map: Map, request: TrainRequest, on_progress: ProgressCallback) -> None:
    layout = scenario.build_layout(game_map)
    request.reject_customization(f"the scenario {game_map.name}")
    run = Run(game_map.name, [TEAM_AGENT], request, on_progress)
    run.settings = RunSettings(apply_training_list(ScenarioSettings(), game_map), run.request)
    settings, policy = run.settings.get(), TeamPolicy(layout)
    if request.weights and not run.is_resumed:
        Weights(request.weights).load(TEAM_AGENT, policy)
    stage = stage_trainer.Stage(
        title=TEAM_AGENT,
        name=TEAM_AGENT,
        network=policy,
        env_factory=partial(team_env.TeamEnv, game_map, settings.ally_loss_penalty),
        settings=settings.micro,
        evaluate=partial(_measure_win_percent, game_map, policy, settings.num_eval_episodes),
        num_evals=settings.num_evals,
        metadata={"task": game_map.name},
        warm_start=run.request.weights is not None,
        setting_keys=("micro", "ally_loss_penalty", *VALIDATION_KEYS),
        unused_settings={},
    )
    play_episode = partial(
        team_env.play_episodes, game_map, [0], partial(team_env.select_greedy_actions, policy)
    )
    stage_trainer.train_checked_stages(run, [stage], play_episode)


def _measure_win_percent(game_map: Map, policy: TeamPolicy, episode_count: int) -> float:
    seeds = range(VALIDATION_SEEDS, VALIDATION_SEEDS + episode_count)
    _, outcomes = team_env.play_episodes(game_map, seeds, partial(team_env.select_greedy_actions, policy))
    return 100 * float(np.mean(outcomes == scenario.VICTORY))
