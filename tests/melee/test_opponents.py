import json
from dataclasses import replace

import numpy as np
import pytest
from sc2.data import Difficulty

import hbot
from hbot.envs.melee_games import GameSetup, MeleeGames, Perturbation
from hbot.game import maps
from hbot.game.duel import RACES
from hbot.melee import army, goals
from hbot.melee.agents import load_melee_agent
from hbot.melee.game_summary import GAME_SUMMARY
from hbot.melee.opponents.build_orders import load_build_order, load_bundled_opponent
from hbot.melee.opponents.controller import BuildOrderController
from hbot.replay.format import load_replay
from tests.helpers import assert_single_line_error, write_map

BUILD_ORDER = """version = 1
race = "Zerg"
follow_up = "Heavy"
[attack]
army_supply = 10
[[steps]]
workers = 13
structures = { SpawningPool = 1 }
until = 60
[[steps]]
units = { Zergling = 6 }
"""


def write_build_order(directory, text=BUILD_ORDER):
    (path := directory / "Pool.toml").write_bytes(text.encode())
    return path


@pytest.mark.parametrize("race", RACES)
def test_every_difficulty_has_build_orders(race):
    opponents = {difficulty.name: load_bundled_opponent(race, difficulty.name) for difficulty in Difficulty}
    assert [opponents[name].label for name in ("VeryEasy", "MediumHard", "CheatInsane")] == [
        "Easy",
        "Medium",
        "Hard",
    ]
    assert all(opponent.build_orders for opponent in opponents.values())
    names = {opponents["Hard"].sample_build_order(seed).name for seed in range(40)}
    assert names == {f"{race}-Hard-{style}" for style in ("rush", "timing", "macro", "air")}


@pytest.mark.parametrize("race", RACES)
def test_every_investment_and_composition_is_a_valid_goal(race):
    summary = np.zeros(1, GAME_SUMMARY)[0]
    for workers, army_supply, minerals in [(0, 0, 0), (25, 10, 500), (45, 60, 0), (90, 110, 9000)]:
        summary["workers"], summary["army_supply"], summary["minerals"] = workers, army_supply, minerals
        summary["bases"], summary["worker_capacity"] = workers // 20, workers
        for investment, composition in np.ndindex(len(goals.INVESTMENTS), len(goals.COMPOSITIONS)):
            assert goals.create_goal(race, investment, composition, summary).find_race() == race


def test_file_may_have_crlf_a_byte_order_mark_and_other_letter_case(tmp_path):
    expected = load_build_order(write_build_order(tmp_path))
    text = "\ufeff" + BUILD_ORDER.replace("\n", "\r\n").replace("until", "Until").replace('"Zerg"', '"ZERG"')
    assert load_build_order(write_build_order(tmp_path, text)).steps == expected.steps
    assert expected.steps[1].goal.structures == {"SpawningPool": 1}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Zergling", "Marine", "steps[2]"),
        ("until = 60", 'until = "soon"', "until must be a number"),
        ("army_supply", "suply", "attack.suply is not a key"),
        ('"Zerg"', '"Terran"', "it is a Terran build order"),
    ],
)
def test_invalid_build_order_prints_one_line(cli, tmp_path, old, new, expected):
    path = write_build_order(tmp_path, BUILD_ORDER.replace(old, new))
    assert_single_line_error(
        cli("play", "Melee", "--agent=scripted", f"--opponent=Zerg:{path}"), "Pool.toml", expected
    )


def test_controller_follows_the_steps_and_then_attacks(tmp_path):
    controller, build_order = BuildOrderController(1), load_build_order(write_build_order(tmp_path))
    controller.assign_build_order(0, build_order)
    summaries, option_mask = np.zeros(1, GAME_SUMMARY), np.array([[True, False, True, False, False, False]])

    def decide(seconds, missing_cost, army_supply=0):
        summaries[["seconds", "missing_cost", "army_supply"]] = seconds, missing_cost, army_supply
        decisions = controller.decide(summaries, option_mask)
        return decisions.goals.get(0), decisions.actions[0, 2]

    first, second = (step.goal for step in build_order.steps)
    assert [decide(0, 0), decide(30, 500), decide(60, 500)] == [(first, army.GATHER)] * 2 + [
        (second, army.GATHER)
    ]
    assert decide(90, 0, 10) == (None, army.ATTACK_OPTION)


def test_game_is_the_same_alone_and_in_a_batch():
    game_map, agent = (
        replace(maps.load_map("Melee"), max_duel_loops=1440),
        load_melee_agent("Terran", "scripted"),
    )
    setups = [
        GameSetup(
            game_map, 3, load_bundled_opponent("Zerg", "Hard"), Perturbation(0.1, latency_loops=16 * index)
        )
        for index in range(2)
    ]
    positions = []
    for games in (MeleeGames(agent, setups), MeleeGames(agent, setups[1:])):
        while not games.simulator.terminated.all():
            games.step(agent.controller.decide(*games.observe(games.simulator.all_env_indices)))
        positions.append(games.simulator.states["units"]["x"][:, :250].tolist())
    assert positions[0][1] == positions[1][0]
    assert positions[0][0] != positions[0][1], "latency_loops has no effect"


def test_play_records_both_hierarchies_and_labels_the_opponent(cli, tmp_path):
    result = cli("play", write_map(tmp_path, 700, base="Melee"), "--opponent", "zerg:veryhard")
    assert "Tie" in result.stdout and "not Blizzard's" in result.stdout
    agent, opponent = load_replay(next(tmp_path.glob("replays/*"))).players
    assert (opponent.name, agent.channels) == ("hbot Hard", ["macro", "investment", "composition", "army"])
    assert any("win_probability" in decision for decision in agent.decisions)
    assert opponent.goals


def test_evaluate_plays_a_users_build_order(cli, tmp_path):
    flags = "--agent=hdqn", f"--opponent=Zerg:{write_build_order(tmp_path)}", "--games=2", "--json"
    summary = json.loads(cli("evaluate", write_map(tmp_path, 300, base="Melee"), *flags).stdout)
    assert (summary["agent"], summary["outcomes"], summary["win_rate"]) == ("hdqn", ["Tie", "Tie"], 0)


def test_host_goal_and_controller_replace_the_agents_choices(tmp_path):
    class AlwaysScout(hbot.Controller):
        def select_option(self, bot, available):
            return "Scout" if "Scout" in available else super().select_option(bot, available)

    bot = hbot.HBot("Melee", agent="scripted", controller=AlwaysScout(), goal=hbot.Goal(workers=12))
    hbot.play(bot, write_map(tmp_path, 400, base="Melee"), race="Protoss", opponent="Terran:Easy")
    assert len(bot.workers) == 12
    assert len(bot.workers.further_than(25, bot.start_location)) == 1
