"""`hbot train Montezuma`."""

from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial

import numpy as np

from hbot.agents.state_machine import StateMachineRunner
from hbot.envs.montezuma.ale_env import FRAME_STACK_SIZE, NAME, AtariEnv
from hbot.errors import HbotError
from hbot.experiments.montezuma.flat_env import ExplorationBonus, FlatEnv
from hbot.experiments.montezuma.networks import ActorCritic, QNetwork
from hbot.experiments.montezuma.settings import (
    DEFAULTS,
    ActorCriticSettings,
    HierarchySettings,
    QSettings,
    apply_poster_preset,
)
from hbot.experiments.montezuma.subgoal_env import SubgoalEnv
from hbot.experiments.montezuma.subgoal_executor import load_state_machine
from hbot.experiments.montezuma.validation import create_tracked_network
from hbot.rl.a3c import A3C, EnvFactory
from hbot.rl.dqn import DQN, linear_schedule
from hbot.rl.frame_storage import DeduplicatedStorage, FrameStorage
from hbot.rl.parallel_env import ParallelEnv
from hbot.rl.replay_buffer import FieldStorage
from hbot.rl.score_window import ScoreWindow
from hbot.training.command_args import ProgressCallback, TrainRequest
from hbot.training.run_manager import (
    DEFAULT_WORKER_COUNT,
    Resumable,
    Run,
    StageUpdate,
    StageUpdates,
)
from hbot.training.run_settings import RunSettings


def train(request: TrainRequest, on_progress: ProgressCallback) -> None:
    run = Run(NAME, DEFAULTS, request, on_progress)
    run.settings = RunSettings(DEFAULTS[run.agent], request, {"poster": apply_poster_preset})
    settings = run.settings.get()
    state_machine = load_state_machine(settings, run.request.fsm)
    run.select_device()
    # Reports a missing emulator here, and not in a worker.
    AtariEnv(settings.game, settings.network, np.random.default_rng(0))
    if isinstance(settings, QSettings):
        if state_machine:
            run.require_single_worker()
        elif (worker_count := run.request.workers or 1) > settings.num_envs:
            raise HbotError(f"--workers {worker_count} exceeds num_envs={settings.num_envs}; lower it")
        run.check_single_stage("total_timesteps", settings.total_timesteps)
        _train_dqn(run, settings, state_machine)
    else:
        run.check_single_stage("a3c.total_timesteps", settings.a3c.total_timesteps)
        _train_actor_critic(run, settings)


def _train_dqn(run: Run, settings: QSettings, state_machine: StateMachineRunner | None) -> None:
    network, tracker = create_tracked_network(
        run, QNetwork(settings), state_machine, settings.total_timesteps
    )
    exploration_bonus, buffer_size = ExplorationBonus(settings.exploration_coef), settings.dqn.buffer_size
    storages: dict[str, FieldStorage] = {
        "frames": FrameStorage(buffer_size, (FRAME_STACK_SIZE, *settings.network.frame_shape)),
        "background": DeduplicatedStorage(buffer_size),
    }
    if state_machine:
        storages["mask"] = DeduplicatedStorage(buffer_size)
    dqn = DQN(network.to(run.device), settings.dqn, run.rng, storages)
    components: dict[str, Resumable] = {**exploration_bonus.components, "dqn": dqn}
    background_model = network.features.background_model
    if state_machine and isinstance(settings, HierarchySettings):
        env = SubgoalEnv(settings, state_machine, background_model, exploration_bonus, run.rng)
        components["subgoals"], run.manifest_metrics["success"] = env, env.success_rates
        updates = _iter_hdqn_updates(run, settings, dqn, env)
    else:
        env_factory = partial(FlatEnv, settings, background_model, exploration_bonus)
        updates = _iter_flat_dqn_updates(run, settings, dqn, env_factory)
    run.restore_components(components)
    run.train_stage(run.agent, settings.total_timesteps, updates, components, tracker)


def _iter_hdqn_updates(run: Run, settings: QSettings, dqn: DQN, env: SubgoalEnv) -> StageUpdates:
    env.step_count = run.step_count
    for epsilon in _iter_schedule(run, settings, dqn):
        dqn.step(env, epsilon if settings.epsilon_steps else env.get_epsilons())
        run.step_count = env.step_count
        yield StageUpdate(run.step_count, env.score, env.format_progress())


def _iter_flat_dqn_updates(run: Run, settings: QSettings, dqn: DQN, env_factory: EnvFactory) -> StageUpdates:
    """With several workers, they step the emulators while this process trains."""
    worker_count, recent_scores = run.request.workers or 1, ScoreWindow()
    with (
        ParallelEnv(env_factory, settings.num_envs, worker_count, run.rng)
        if worker_count > 1
        else nullcontext(env_factory(settings.num_envs, run.rng))
    ) as env:
        for epsilon in _iter_schedule(run, settings, dqn):
            if isinstance(env, ParallelEnv):
                actions = dqn.select_actions(obs := env.observe(), epsilon)
                result = env.step(actions, while_waiting=dqn.train_step)
                dqn.store_transition(obs, actions, result)
            else:
                result = dqn.step(env, epsilon)
            recent_scores.extend(result.episode_scores)
            run.step_count += settings.num_envs
            yield StageUpdate(run.step_count, recent_scores.get_mean())


def _iter_schedule(run: Run, settings: QSettings, dqn: DQN) -> Iterator[float]:
    """Set the learning rate and yield epsilon, until the run's step count reaches its budget."""
    while run.step_count < settings.total_timesteps:
        rate_multiplier = 1 - settings.anneal_fraction * run.step_count / settings.total_timesteps
        dqn.learning_rate = settings.dqn.learning_rate * rate_multiplier
        yield linear_schedule(1, settings.epsilon, run.step_count, settings.epsilon_steps)


def _train_actor_critic(run: Run, settings: ActorCriticSettings) -> None:
    budget, exploration_bonus = settings.a3c.total_timesteps, ExplorationBonus(settings.exploration_coef)
    policy, tracker = create_tracked_network(run, ActorCritic(settings), None, budget)
    background_model = policy.features.background_model
    env_factory = partial(FlatEnv, settings, background_model, exploration_bonus)
    env_components: dict[str, Resumable] = {**exploration_bonus.components, "background": background_model}
    run.restore_components(env_components)
    with run.wrap_restore_errors():
        learner = A3C(
            policy,
            env_factory,
            settings.a3c,
            seed=run.seed,
            workers=run.request.workers or DEFAULT_WORKER_COUNT,
            state=run.state.get("a3c"),
            snapshot_interval=tracker.interval,
            device=run.device,
        )
    run.train_stage(
        run.agent, budget, run.iter_a3c_updates(learner), {"a3c": learner, **env_components}, tracker
    )
