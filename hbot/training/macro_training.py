"""`hbot train Macro`: the options by A3C, then the controller by imitation and by APPO."""

import math
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from hbot.config import check_range
from hbot.envs.macro_controller_env import MacroControllerEnv
from hbot.envs.macro_games import MacroGames
from hbot.envs.macro_option_env import MacroOptionEnv
from hbot.envs.option_vector_env import VALIDATION_SEEDS
from hbot.game.maps import Map
from hbot.macro import agents
from hbot.macro.catalog import get_catalog
from hbot.macro.networks import ControllerNetwork, OptionNetwork
from hbot.macro.scripted import ScriptedController
from hbot.rl.a3c_settings import A3CSettings
from hbot.training import stage_trainer
from hbot.training.command_args import DEFAULT_RACE, ProgressCallback, TrainRequest
from hbot.training.map_settings import VALIDATION_KEYS, apply_training_list
from hbot.training.run_manager import Run
from hbot.training.run_settings import RunSettings

_VALIDATION_SAMPLES = 400


@dataclass(frozen=True)
class MacroSettings:
    options: A3CSettings = A3CSettings(
        total_timesteps=600_000, num_envs=512, num_steps=1, learning_rate=5e-3, ent_coef=0.05
    )
    imitation: A3CSettings = A3CSettings(
        total_timesteps=400_000, num_envs=128, num_steps=24, gamma=0.999, gae_lambda=0.95, learning_rate=6e-3,
        critic_lr_multiplier=0.3, ent_coef=0, anneal_fraction=0.9, epochs=2, minibatches=12,
    )  # fmt: skip
    controller: A3CSettings = A3CSettings(
        total_timesteps=1_500_000, num_envs=128, num_steps=96, gamma=0.999, gae_lambda=0.98,
        learning_rate=6e-4, ent_coef=0.002, epochs=2, minibatches=6,
    )  # fmt: skip
    option_samples: int = 3000  # Decisions that each worker collects for the options' stage.
    disruption_probability: float = 0.3  # For each episode.
    num_eval_episodes: int = 64  # Per validation.
    num_evals: int = 4  # Of the last stage. The others have one.

    def __post_init__(self) -> None:
        check_range(self, 1, 1_000_000, "option_samples")
        check_range(self, 0, 1, "disruption_probability")
        check_range(self, 1, 4096, "num_eval_episodes")
        check_range(self, 1, math.inf, "num_evals")


def train(game_map: Map, request: TrainRequest, on_progress: ProgressCallback) -> None:
    request.reject_customization(game_map.name)
    run = Run(agents.TASK, [agents.LEARNED], request, on_progress)
    run.settings = RunSettings(apply_training_list(MacroSettings(), game_map), run.request)
    race = run.request.race or DEFAULT_RACE
    stages = _create_stages(game_map, race, run.settings.get(), run.request)
    stage_trainer.train_checked_stages(run, stages, partial(MacroOptionEnv, game_map, race, 1, 1, run.rng))


def _create_stages(
    game_map: Map, race: str, settings: MacroSettings, request: TrainRequest
) -> list[stage_trainer.Stage]:
    if request.weights and not request.resume:
        controller, options = agents.load_networks(race, request.weights)
    else:
        controller, options = ControllerNetwork(len(get_catalog(race).options)), OptionNetwork()
    select_candidates = agents.LearnedOptions(options)
    teacher = agents.MacroAgent(race, ScriptedController(race), select_candidates)
    learner = teacher._replace(controller=agents.LearnedController(controller))

    @cache
    def create_validation_env() -> MacroOptionEnv:
        sample_count = min(_VALIDATION_SAMPLES, settings.option_samples)
        return MacroOptionEnv(game_map, race, sample_count, 1, np.random.default_rng(VALIDATION_SEEDS))

    def validate_options() -> float:
        env = create_validation_env()
        return float(env.rewards[np.arange(len(env.rewards)), select_candidates(env.samples)].mean())

    def validate_controller() -> float:
        seeds = range(VALIDATION_SEEDS, VALIDATION_SEEDS + settings.num_eval_episodes)
        games = MacroGames.from_seeds(game_map, learner, seeds, terrain_count=8)
        return float(games.compute_scores(games.play_to_goals(learner.controller)).mean())

    create_stage = partial(stage_trainer.Stage, metadata=agents.describe_inputs(race), unused_settings={})
    create_controller_stage = partial(
        create_stage, name=agents.CONTROLLER_NAME, network=controller, evaluate=validate_controller
    )
    create_env = partial(MacroControllerEnv, game_map, teacher)
    controller_keys = ("disruption_probability", *VALIDATION_KEYS)
    return [
        create_stage(
            title="options",
            name=agents.OPTIONS_NAME,
            network=options,
            env_factory=partial(MacroOptionEnv, game_map, race, settings.option_samples),
            settings=settings.options,
            evaluate=validate_options,
            num_evals=1,
            warm_start=request.weights is not None,
            setting_keys=("options", "option_samples"),
        ),
        create_controller_stage(
            title="imitation",
            env_factory=partial(create_env, True, settings.disruption_probability),
            settings=settings.imitation,
            num_evals=1,
            warm_start=request.weights is not None,
            setting_keys=("imitation", *controller_keys),
        ),
        create_controller_stage(
            title="controller",
            env_factory=partial(create_env, False, settings.disruption_probability),
            settings=settings.controller,
            num_evals=settings.num_evals,
            warm_start=True,
            setting_keys=("controller", *controller_keys),
        ),
    ]
