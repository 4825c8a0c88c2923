from dataclasses import replace

import numpy as np
import pytest

from hbot.envs.montezuma import view as ram_layout
from hbot.envs.montezuma.ale_env import AtariEnv
from hbot.envs.montezuma.settings import EmulatorSettings
from hbot.envs.montezuma.view import View, around
from hbot.experiments.montezuma.background_model import BackgroundModel
from hbot.experiments.montezuma.flat_env import ExplorationBonus, FlatEnv
from hbot.experiments.montezuma.intrinsic_reward import IntrinsicReward, SubgoalStatus
from hbot.experiments.montezuma.settings import DEFAULTS, IntrinsicRewardSettings
from hbot.experiments.montezuma.subgoal_env import SubgoalEnv
from hbot.experiments.montezuma.subgoal_executor import SubgoalExecutor, load_state_machine
from hbot.rl.frame_storage import FrameStorage

HDQN_SETTINGS = replace(DEFAULTS["hdqn"], num_envs=2, game=EmulatorSettings())
LEFT, DOWN = 4, 5


def create_view(x=50, room=1, score=0, jump=ram_layout.NOT_JUMPING):
    ram = np.zeros(128, np.uint8)
    ram[[ram_layout.X_ADDRESS, ram_layout.Y_ADDRESS, ram_layout.ROOM_ADDRESS]] = x, 200, room
    ram[[ram_layout.MODE_ADDRESS, ram_layout.JUMP_ADDRESS]] = ram_layout.NORMAL_MODE, jump
    return View(ram, score, arrived=False)


@pytest.mark.parametrize(
    ("subgoal", "before", "after", "died", "expected_status", "expected_reward"),
    [
        ("reach", create_view(42), create_view(50), False, SubgoalStatus.REACHED, 1),
        ("reach", create_view(42), create_view(50), True, SubgoalStatus.FAILED, -0.5),
        ("reach", create_view(50), create_view(50, jump=8), False, SubgoalStatus.RUNNING, 0),
        ("reach", create_view(50), create_view(50, room=2), False, SubgoalStatus.FAILED, -0.5),
        ("reach", create_view(20), create_view(24), False, SubgoalStatus.RUNNING, 0.04),
        ("reach", create_view(24), create_view(20), False, SubgoalStatus.RUNNING, -0.04),
        ("collect", create_view(50), create_view(50), False, SubgoalStatus.RUNNING, 0),
        ("collect", create_view(42), create_view(42, score=100), False, SubgoalStatus.REACHED, 1),
        ("collect", create_view(9), create_view(9, score=100), False, SubgoalStatus.RUNNING, 0),
        ("leave", create_view(50), create_view(0, room=2), False, SubgoalStatus.REACHED, 1),
        ("leave", create_view(9), create_view(50, room=2), False, SubgoalStatus.FAILED, -0.5),
    ],
)
def test_subgoal_status_and_intrinsic_reward(subgoal, before, after, died, expected_status, expected_reward):
    intrinsic_reward = IntrinsicReward(
        subgoal,
        around(50, 200)(before),
        before,
        IntrinsicRewardSettings(penalty=0.5, distance_reward_coef=0.01),
    )
    assert intrinsic_reward.evaluate_step(after, died) == (
        expected_status,
        pytest.approx(expected_reward, abs=1e-3),
    )


def test_subgoal_times_out_with_empty_mask():
    intrinsic_reward = IntrinsicReward(
        "reach", np.zeros((210, 160), bool), create_view(), IntrinsicRewardSettings(subgoal_timeout=2)
    )
    assert [intrinsic_reward.evaluate_step(create_view(), False) for _ in range(2)] == [
        (SubgoalStatus.RUNNING, 0),
        (SubgoalStatus.TIMED_OUT, 0),
    ]


@pytest.mark.usefixtures("emulator")
def test_executor_advances_on_success_and_restarts_after_death():
    env = AtariEnv(HDQN_SETTINGS.game, HDQN_SETTINGS.network, np.random.default_rng(0))
    executor, history = (
        SubgoalExecutor(env, load_state_machine(HDQN_SETTINGS, None), HDQN_SETTINGS.critic),
        [],
    )
    for action in (DOWN, LEFT):
        while (status := executor.step(action)[0]) is SubgoalStatus.RUNNING:
            pass
        executor.start_next_subgoal(status)
        history.append((status, executor.state, executor.view.lives))
    assert history == [
        (SubgoalStatus.REACHED, "out to the rope", 5),
        (SubgoalStatus.FAILED, "down to the conveyor", 4),
    ]
    assert (executor.view.x, executor.view.y) == (77, 235)


@pytest.mark.parametrize("is_flat", [False, True])
@pytest.mark.usefixtures("emulator")
def test_frame_storage_rebuilds_stacks_across_deaths_resets_and_restores(is_flat):
    settings = replace(
        HDQN_SETTINGS, game=EmulatorSettings(max_episode_steps=120), state_restore_probability=0.5
    )
    rng, models = np.random.default_rng(0), (BackgroundModel((45, 40)), ExplorationBonus(0))
    machine = load_state_machine(settings, None)
    env = FlatEnv(settings, *models, 2, rng) if is_flat else SubgoalEnv(settings, machine, *models, rng)
    storage, stacks, episode_count = FrameStorage(1000, (4, 45, 40)), [], 0
    for step in range(0, 600, 2):
        obs = env.observe()
        storage.write(step + np.arange(2), obs["frames"], np.arange(2))
        stacks.append(obs["frames"])
        episode_count += env.step(rng.choice([DOWN, DOWN, LEFT], 2)).done.sum()
    assert episode_count > 10
    assert (storage.read(np.arange(600)) == np.concatenate(stacks)).all()
    assert set(obs) - {"mask"} == {"frames", "background", "room"}


@pytest.mark.usefixtures("emulator")
def test_time_limit_truncates_and_reward_includes_bonus():
    settings = replace(HDQN_SETTINGS, game=EmulatorSettings(max_episode_steps=2))
    env = FlatEnv(settings, BackgroundModel((45, 40)), ExplorationBonus(0.05), 1, np.random.default_rng(0))
    first, last = (env.step(np.array([DOWN])) for _ in range(2))
    assert (first.done[0], last.truncated[0], last.episode_scores) == (False, True, [0])
    assert (last.final_obs["frames"] != env.observe()["frames"]).any()
    assert first.rewards[0, 0] == pytest.approx(0.5)


@pytest.mark.usefixtures("emulator")
@pytest.mark.parametrize("lives", [1, 2, 6])
def test_episode_ends_after_configured_deaths(lives):
    env, death_count = (
        AtariEnv(EmulatorSettings(lives=lives), HDQN_SETTINGS.network, np.random.default_rng(0)),
        0,
    )
    while not env.is_done:
        env.step(LEFT)
        death_count += env.died
    assert death_count == lives
