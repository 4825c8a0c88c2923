"""One seeded game by the training route and through python-sc2."""

import numpy as np
import pytest

import hbot
from benchmarks.common import BUILD_MARINES, MINI_GAMES
from hbot.agents.option_executor import OptionExecutor
from hbot.encoders.controller_observation import WAIT
from hbot.envs.compiled_options import CompiledOptions
from hbot.envs.option_vector_env import play_episodes
from hbot.game import maps
from hbot.game.player_stats import PLAYER_STATS


@pytest.mark.parametrize("name", [BUILD_MARINES.name, "VariedBases", *MINI_GAMES])
def test_both_routes_have_the_same_observations_and_actions(name, monkeypatch):
    steps, step_channel = {}, OptionExecutor.step_channel

    def record_step(executor, observation, env_indices, channel):
        is_running = executor.running_actions[0, channel] != WAIT
        actions = step_channel(executor, observation, env_indices, channel)
        if is_running:
            stats = observation.player_stats.copy()
            grids = observation.get_units(env_indices), observation.get_terrain_grid(env_indices)
            steps[int(stats["loop"][0])] = stats, *grids, actions
        return actions

    monkeypatch.setattr(OptionExecutor, "step_channel", record_step)
    monkeypatch.setattr(
        CompiledOptions, "create", lambda *_: None
    )  # tests/envs compares it with the executor.
    components = hbot.Hierarchy.load(name).components
    [score] = play_episodes([maps.load_map(name)], [11], components.controller, components.options)
    batched_steps, steps = steps, {}
    assert hbot.play(hbot.HBot(name), name, seed=11).score == score > 20

    assert steps.keys() == batched_steps.keys()
    for game_loop, (stats, units, terrain_grid, actions) in batched_steps.items():
        bot_stats, bot_units, bot_terrain_grid, bot_actions = steps[game_loop]
        assert bot_units.tolist() == units.tolist(), game_loop
        assert bot_actions.tobytes() == actions.tobytes(), game_loop
        assert np.array_equal(bot_terrain_grid, terrain_grid), game_loop
        for field in PLAYER_STATS.names:
            assert bot_stats[field] == pytest.approx(stats[field], abs=1e-4), (game_loop, field)
