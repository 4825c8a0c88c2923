"""The army options and the scouting memory, on the start of a 1v1 game with added units."""

from functools import cache

import numpy as np
import pytest

from hbot.game import maps
from hbot.melee import army, orders
from hbot.melee.agents import load_melee_agent
from hbot.melee.player import MeleePlayer
from hbot.melee.unit_properties import TABLES, get_positions
from hbot.sim.kernels.debug import create_unit
from hbot.sim.simulator import Simulator
from hbot.sim.simulator_view import SimulatorView


@cache
def create_duel():
    return maps.load_map("Melee").create_duel(3, ["Terran", "Zerg"])


class Game:
    """Only player 1's army acts."""

    def __init__(self):
        agent = load_melee_agent("Terran", "scripted")
        self.simulator, self.player = (
            Simulator([create_duel()], [0]),
            MeleePlayer(1, agent.macro_agent, agent.micros),
        )
        self.player.start_game(self.get_view(), 0, 0)
        self.home, self.enemy_home = (complex(*point) for point in create_duel().player_start_locations)
        self.rally = self.player.observe(self.get_view()).rally_points[0]

    def get_view(self, player=1):
        return SimulatorView(self.simulator, self.simulator.all_env_indices, player)

    def spawn(self, owner, name, point, count=1):
        for _ in range(count):
            create_unit(
                self.simulator.states,
                self.simulator.data,
                TABLES.unit_type_by_name[name],
                owner,
                point.real,
                point.imag,
            )

    def find_units(self, name, player=1):
        units = self.get_view(player).units
        return units[units["unit_type"] == TABLES.unit_type_by_name[name]]

    def run(self, option, loops):
        self.player.army.options[0], actions = option, []
        for _ in range(0, loops, 16):
            actions.append(self.player.command_army(self.player.observe(self.get_view())))
            self.simulator.apply_actions(actions[-1])
            self.simulator.advance(self.simulator.all_env_indices, 16)
        return np.concatenate(actions)

    def describe(self):
        summaries, option_mask = self.player.describe(self.player.observe(self.get_view()))
        return summaries[0], option_mask[0]


@pytest.fixture
def game():
    return Game()


def test_gather_commands_each_unit_once_and_sieges_at_the_rally_point(game):
    game.spawn(1, "Marine", game.home + 4, 3)
    game.spawn(1, "SiegeTank", game.home + 5)
    assert len(game.run(army.GATHER, 400)) == 5
    assert abs(get_positions(game.find_units("Marine")) - game.rally).max() < 4
    assert len(game.find_units("SiegeTankSieged")) == 1
    game.run(army.ATTACK_OPTION, 96)
    assert len(game.find_units("SiegeTank")) == 1


def test_marines_enter_a_bunker_and_leave_it_to_attack(game):
    game.spawn(1, "Bunker", game.rally)
    game.spawn(1, "Marine", game.home + 4, 5)
    game.run(army.GATHER, 400)
    assert game.find_units("Marine")["is_reserved"].sum() == 4
    game.run(army.ATTACK_OPTION, 64)
    assert not game.find_units("Marine")["is_reserved"].any()


def test_attack_finds_and_destroys_an_unscouted_base(game):
    game.spawn(1, "Marine", game.rally, 24)
    game.run(army.ATTACK_OPTION, 2000)
    assert game.simulator.winners[0] == 1


def test_harass_sends_only_fast_units_and_retreat_recalls_them(game):
    game.spawn(1, "Marine", game.rally)
    game.spawn(1, "Banshee", game.rally, 3)
    game.run(army.HARASS, 1200)
    assert len(game.find_units("Drone", 2)) < 12
    assert abs(get_positions(game.find_units("Marine"))[0] - game.rally) < 4
    assert (game.run(army.RETREAT, 16)["ability"] == orders.MOVE).sum() == 3


def test_scout_reveals_the_enemy_and_is_released(game):
    game.spawn(2, "Mutalisk", game.enemy_home)
    summary, option_mask = game.describe()
    assert (summary["enemy_bases"], summary["enemy_race"], summary["has_enemy_air_tech"]) == (0, 3, 0)
    assert option_mask.tolist() == [True, False, False, False, False, True]
    game.run(army.SCOUT, 16)
    assert game.player.macro.observe(game.get_view()).view.units["is_reserved"].sum() == 1
    game.run(army.GATHER, 1728)
    summary, option_mask = game.describe()
    assert (summary["enemy_bases"], summary["enemy_race"], summary["has_enemy_air_tech"]) == (1, 1, 1)
    assert option_mask[army.SCOUT]


def test_workers_repel_a_small_threat_and_are_released(game):
    game.spawn(2, "Zergling", game.home + 4, 4)
    game.simulator.advance(game.simulator.all_env_indices, 8)
    assert game.describe()[0]["threat"] > 0
    assert 4 < (game.run(army.DEFEND, 16)["ability"] == orders.ATTACK).sum() < 12
    actions = game.run(army.DEFEND, 400)
    assert not len(game.find_units("Zergling", 2))
    assert orders.STOP in actions["ability"]
    assert game.describe()[0]["enemy_strength"] == 0


def test_reserved_units_get_no_command(game):
    game.spawn(1, "Marine", game.home + 4, 2)
    view, reserved_tag = game.get_view(), game.find_units("Marine")["tag"][0]
    view.units["is_reserved"] = view.units["tag"] == reserved_tag
    assert game.player.command_army(game.player.observe(view))["unit"].tolist() == [
        game.find_units("Marine")["tag"][1]
    ]
