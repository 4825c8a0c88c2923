"""The bundled agents of the six other mini-games, and a hierarchy over options for marines."""

import json

import pytest

import hbot
from hbot.bot.agent_factory import build_agent
from hbot.envs.option_vector_env import play_episodes
from hbot.game import maps
from tests.helpers import assert_single_line_error, write_map

# Of the learned and the scripted agent. They are well below the means, since the tests play few games.
FLOORS = {
    "MoveToBeacon": (24, 23),
    "CollectMineralShards": (177, 170),
    "CollectMineralsAndGas": (6000, 6000),
    "DefeatRoaches": (200, 30),
    "DefeatZerglingsAndBanelings": (600, 100),
    "FindAndDefeatZerglings": (45, 40),
}


@pytest.mark.parametrize("name", FLOORS)
def test_bundled_agents_reach_their_score_floors(name):
    game_map, (learned_floor, scripted_floor) = maps.load_map(name), FLOORS[name]
    components = build_agent(game_map)
    assert (
        play_episodes([game_map], range(12), components.controller, components.options).mean()
        >= learned_floor
    )
    assert hbot.play(hbot.HBot(name, agent="scripted"), name).score >= scripted_floor


def test_controller_trains_over_options_for_marines(cli, tmp_path):
    option_table = (
        maps.get_bundled_maps()["DefeatRoaches"]
        .read_text()
        .partition("[option]")[2]
        .partition("[[units]]")[0]
    )
    options = 'options = ["DefeatRoaches", "MoveToBeacon"]\n[score]'
    path = write_map(
        tmp_path, 400, (f"[option]{option_table}", ""), ("[score]", options), base="DefeatRoaches"
    )
    budgets = (
        "micro.total_timesteps=4000",
        "controller.total_timesteps=500",
        "controller.num_envs=8",
        "num_eval_episodes=2",
    )
    result = cli("train", path, "--out", "run", "--workers", 1, *(f"--set={budget}" for budget in budgets))
    assert result.returncode == 0, result.stderr
    assert len(json.loads(cli("play", path, "--weights", "run", "--json").stdout)["scores"]) == 1


def test_hdqn_rejects_per_unit_options(cli):
    assert_single_line_error(cli("train", "DefeatRoaches", "--agent", "hdqn"), "not marines")
