import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import hbot
from hbot.errors import HbotError
from hbot.sim import action_results
from tests.helpers import write_map

STOP_ALL = {"marine_0": 1, "marine_1": 1, "marine_2": 1}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("name", "cycle_count"), [("3m", 100), ("MMM", 100), ("2m_vs_1z", 100), ("Melee", 10)]
)
def test_parallel_api(name, cycle_count):
    env = hbot.envs.parallel_env(name, render_mode="rgb_array")
    parallel_api_test(env, cycle_count)
    observations, _ = env.reset(seed=1)
    assert all(observations[agent] in env.observation_space(agent) for agent in env.possible_agents)
    assert len(np.unique(env.render()[..., 2])) > 3


def test_seed_determines_the_episode():
    parallel_seed_test(lambda: hbot.envs.parallel_env("3m", illegal_actions="stop"), 30)


def test_dead_agents_keep_their_ids_and_need_no_action():
    env = hbot.envs.parallel_env("2S3Z")
    observations, _ = env.reset(seed=0)
    first_observations, first_copy = observations, observations["zealot_0"]["observation"].copy()
    while env.agents:
        assert env.agents == ["stalker_0", "stalker_1", "zealot_0", "zealot_1", "zealot_2"]
        actions = {agent: 1 for agent in env.agents if observations[agent]["action_mask"][1]}
        observations, _, terminations, _, infos = env.step(actions)
    assert all(terminations.values())
    assert infos["zealot_0"] == {"battle_won": False, "dead_allies": 5, "dead_enemies": 0}
    assert env.state() in env.state_space
    assert (first_observations["zealot_0"]["observation"] == first_copy).all()
    with pytest.raises(HbotError, match="call reset"):
        env.step({})


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("3s6z", {}, "neither a scenario nor a 1v1 map; choose from .*3s5z"),
        ("BuildMarines", {}, "neither a scenario"),
        ("3m", {"races": ()}, "no argument 'races'; choose from illegal_actions"),
        ("Melee", {"races": ["Terran", "Elf"]}, "unknown race 'Elf'"),
        ("Melee", {"max_units": 10**9}, "max_units must be an integer from 1 to 2048"),
    ],
)
def test_invalid_arguments(name, arguments, message):
    with pytest.raises(HbotError, match=message):
        hbot.envs.parallel_env(name, **arguments)


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        (STOP_ALL | {"marine_3": 1}, "unknown agent 'marine_3'"),
        ({"marine_0": 1}, "no entry for marine_1"),
        (STOP_ALL | {"marine_1": 1.5}, "action of marine_1 must be an integer from 0 to 8, not 1.5"),
        (STOP_ALL | {"marine_1": 7}, "action 7 of marine_1 is not in its action_mask"),
        ([1, 1, 1], "must be a dict"),
    ],
)
def test_invalid_actions(actions, message):
    env = hbot.envs.parallel_env("3m")
    env.reset()
    with pytest.raises(HbotError, match=message):
        env.step(actions)


def find_rows(env, observation, type_name):
    return np.flatnonzero(observation["units"][:, 1] == env.unit_type_names.index(type_name))


def test_each_player_commands_its_own_units_under_fog():
    env = hbot.envs.parallel_env("Melee", races=["Terran", "Protoss"], max_game_loops=16)
    observations, _ = env.reset(seed=0)
    assert not len(find_rows(env, observations["player_1"], "Probe"))
    assert not len(find_rows(env, observations["player_2"], "SCV"))
    [nexus], train_probe = (
        find_rows(env, observations["player_2"], "Nexus"),
        env.ability_names.index("NEXUSTRAIN_PROBE"),
    )
    assert train_probe in observations["player_2"]["abilities"][nexus]
    command = [train_probe, nexus, 0, 0, 0, 0]
    with pytest.raises(
        HbotError, match="queue in row 0 of the action of player_1 must be from 0 to 1, not 2"
    ):
        env.step({"player_1": [[0, 0, 0, 0, 0, 2]], "player_2": [command]})

    observations, *_, infos = env.step({"player_2": [command, command]})
    assert infos["player_2"]["action_results"][:3].tolist() == [
        action_results.SUCCESS,
        action_results.NOT_ENOUGH_MINERALS,
        0,
    ]
    assert [observation["scalars"][1] for observation in observations.values()] == [50, 0]
    assert train_probe not in observations["player_2"]["abilities"][nexus]
    assert env.step({})[1:4] == tuple(dict.fromkeys(env.possible_agents, value) for value in (0, False, True))


def test_destroying_the_last_structure_wins(tmp_path):
    path = write_map(tmp_path, 20_000, base="Melee", extra="\n[overrides.CommandCenter]\nhealth = 20\n")
    env = hbot.envs.parallel_env(path, races=["Terran", "Zerg"], game_step=64)
    observations, infos = env.reset(seed=3)
    x, y = (round(2 * value) for value in infos["player_2"]["enemy_start_locations"][0])
    attack = env.ability_names.index("ATTACK_ATTACK")
    actions = {
        "player_2": [[attack, row, 0, x, y, 0] for row in find_rows(env, observations["player_2"], "Drone")]
    }
    while env.agents:
        _, rewards, terminations, _, _ = env.step(actions)
        actions = {}
    assert rewards == {"player_1": -1, "player_2": 1}
    assert all(terminations.values())
