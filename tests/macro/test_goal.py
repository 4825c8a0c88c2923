import dataclasses
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sc2.ids.unit_typeid import UnitTypeId as U
from sc2.ids.upgrade_id import UpgradeId

from hbot import Goal, HbotError
from hbot.game.duel import RACES
from hbot.macro.catalog import get_catalog
from hbot.macro.task import get_seeded_goal

GOAL_TEXT = """workers = 30
bases = 2
army_supply = 20
upgrades = ["Stimpack"]
[composition]
Marine = 0.7
SiegeTank = 0.3
"""


def count_by_name(goal, race):
    return {get_catalog(race).names[option]: count for option, count in goal.count_products(race).items()}


def test_shares_are_of_the_army_supply():
    goal = Goal(
        workers=66,
        bases=3,
        composition={U.MARINE: 0.7, U.SIEGETANKSIEGED: 0.2, U.MEDIVAC: 0.1},
        army_supply=120,
        structures={U.BUNKER: 1},
        upgrades=[UpgradeId.STIMPACK],
    )
    assert count_by_name(goal, "Terran") == {
        "TrainSCV": 66,
        "Expand": 3,
        "BuildBunker": 1,
        "ResearchStimpack": 1,
        "TrainMarine": 84,
        "TrainSiegeTank": 8,
        "TrainMedivac": 6,
    }


def test_the_army_defaults_to_the_remaining_supply():
    goal = Goal(workers=70, composition={"roach": 3}, units={"Queen": 5})
    assert count_by_name(goal, "Zerg")["TrainRoach"] == 60


@given(st.sampled_from(list(RACES)), st.integers(0, 2**32))
def test_counts_reach_the_army_supply_within_the_limit(race, seed):
    goal, catalog = get_seeded_goal(race, seed), get_catalog(race)
    counts = goal.count_products(race)
    supply = sum(catalog.unit_supply[option] * count for option, count in counts.items())
    assert (
        min(goal.workers + goal.army_supply, 195) <= supply <= min(goal.workers + goal.army_supply + 6, 200)
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"composition": {U.MARINE: 1, U.ZEALOT: 1}}, "Zealot, which Terran cannot produce"),
        (
            {"composition": {U.MARINE: -0.5}},
            "composition.Marine must be a number from 0 to 1000000, not -0.5",
        ),
        ({"composition": {U.MARINE: 1e308, U.GHOST: 1e308}}, "not 1e.308"),
        ({"composition": {U.MARINE: float("nan")}}, "not nan"),
        ({"composition": {U.MARINE: 1}, "workers": 90, "army_supply": 120}, "210 supply"),
        ({"workers": 201}, "workers must be an integer from 0 to 200"),
        ({"workers": 20.5}, "workers must be an integer"),
        ({"army_supply": 10}, "needs a composition"),
        ({"composition": {"Marin": 1}}, "did you mean Marine"),
        ({"composition": {U.BARRACKS: 1}}, "under structures"),
        ({"composition": {U.OVERSEER: 1}}, "under units"),
        ({"composition": {U.SCV: 1}}, "under workers"),
        ({"structures": {U.MARINE: 1}}, "under units"),
        ({"structures": {U.MINERALFIELD: 1}}, "no race can produce"),
        ({"composition": [U.MARINE]}, "must map unit types to numbers"),
        ({"upgrades": UpgradeId.STIMPACK}, "must be a list"),
        ({"units": {U.MARINE: 1}, "upgrades": [UpgradeId.CHARGE]}, "Charge, which Terran cannot research"),
        ({"units": {U.QUEEN: 1}, "wall": True}, "wall is impossible for Zerg"),
    ],
)
def test_an_impossible_goal_gets_one_line(arguments, message):
    with pytest.raises(HbotError, match=message) as error:
        Goal(**arguments)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    "text", [GOAL_TEXT.replace("\n", "\r\n"), "\ufeff" + GOAL_TEXT, GOAL_TEXT.upper(), GOAL_TEXT.lower()]
)
def test_a_file_reads_the_same_however_it_is_saved(tmp_path, text):
    (tmp_path / "goal.toml").write_bytes(text.encode())
    expected = {"TrainSCV": 30, "Expand": 2, "ResearchStimpack": 1, "TrainMarine": 14, "TrainSiegeTank": 2}
    assert count_by_name(Goal.load(tmp_path / "goal.toml"), "Terran") == expected


def test_a_misplaced_key_is_named_with_its_file(tmp_path):
    (tmp_path / "goal.toml").write_text(GOAL_TEXT + "wall = true\n")
    with pytest.raises(HbotError, match=r"goal\.toml: composition\.wall is a top-level key"):
        Goal.load(tmp_path / "goal.toml")


def test_a_goal_is_immutable_and_can_be_copied():
    goal = Goal(composition={U.MARINE: 1})
    with pytest.raises(TypeError):
        goal.composition[U.MARAUDER] = 1
    assert pickle.loads(pickle.dumps(goal)) == goal
    assert dataclasses.replace(goal, bases=2).composition == {U.MARINE: 1}
