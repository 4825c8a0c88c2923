from collections import Counter

import numpy as np
import pytest

from hbot import Goal
from hbot.envs.macro_controller_env import destroy_units
from hbot.envs.macro_games import MacroGames
from hbot.game import maps
from hbot.game.tables import flags
from hbot.macro.agents import load_macro_agent

GOALS = {
    "Terran": Goal(16, 1, {"Marauder": 1}, 4, upgrades=["PunisherGrenades"], wall=True),
    "Zerg": Goal(16, 2, {"Zergling": 1, "Baneling": 1}, 4),
    "Protoss": Goal(16, 1, {"Stalker": 1}, 4, structures={"ShieldBattery": 1}),
}
EXPECTED_UNITS = {
    "Terran": {"Marauder": 2, "BarracksTechLab": 1, "SupplyDepotLowered": 2},
    "Zerg": {"Zergling": 4, "Baneling": 4, "Hatchery": 2, "BanelingNest": 1},
    "Protoss": {"Stalker": 2, "ShieldBattery": 1, "CyberneticsCore": 1},
}


def start_game(race, agent_name, goal):
    agent = load_macro_agent(race, agent_name)
    return MacroGames.from_seeds(maps.load_map("Macro"), agent, [7], goal), agent.controller


def count_units(games):
    state, names = games.simulator.states[0], games.player.catalog.tables.unit_type_names
    is_complete = (state["units"]["owner"] == 1) & (state["units"]["build_progress"] >= 1)
    return Counter(names[unit_type] for unit_type in state["unit_types"][is_complete[:-1]])


def play_steps(games, controller, count):
    for _ in range(count):
        obs = games.observe(games.simulator.all_env_indices)
        games.step(obs, controller.select_options(obs))


@pytest.mark.parametrize("race", GOALS)
def test_it_builds_the_tech_meets_the_goal_and_stops_spending(race):
    games, controller = start_game(race, "options", GOALS[race])
    assert games.play_to_goals(controller)[0] < 6500
    player = games.simulator.states["players"][0, 1]
    spent_minerals = player["spent_minerals"]
    play_steps(games, controller, 40)
    assert count_units(games) >= Counter(EXPECTED_UNITS[race])
    assert games.observe(np.array([0])).view.players["worker_count"] == 16
    assert player["spent_minerals"] == spent_minerals
    assert games.simulator.rejected_actions == [{}]


def test_it_rebuilds_losses_and_follows_a_new_goal():
    games, controller = start_game("Protoss", "scripted", Goal(14, units={"Zealot": 1}))
    games.play_to_goals(controller)
    destroy_units(games, 0, flags.STRUCTURE, 1, np.random.default_rng(0))
    destroy_units(games, 0, flags.WORKER, 0.3, np.random.default_rng(0))
    assert not count_units(games)["Gateway"] and count_units(games)["Probe"] == 10
    games.player.set_goal(0, Goal(15, units={"Zealot": 2}))
    assert games.play_to_goals(controller)[0] < 7000
    assert count_units(games) >= Counter(Probe=15, Zealot=2, Gateway=1, Pylon=1)


def test_a_disabled_family_is_never_used():
    games, controller = start_game("Terran", "scripted", Goal(14, structures={"Refinery": 1}))
    games.player.disable_options(["gas"])
    assert games.play_to_goals(controller, 1200)[0] == np.inf
    assert count_units(games)["SCV"] == 14 and not count_units(games)["Refinery"]
