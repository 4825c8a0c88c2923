"""`hbot train Melee`: the micro and then the controller, each by imitation of a script and then by APPO."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hbot.config import check_range
from hbot.envs.fight_env import FightEnv, play_fights
from hbot.envs.melee_env import LeagueSettings, MeleeControllerEnv, validate_agent
from hbot.envs.option_vector_env import VALIDATION_SEEDS
from hbot.errors import HbotError, match_choice
from hbot.game.maps import Map
from hbot.macro import agents as macro_agents
from hbot.melee import agents
from hbot.melee.army import ARMY_OPTIONS
from hbot.melee.controller_policy import LearnedController, MeleeControllerPolicy
from hbot.melee.micro.policy import ArmyMicroPolicy, LearnedMicro
from hbot.melee.micro.scripted import AttackMove
from hbot.rl import weights
from hbot.rl.a3c_settings import A3CSettings
from hbot.training import melee_hdqn_training, stage_trainer
from hbot.training.command_args import ProgressCallback, TrainRequest
from hbot.training.map_settings import apply_training_list
from hbot.training.run_manager import Run
from hbot.training.run_settings import RunSettings
from hbot.training.stage_trainer import Stage


@dataclass(frozen=True)
class MeleeSettings:
    # fmt: off
    micro_imitation: A3CSettings = A3CSettings(
        total_timesteps=24_000, num_envs=128, num_steps=16, gae_lambda=0.9, learning_rate=8e-3,
        critic_lr_multiplier=0.5, ent_coef=0.1, anneal_fraction=0.5, epochs=2, minibatches=24,
    )
    micro: A3CSettings = A3CSettings(
        total_timesteps=3_000_000, num_envs=128, num_steps=16, gae_lambda=0.8, learning_rate=1.5e-3,
        critic_lr_multiplier=1, ent_coef=0.0002, minibatches=4,
    )
    # Games cost far more than updates, so a rollout spans whole games and is used many times.
    imitation: A3CSettings = A3CSettings(
        total_timesteps=40_000, num_envs=96, num_steps=200, gamma=1, gae_lambda=1, learning_rate=3e-3,
        critic_lr_multiplier=0.3, ent_coef=0.15, anneal_fraction=0.5, epochs=40, minibatches=64,
    )
    controller: A3CSettings = A3CSettings(
        total_timesteps=800_000, num_envs=96, num_steps=48, gamma=1, gae_lambda=0.93, learning_rate=3e-4,
        critic_lr_multiplier=2, ent_coef=0.002, epochs=4, minibatches=4,
    )
    # fmt: on
    league: LeagueSettings = LeagueSettings()
    macro: str = macro_agents.LEARNED  # The macro agent that the controller trains and plays over.
    num_eval_fights: int = 400  # Per validation of the micro.
    num_eval_episodes: int = 96  # Per validation of the controller.
    num_evals: int = 4  # Of each APPO stage.

    def __post_init__(self) -> None:
        check_range(self, 1, 4096, "num_eval_fights", "num_eval_episodes")
        check_range(self, 1, math.inf, "num_evals")
        object.__setattr__(self, "macro", match_choice(self.macro, macro_agents.AGENTS, "macro"))


def train(game_map: Map, request: TrainRequest, on_progress: ProgressCallback) -> None:
    run = Run(agents.TASK, [agents.LEARNED, agents.HDQN], request, on_progress)
    is_hdqn, race = run.agent == agents.HDQN, run.request.race or agents.BUNDLED_RACE
    other_flags = replace(request, fsm=None) if is_hdqn else replace(request, only=None)
    other_flags.reject_customization(f"{run.agent} on {agents.TASK}")
    if is_hdqn:
        melee_hdqn_training.train(game_map, race, run)
        return
    request = run.request
    run.settings = RunSettings(apply_training_list(MeleeSettings(), game_map), request)
    if run.is_resumed and "macro" in run.settings.get_changed_keys():
        raise HbotError("setting macro cannot change on --resume; start a new run")
    only = request.only and match_choice(request.only, (agents.MICRO_NAME, agents.CONTROLLER_NAME), "stage")
    source = weights.Weights(request.weights) if request.weights and not run.is_resumed else None
    micro, stages = ArmyMicroPolicy(), list[Stage]()
    if only == agents.CONTROLLER_NAME:
        micro_source = (
            weights.Weights(run.directory) if run.is_resumed else source or agents.open_bundled_weights()
        )
        micro_source.load(agents.MICRO_NAME, micro)
    else:
        stages += _create_micro_stages(micro, run.settings.get(), source)
    if only != agents.MICRO_NAME:
        stages += _create_controller_stages(game_map, race, micro, run.settings.get(), source)

    def warm_up() -> None:
        play_fights(AttackMove(), AttackMove(), np.arange(1))
        if only == agents.CONTROLLER_NAME:
            weights.save_weights(
                run.directory, agents.MICRO_NAME, micro, micro_source.get_metadata(agents.MICRO_NAME)
            )

    stage_trainer.train_checked_stages(run, stages, warm_up)


def _create_micro_stages(
    policy: ArmyMicroPolicy, settings: MeleeSettings, source: weights.Weights | None
) -> list[Stage]:
    def validate_micro() -> float:
        seeds = VALIDATION_SEEDS + np.arange(settings.num_eval_fights)
        return 100 * float(play_fights(LearnedMicro(policy), AttackMove(), seeds)[0].mean())

    create_stage = partial(
        Stage,
        name=agents.MICRO_NAME,
        network=policy,
        evaluate=validate_micro,
        metadata={"task": agents.TASK},
        unused_settings={},
    )
    imitation = create_stage(
        title="micro imitation",
        env_factory=partial(FightEnv, has_teacher=True),
        settings=settings.micro_imitation,
        num_evals=1,
        warm_start=False,
        setting_keys=("micro_imitation", "num_eval_fights"),
    )
    reinforcement = create_stage(
        title="micro",
        env_factory=FightEnv,
        settings=settings.micro,
        num_evals=settings.num_evals,
        warm_start=True,
        setting_keys=("micro", "num_eval_fights", "num_evals"),
    )
    return _select_stages(imitation, reinforcement, source)


def _create_controller_stages(
    game_map: Map, race: str, micro: ArmyMicroPolicy, settings: MeleeSettings, source: weights.Weights | None
) -> list[Stage]:
    policy, macro = MeleeControllerPolicy(), macro_agents.load_macro_agent(race, settings.macro)
    agent = agents.MeleeAgent(
        agents.LEARNED, LearnedController(policy), macro, [LearnedMicro(micro)] * len(ARMY_OPTIONS)
    )
    seeds = range(VALIDATION_SEEDS, VALIDATION_SEEDS + settings.num_eval_episodes)
    create_env, keys = (
        partial(MeleeControllerEnv, game_map, agent, settings.league),
        ("league", "macro", "num_eval_episodes"),
    )
    create_stage = partial(
        Stage,
        name=agents.CONTROLLER_NAME,
        network=policy,
        evaluate=partial(validate_agent, game_map, agent, seeds, settings.league),
        metadata=agents.describe_controller(race) | {"macro": settings.macro},
        unused_settings={},
    )
    imitation = create_stage(
        title="imitation",
        env_factory=partial(create_env, settings.imitation.gamma, True),
        settings=settings.imitation,
        num_evals=1,
        warm_start=False,
        setting_keys=("imitation", *keys),
    )
    reinforcement = create_stage(
        title="controller",
        env_factory=partial(create_env, settings.controller.gamma, False),
        settings=settings.controller,
        num_evals=settings.num_evals,
        warm_start=True,
        setting_keys=("controller", "num_evals", *keys),
    )
    return _select_stages(imitation, reinforcement, source)


def _select_stages(imitation: Stage, reinforcement: Stage, source: weights.Weights | None) -> list[Stage]:
    """A stage with a budget of 0 is left out. The first starts from `source`, if that has its network."""
    stages = [imitation, reinforcement]
    if omitted := next((stage for stage in stages if not stage.settings.total_timesteps), None):
        [stage], group = [stage for stage in stages if stage is not omitted], omitted.setting_keys[0]
        keys = [f"{group}.{name}" for name in vars(omitted.settings) if name != "total_timesteps"]
        reasons = dict.fromkeys(keys, f"{group}.total_timesteps is 0")
        stages = [stage._replace(setting_keys=(*stage.setting_keys, group), unused_settings=reasons)]
    if source and imitation.name in source:
        source.load(imitation.name, imitation.network)
        stages[0] = stages[0]._replace(warm_start=True)
    return stages
