"""Learned options on concurrent channels, in a batch of simulated games."""

import numpy as np

import hbot
from hbot.agents import model_loading
from hbot.envs.option_vector_env import OptionVectorEnv, play_episodes
from hbot.game import ability_types, maps
from tests.helpers import HIGH_MINERALS, write_map

CHANNELS = ("[score]", 'channels = { supply = ["BuildSupply"] }\n[score]')
BUILD_SCV, BUILD_SUPPLY = 2, 3


def create_env(path):
    game_map = maps.load_map(path)
    weights = model_loading.open_weights(game_map, None)
    options = [model_loading.load_option(weights, game_map, spec) for spec in game_map.options]
    return OptionVectorEnv([game_map], [0, 1], options, np.random.default_rng(0))


def start_both_options(env):
    for channel, action in enumerate((BUILD_SCV, BUILD_SUPPLY)):
        obs = env.get_controller_observation()
        assert obs.channels.tolist() == [channel] * 2
        assert obs.player_stats["loop"].tolist() == [0, 0]
        assert obs.action_mask[:, [BUILD_SCV, BUILD_SUPPLY]].tolist() == [[channel == 0, channel == 1]] * 2
        env.run_options(np.full(2, action))


def test_two_channels_act_in_one_step(tmp_path):
    env = create_env(write_map(tmp_path, 400, HIGH_MINERALS, CHANNELS))
    start_both_options(env)
    stats = env.simulator.player_stats
    assert stats[["loop", "minerals", "depots_coming"]].tolist() == [(8, 4850, 1)] * 2
    assert env.pop_rewards()[1].tolist() == [1, 1]


def test_later_channel_does_not_spend_the_same_minerals(tmp_path, monkeypatch):
    env, abilities = create_env(write_map(tmp_path, 400, ("minerals = 50", "minerals = 100"), CHANNELS)), []
    apply_actions = env.simulator.apply_actions

    def record_actions(actions):
        abilities.extend(actions["ability"].tolist())
        return apply_actions(actions)

    monkeypatch.setattr(env.simulator, "apply_actions", record_actions)
    start_both_options(env)
    assert abilities == [ability_types.TRAIN_SCV] * 2


def test_both_routes_score_alike_on_two_channels(tmp_path):
    path = write_map(tmp_path, 6000, CHANNELS)
    bot = hbot.HBot(path, settings={"controller": "scripted"})
    components = bot.hierarchy.components
    scores = play_episodes([maps.load_map(path)], [4, 5], components.controller, components.options)
    assert hbot.play(bot, path, seed=5).score == scores[1] > 0
