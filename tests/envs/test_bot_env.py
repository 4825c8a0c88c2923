"""The controller's environment over python-sc2 games."""

import threading
from collections import defaultdict

import numpy as np
import pytest

import hbot
from hbot.encoders.controller_codec import ControllerCodec
from hbot.encoders.encoder import FeatureExtractor
from hbot.envs.bot_env import BotEnv, BotEnvConfig
from hbot.game import maps
from tests.helpers import ROOT, write_map

WEIGHTS = ROOT / "options" / "weights" / "BuildMarines-options"


class StepCounter(hbot.Option):
    counts_by_bot = defaultdict(list)  # A class attribute, which all copies share.

    def __init__(self):
        self.step_count = 0

    async def step(self, bot):
        self.step_count += 1
        self.counts_by_bot[bot].append(self.step_count)
        return True


def test_each_game_has_its_own_copy_of_an_option_instance(tmp_path):
    game_map, option = maps.load_map(write_map(tmp_path, 200)), StepCounter()
    codec = ControllerCodec(FeatureExtractor(game_map), [*game_map.option_names, "Count"])
    config = BotEnvConfig(game_map.path, "sim", WEIGHTS, {"Count": option}, "order")
    env, episode_count = BotEnv(config, codec, 2, np.random.default_rng(0)), 0
    try:
        while episode_count < 4:
            actions = env.observe()["action_mask"][:, -1] * (1 + len(game_map.options))
            episode_count += len(env.step(actions).episode_scores)
    finally:
        env.close()
    counts = list(StepCounter.counts_by_bot.values())
    assert len(counts) >= 4
    assert all(game_counts == list(range(1, 1 + len(game_counts))) for game_counts in counts)
    assert option.step_count == 0


def test_instance_that_cannot_be_copied_is_reported(tmp_path):
    option = StepCounter()
    option.lock = threading.Lock()
    config = BotEnvConfig(write_map(tmp_path, 200), "sim", WEIGHTS, {"Count": option}, "order")
    with pytest.raises(hbot.HbotError, match=r"cannot copy an instance.*pass its class"):
        config.load_hierarchy(hbot.Hierarchy)
