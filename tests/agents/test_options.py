from functools import partial

import numpy as np
import pytest
import torch

import hbot
from hbot.agents import model_loading, termination
from hbot.agents.controllers import SingleOptionController
from hbot.agents.options import RandomOption
from hbot.encoders.controller_codec import ControllerCodec
from hbot.encoders.controller_observation import WAIT
from hbot.encoders.encoder import FeatureExtractor
from hbot.envs.option_vector_env import OptionVectorEnv, play_episodes
from hbot.envs.rewards import compute_order_reward
from hbot.envs.training_envs import ControllerEnv
from hbot.game import maps
from hbot.game.player_stats import PLAYER_STATS
from hbot.policies.controller_policy import ControllerPolicy
from hbot.policies.discrete_policy import ActionSpace, ObservationSpace
from hbot.replay.format import load_replay
from tests.helpers import write_map

BUILD_MARINES = maps.load_map("BuildMarines")


def load_bundled_option(spec):
    game_map = maps.load_map(spec.name)
    return model_loading.load_option(model_loading.open_weights(game_map, None), game_map, spec)


@pytest.mark.parametrize(
    "option_map",
    [*BUILD_MARINES.option_maps, *maps.load_map("CollectMineralsAndGas").option_maps[3:]],
    ids=lambda option_map: option_map.name,
)
def test_bundled_option_beats_random_and_approaches_the_scripted_option(option_map):
    name = option_map.name
    learned_scores, random_scores = (
        play_episodes(
            [option_map], range(32), SingleOptionController(name), [create_option(option_map.option)]
        )
        for create_option in (load_bundled_option, RandomOption)
    )
    scripted_scores = [
        hbot.play(hbot.HBot(name, agent="scripted"), name, seed=seed).score for seed in range(6)
    ]
    assert learned_scores.mean() > random_scores.mean()
    assert learned_scores[:6].mean() >= 0.9 * np.mean(scripted_scores)


@pytest.mark.parametrize(
    ("name", "step_count"), [("order", 1), ("timeout10", 10), ("Timeout20", 20), ("subtask", 35)]
)
def test_termination_ends_its_option_after_the_expected_steps(name, step_count):
    options = [load_bundled_option(maps.load_map("BuildSCV").option)]
    env = OptionVectorEnv([BUILD_MARINES], [0], options, None, termination.create_termination(name))
    env.run_options(np.array([1]))
    assert (env.executor.running_actions[0, 0], env.simulator.states["loop"][0]) == (WAIT, 8 * step_count)


def test_falling_value_terminates_an_option_and_rising_value_continues_it():
    initial_stats, stats = np.zeros((2, 3000), PLAYER_STATS)
    stats["minerals"] = np.repeat([-1, 0, 1], 1000)
    running = termination.RunningOption(
        "Any", np.full(3000, 10), None, stats, initial_stats, lambda rows: rows["minerals"], None
    )
    frequencies = termination.ValueTrend().ends(running, np.random.default_rng(0)).reshape(3, -1).mean(1)
    assert frequencies == pytest.approx([1, 0.1, 0], abs=0.03)


def test_learned_termination_continues_the_running_option_with_probability_one_minus_beta():
    policy = ControllerPolicy(
        ObservationSpace(("a",)), ActionSpace(("Wait", "X", "Y")), learns_termination=True
    )
    policy.termination_head[-1].weight.data.zero_()
    policy.termination_head[-1].bias.data.fill_(np.log(0.25 / 0.75))
    obs = {"features": torch.zeros(3, 1), "previous_action": torch.tensor([0, 2, 2])}
    obs["action_mask"] = torch.tensor([[True, True, True], [True, True, True], [True, True, False]])
    idle, running, unavailable = policy.compute_masked_logits(obs).exp().detach().numpy()
    assert running == pytest.approx(0.25 * idle + [0, 0, 0.75])
    assert unavailable == pytest.approx([*idle[:2] / idle[:2].sum(), 0])


def test_order_reward_comes_at_the_order_and_preserves_the_return():
    game_map = maps.load_map("ExpandArmy")
    codec, options = (
        ControllerCodec(FeatureExtractor(game_map), [game_map.name]),
        [load_bundled_option(game_map.option)],
    )
    rewards = [partial(compute_order_reward, game_map)]
    env = ControllerEnv([game_map], options, codec, 1, np.random.default_rng(0), rewards=rewards)
    env._truncation_loops[:] = np.inf
    results = []
    while not (results and results[-1].done[0]):
        results.append(env.step(env.observe()["action_mask"][:, 1] * 1))
    assert results[0].rewards[0, 0] == 1
    assert sum(result.rewards.sum() for result in results) == results[-1].episode_scores[0]


def test_controller_samples_differ_between_seeds_and_repeat_for_one(tmp_path):
    # Without mirroring, this map is the same for every seed.
    path = write_map(tmp_path, 1600, ("mirror_x = 29.8\n", ""))
    results = [hbot.play(hbot.HBot(), path, seed=seed, replays=tmp_path) for seed in (1, 1, 2)]
    first, repeated, other = (load_replay(result.replay).players[0].decisions for result in results)
    assert first == repeated != other
