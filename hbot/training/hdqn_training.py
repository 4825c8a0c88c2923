"""`hbot train --agent hdqn` on StarCraft: the Q-network on intrinsic rewards, then any meta-controller."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from torch import nn

from hbot.agents.controllers import BatchedController
from hbot.agents.hdqn.agent import MetaController, StateMachineController, Subgoal, create_subgoals
from hbot.config import check_range
from hbot.envs.hdqn_envs import MetaControllerEnv, SubgoalEnv
from hbot.envs.option_vector_env import (
    VALIDATION_SEEDS,
    OptionVectorEnv,
    play_episodes,
    sample_training_seeds,
)
from hbot.errors import HbotError
from hbot.game.maps import Map
from hbot.policies.q_networks import HDQNNetworks
from hbot.rl.dqn import ACTION_MASK_KEY, DQN, DQNSettings, linear_schedule
from hbot.rl.ragged_storage import RaggedStorage
from hbot.rl.score_window import ScoreWindow
from hbot.rl.vector_env import VectorEnv
from hbot.training.best_weights import BestWeightsTracker
from hbot.training.map_settings import VALIDATION_KEYS
from hbot.training.override_checks import StageStatus, check_overrides
from hbot.training.run_manager import Run, StageUpdate, StageUpdates
from hbot.training.run_settings import RunSettings

Q_STAGE, META_STAGE = "Q-network", "meta-controller"
_FINAL_EPSILON = {Q_STAGE: 0.2, META_STAGE: 0.01}
_SETTING_KEYS = {  # Each starts with the stage's budget.
    Q_STAGE: ("total_timesteps", "q", "random_mask_probability", "num_envs", *VALIDATION_KEYS),
    META_STAGE: ("meta_total_timesteps", "meta", "num_envs", *VALIDATION_KEYS),
}


@dataclass(frozen=True)
class HDQNSettings:
    total_timesteps: int = 150_000  # The Q-network's budget. One unit command takes three steps.
    num_envs: int = 32
    q: DQNSettings = DQNSettings(
        gamma=1,
        n_step=1,
        buffer_size=30_000,
        batch_size=64,
        replay_ratio=2,
        learning_rate=3e-3,
        target_update_interval=40,
    )
    random_mask_probability: float = 0.4  # A random subgoal mask forces the network to read the mask.
    learned_meta: bool = False  # Train a meta-controller too, and play with it.
    meta_total_timesteps: int = 600_000
    meta: DQNSettings = DQNSettings(
        gamma=0.999, n_step=24, buffer_size=200_000, learning_starts=20_000, batch_size=512, replay_ratio=4
    )
    num_eval_episodes: int = 8  # Per map.
    num_evals: int = 5

    def __post_init__(self) -> None:
        check_range(self, 0, math.inf, "total_timesteps", "meta_total_timesteps")
        check_range(self, 1, 4096, "num_envs", "num_eval_episodes", "num_evals")
        check_range(self, 0, 1, "random_mask_probability")

    def get_unused_settings(self) -> dict[str, str]:
        keys = () if self.learned_meta else ("meta_total_timesteps", "meta")
        return dict.fromkeys(keys, "it needs learned_meta=true")


def train(game_map: Map, run: Run) -> None:
    run.settings = RunSettings(HDQNSettings(), run.request)
    settings: HDQNSettings = run.settings.get()
    specs, maps, fsm = game_map.options, [game_map, *game_map.variants], run.request.fsm
    run.require_single_worker()
    run.attach_network(best_networks := HDQNNetworks(len(specs)))
    fsm_name = Path(fsm).name if fsm else None
    if (previous_name := run.manifest_metrics.setdefault("fsm", fsm_name)) != fsm_name:
        raise HbotError(
            f"{run.directory} holds a run of {previous_name or 'the bundled state machine'}; "
            "resume it with that --fsm"
        )
    run.manifest_metrics |= {"options": [spec.name for spec in specs], "learned_meta": settings.learned_meta}
    step_counts = run.manifest_metrics.setdefault("stage_steps", dict.fromkeys(_SETTING_KEYS, 0))
    stages = [
        StageStatus(title, step_counts[title] or None, getattr(settings, keys[0]), keys[0], keys)
        for title, keys in _SETTING_KEYS.items()
        if title == Q_STAGE or settings.learned_meta
    ]
    check_overrides(run.settings, stages, run.is_resumed, exempt_keys=["learned_meta"])
    online_networks = copy.deepcopy(best_networks)
    online_networks.q.to(run.select_device())

    def create_agent(networks: HDQNNetworks) -> tuple[StateMachineController, list[Subgoal]]:
        state_machine = StateMachineController(fsm, specs)
        return state_machine, create_subgoals(state_machine, networks.q)

    def evaluate(controller: BatchedController, subgoals: list[Subgoal]) -> float:
        seeds = VALIDATION_SEEDS + np.arange(settings.num_eval_episodes * len(maps))
        return float(play_episodes(maps, seeds, controller, subgoals).mean())

    state_machine, subgoals = create_agent(online_networks)
    option_env = OptionVectorEnv(maps, sample_training_seeds(settings.num_envs, run.rng), subgoals, run.rng)
    storages = {name: RaggedStorage(settings.q.buffer_size) for name in ("candidates", ACTION_MASK_KEY)}
    dqn = DQN(online_networks.q, settings.q, run.rng, storages)
    env: VectorEnv = SubgoalEnv(state_machine, settings.random_mask_probability, option_env)
    _train_stage(run, stages[0], dqn, env, best_networks.q, lambda: evaluate(*create_agent(online_networks)))
    if settings.learned_meta:
        subgoals = create_agent(best_networks)[1]
        env = MetaControllerEnv(maps, subgoals, 8 * settings.num_envs, run.rng)
        dqn = DQN(online_networks.meta, settings.meta, run.rng)
        _train_stage(
            run,
            stages[1],
            dqn,
            env,
            best_networks.meta,
            lambda: evaluate(MetaController(online_networks.meta, specs), subgoals),
        )


def _train_stage(
    run: Run,
    stage: StageStatus,
    dqn: DQN,
    env: VectorEnv,
    best_network: nn.Module,
    evaluate: Callable[[], float],
) -> None:
    """Leave in `best_network` the weights with the highest validation score."""
    title, budget, score_key = stage.title, stage.budget, f"{stage.title} validation"
    step_counts, best_score = run.manifest_metrics["stage_steps"], run.manifest_metrics.setdefault(score_key)

    def keep_weights(score: float, step_count: int | None) -> None:
        run.manifest_metrics[score_key] = score
        best_network.load_state_dict(dqn.network.state_dict())

    def iter_updates() -> StageUpdates:
        recent_scores, initial_rate = ScoreWindow(1000), dqn.settings.learning_rate
        while (step_count := step_counts[title]) < budget:
            dqn.learning_rate = linear_schedule(initial_rate, initial_rate / 20, step_count, budget)
            result = dqn.step(env, linear_schedule(1, _FINAL_EPSILON[title], step_count, budget / 4))
            run.step_count += len(result.done)
            step_counts[title] += len(result.done)
            recent_scores.extend(result.episode_scores)
            yield StageUpdate(step_counts[title], recent_scores.get_mean())

    interval = budget / run.settings.get().num_evals
    tracker = BestWeightsTracker(run.logger, title, interval, evaluate, keep_weights, best_score)
    if best_score is not None and step_counts[title] < budget:
        tracker.rescore()  # Until its state is restored, `dqn.network` equals `best_network`.
    run.restore_components({title: dqn})
    run.train_stage(title, budget, iter_updates(), {title: dqn}, tracker)
