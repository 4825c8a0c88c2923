"""The semi-MDP of the options view, and saving and restoring a state."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

import hbot.envs
from hbot.agents.termination import Timeout
from tests.helpers import HIGH_MINERALS, write_map

OPTIONS = "hbot/BuildMarines-Options-v0"
WAIT, BUILD_SCV, BUILD_SUPPLY = 0, 2, 3
SCV_SCORE = ("Marine = 1", "SCV = 1")
SCV_STEP = 33  # The step, from 0, in which an SCV that was ordered at loop 0 is completed: 272 loops.


class AfterFortySteps(hbot.Termination):
    def ends(self, running, rng):
        return running.steps >= 40


class TrainAndWait(hbot.Option):
    step_count = 0

    async def step(self, bot):
        if self.step_count == 0:
            bot.townhalls.first.train(bot.workers.first.type_id)
        self.step_count += 1
        return self.step_count % 40 == 0


@pytest.mark.parametrize(
    "arguments",
    [
        {"termination": "timeout40"},
        {"termination": AfterFortySteps},
        {"termination": Timeout(40)},
        {"options": {"buildscv": TrainAndWait()}},
    ],
)
def test_reward_is_discounted_by_its_step_within_the_option(tmp_path, arguments):
    path = write_map(tmp_path, 8 * 45, SCV_SCORE, HIGH_MINERALS)
    with gymnasium.make(OPTIONS, map=path, gamma=0.9, **arguments) as env:
        for _ in range(2):  # The option's own state must not survive a reset.
            env.reset(seed=0)
            _, reward, terminated, _, info = env.step(BUILD_SCV)
            assert (reward, terminated, info["duration"]) == (1, False, 40)
            assert (info["discounted_reward"], info["discount"]) == pytest.approx((0.9**SCV_STEP, 0.9**40))


def test_new_option_extends_the_action_space(tmp_path):
    path = write_map(tmp_path, 8 * 36, SCV_SCORE)
    envs = gymnasium.make_vec(OPTIONS, 2, map=path, options={"Mine": TrainAndWait})
    assert envs.action_names[-2:] == ("ExpandArmy", "Mine")
    assert envs.reset(seed=0)[1]["action_mask"][:, -1].all()
    _, rewards, terminated, _, info = envs.step([6, WAIT])
    assert (rewards.tolist(), terminated.tolist()) == ([1, 0], [True, False])
    assert (info["duration"].tolist(), info["score"][0]) == ([36, 2], 1)
    with pytest.raises(hbot.HbotError, match="cannot be saved"):
        envs.save_state()
    envs.close()


def test_learned_options_play_the_same_beside_a_scripted_one(tmp_path):
    path = write_map(tmp_path, 400, SCV_SCORE)
    envs = [
        gymnasium.make(OPTIONS, map=path, options=options) for options in (None, {"ExpandArmy": "scripted"})
    ]
    check_env(envs[1].unwrapped)
    results, terminated = [env.reset(seed=3) for env in envs], False
    while not terminated:
        assert data_equivalence(*results)
        action = np.flatnonzero(results[0][-1]["action_mask"])[-1]
        results = [env.step(action) for env in envs]
        terminated = results[0][2]
    assert results[0][1:4] == results[1][1:4]
    assert results[0][4]["score"] == results[1][4]["score"] > 0


@pytest.mark.parametrize(
    ("env_id", "arguments", "message"),
    [
        ("hbot/BuildMarines-v0", {"termination": "order"}, "termination applies only"),
        ("hbot/BuildMarines-v0", {"gamma": 0.9}, "gamma applies only"),
        (OPTIONS, {"gamma": 2}, "gamma must be"),
        (OPTIONS, {"termination": "never"}, "unknown termination"),
        (OPTIONS, {"termination": 3}, "must be an hbot.Termination"),
        (OPTIONS, {"options": [TrainAndWait]}, "must be a dict"),
        (
            "hbot/BuildSCV-Options-v0",
            {"options": {"BuildSCV": "scripted"}, "termination": "trend"},
            "no effect",
        ),
    ],
)
def test_invalid_option_arguments_are_rejected(env_id, arguments, message):
    with pytest.raises(hbot.HbotError, match=message):
        gymnasium.make(env_id, **arguments)


def play_steps(envs, info, step_count):
    envs.single_action_space.seed(0)
    results = []
    for _ in range(step_count):
        results.append(
            envs.step([envs.single_action_space.sample(mask=mask) for mask in info["action_mask"]])
        )
        info = results[-1][-1]
    return results


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [
        (OPTIONS, {}),
        (OPTIONS, {"termination": "trend"}),
        ("hbot/BuildMarines-v0", {}),
        ("hbot/FindAndDefeatZerglings-Options-v0", {}),
    ],
)
def test_restored_state_repeats_the_steps_across_episode_ends(tmp_path, env_id, arguments):
    if "BuildMarines" in env_id:
        arguments = arguments | {"map": write_map(tmp_path, 800, HIGH_MINERALS)}
    envs, other_envs = (gymnasium.make_vec(env_id, 2, max_episode_steps=9, **arguments) for _ in range(2))
    observations, *_, info = play_steps(envs, envs.reset(seed=0)[1], 5)[-1]
    state = envs.save_state()
    expected = play_steps(envs, info, 8)
    for target in (envs, other_envs):
        restored_observations, info = target.restore_state(state)
        assert data_equivalence(restored_observations, observations, exact=True)
        assert data_equivalence(tuple(play_steps(target, info, 8)), tuple(expected), exact=True)
        state = pickle.loads(pickle.dumps(state))


def test_copy_of_an_environment_is_independent():
    env = gymnasium.make(OPTIONS)
    env.reset(seed=0)
    env.step(BUILD_SCV)
    clone = copy.deepcopy(env)
    expected = tuple(env.step(BUILD_SUPPLY) for _ in range(20))
    assert data_equivalence(tuple(clone.step(BUILD_SUPPLY) for _ in range(20)), expected, exact=True)
    assert data_equivalence(clone.reset(), env.reset(), exact=True)
    with pytest.raises(hbot.HbotError, match="another map"):
        gymnasium.make("hbot/VariedBases-Options-v0").unwrapped.restore_state(env.unwrapped.save_state())
    with pytest.raises(hbot.HbotError, match=r"VectorEnv\.save_state"):
        gymnasium.make_vec(OPTIONS, 1).restore_state(env.unwrapped.save_state())
