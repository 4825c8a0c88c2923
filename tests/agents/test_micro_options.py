"""Options for marines command every marine, and keep no memory between games."""

import numpy as np
import pytest
import torch

import hbot
from hbot.agents import model_loading
from hbot.envs.option_vector_env import OptionVectorEnv
from hbot.envs.training_envs import MicroEnv
from hbot.game import maps
from hbot.rl.rollout import RolloutCollector
from tests.helpers import run_script, write_map

MARINES = '\n[[units]]\ntype = "Marine"\ncount = 91\narea = [23, 21, 43, 35]\n'


@pytest.fixture
def crowded_map(tmp_path):
    """DefeatRoaches with 100 marines."""
    return write_map(tmp_path, 80, extra=MARINES, base="DefeatRoaches", name="DefeatRoaches")


def test_marines_beyond_the_first_64_are_commanded_in_play(crowded_map):
    async def script(bot):
        await hbot.Hierarchy.load("DefeatRoaches").step(bot)
        assert len({action.unit.tag for action in bot.actions}) == len(bot.units) == 100
        yield

    run_script(script, crowded_map)


def test_training_rollout_has_an_action_for_every_marine(crowded_map):
    game_map, rng = maps.load_map(crowded_map), np.random.default_rng(0)
    torch.manual_seed(0)
    option = model_loading.create_learned_option(game_map, game_map.option, {}, model_loading.UserClasses())
    collector = RolloutCollector(option.policy, MicroEnv(game_map, option, [], 1, rng), 1, rng)
    rollout = collector.collect_rollout(num_steps=12, gamma=0.99, reward_scale=1)
    assert len(set(rollout.obs["unit_mask"].sum(1).tolist())) > 1
    assert rollout.actions.shape[1] >= 100
    assert rollout.actions[:, :100].any(0).all()
    assert option.policy.evaluate_actions(rollout.obs, rollout.actions)[0].isfinite().all()


def test_reset_clears_the_visibility_memory_of_only_that_game():
    game_map = maps.load_map("FindAndDefeatZerglings")
    option = model_loading.create_learned_option(game_map, game_map.option, {}, model_loading.UserClasses())
    env = OptionVectorEnv([game_map], [0, 1], [option], np.random.default_rng(0))
    [initial_memory], [memory] = option.get_initial_state(2).values(), env.executor.state.values()
    env.run_options(np.array([1, 1]))
    env.reset(np.array([0]))
    assert (memory == initial_memory).all(1).tolist() == [True, False]
