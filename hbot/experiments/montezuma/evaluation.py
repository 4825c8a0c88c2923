"""`hbot play Montezuma`."""

from collections.abc import Callable, Iterator

import numpy as np
import torch

from hbot import file_io
from hbot.agents.state_machine import StateMachineRunner
from hbot.config import apply_overrides
from hbot.envs.montezuma import object_detection
from hbot.envs.montezuma.ale_env import NAME, AtariEnv, get_action_set
from hbot.experiments.montezuma import subgoal_executor
from hbot.experiments.montezuma.background_model import BackgroundModel
from hbot.experiments.montezuma.intrinsic_reward import SubgoalStatus
from hbot.experiments.montezuma.networks import ActorCritic, QNetwork
from hbot.experiments.montezuma.settings import (
    DEFAULTS,
    AgentSettings,
    HierarchySettings,
    PlaySettings,
    QSettings,
)
from hbot.replay.gif import GifEncoder
from hbot.rl.dqn import select_greedy_actions
from hbot.rl.policy import to_tensors
from hbot.rl.vector_env import ArrayDict
from hbot.training.command_args import EpisodeResult, PlayRequest
from hbot.training.trained_agent import TrainedAgent

STEP_MILLISECONDS = 70  # The console's 67, rounded: a GIF's delays are in hundredths of a second.
ActionSelector = Callable[[ArrayDict], int]


def play(request: PlayRequest) -> Iterator[EpisodeResult]:
    settings = apply_overrides(PlaySettings(), request.overrides)
    trained = TrainedAgent(NAME, DEFAULTS, request.agent, request.weights)
    agent_settings = trained.settings
    state_machine = subgoal_executor.load_state_machine(agent_settings, request.fsm)
    network = trained.load(
        QNetwork(agent_settings) if isinstance(agent_settings, QSettings) else ActorCritic(agent_settings)
    )
    if settings.gif:
        file_io.ensure_writable_directory(request.replays)
    torch.set_num_threads(1)
    for seed in range(request.seed, request.seed + request.games):
        gif = GifEncoder(STEP_MILLISECONDS) if settings.gif else None
        score = play_game(network, agent_settings, state_machine, settings, seed, gif)
        path = request.replays / f"{NAME}-{trained.agent}-{seed}.gif"
        replay = file_io.write_numbered(path, gif.encode()) if gif else None
        yield EpisodeResult(trained.agent, "ale", seed, score, replay)


def play_game(
    network: QNetwork | ActorCritic,
    agent_settings: AgentSettings,
    state_machine: StateMachineRunner | None,
    settings: PlaySettings,
    seed: int,
    gif: GifEncoder | None = None,
) -> float:
    """Return the score of one game. `network` must be on the CPU, and in evaluation mode."""
    rng, background_model = np.random.default_rng(seed), network.features.background_model
    env = AtariEnv(settings.game, agent_settings.network, rng)
    action_count = len(get_action_set(agent_settings.network))
    select_action = _create_action_selector(network, action_count, settings.epsilon, rng)
    if state_machine and isinstance(agent_settings, HierarchySettings):
        executor = subgoal_executor.SubgoalExecutor(env, state_machine, agent_settings.critic)
        _play_hierarchy(executor, background_model, select_action, gif)
    else:
        _play_flat(env, background_model, select_action, gif)
    return env.score


def _create_action_selector(
    network: QNetwork | ActorCritic, action_count: int, epsilon: float, rng: np.random.Generator
) -> ActionSelector:
    @torch.no_grad()
    def select_action(obs: ArrayDict) -> int:
        if isinstance(network, ActorCritic):
            return int(network.sample_actions(to_tensors(obs), rng)[0])
        return int(
            rng.integers(action_count) if rng.random() < epsilon else select_greedy_actions(network, obs)[0]
        )

    return select_action


def _play_hierarchy(
    executor: subgoal_executor.SubgoalExecutor,
    background_model: BackgroundModel,
    select_action: ActionSelector,
    gif: GifEncoder | None,
) -> None:
    if gif:
        executor.env.after_step = lambda: _add_frame(gif, executor.env, executor.mask, executor.state)
    while True:
        status, _ = executor.step(
            select_action(subgoal_executor.build_observation([executor], background_model))
        )
        if status is not SubgoalStatus.RUNNING and not executor.start_next_subgoal(status):
            return


def _play_flat(
    env: AtariEnv, background_model: BackgroundModel, select_action: ActionSelector, gif: GifEncoder | None
) -> None:
    if gif:
        env.after_step = lambda: _add_frame(gif, env, None, "")
    while not env.is_done:
        env.step(select_action(background_model.observe(env.frames[None])))


def _add_frame(gif: GifEncoder, env: AtariEnv, mask: np.ndarray | None, caption: str) -> None:
    image = env.get_rgb_screen()
    gif.add_frame(
        image, mask, [detection[1:] for detection in object_detection.detect_objects(image)], caption
    )
