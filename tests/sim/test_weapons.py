"""Damage, shields, planes, splash shapes, missiles, detection and vision."""

import pytest
from sc2.constants import DAMAGE_BONUS_PER_UPGRADE
from sc2.data import Attribute, TargetType
from sc2.ids.ability_id import AbilityId
from sc2.ids.unit_typeid import UnitTypeId

from hbot.game.tables.loader import load_tables
from hbot.sim import action_results
from tests.sim.scenario import Scenario, create_scenario


def measure_first_attack(scenario):
    """Return each other unit's damage after the first unit has hit the second once."""
    attacker, target, *bystanders = scenario.units
    attacker.command(AbilityId.ATTACK, target)
    scenario.wait_until(lambda: target.damage, timeout=200)
    return [unit.damage for unit in (target, *bystanders)]


@pytest.mark.parametrize(
    ("attacker", "target", "is_valid"),
    [
        ("Marine", "Overlord", True),
        ("Zealot", "Overlord", False),
        ("Corruptor", "Roach", False),
        ("Corruptor", "Colossus", True),
        ("Zealot", "Colossus", True),
    ],
)
def test_weapon_hits_only_its_planes(attacker, target, is_valid):
    scenario = create_scenario((1, attacker, 20, 20), (2, target, 23, 20))
    result = scenario.units[0].try_command(AbilityId.ATTACK, scenario.units[1])
    scenario.advance(40)
    assert (result == action_results.SUCCESS, scenario.units[1].damage > 0) == (is_valid, is_valid)


def test_air_unit_flies_over_obstacle():
    scenario = Scenario((1, "Mutalisk", 10, 20), (0, "DestructibleDebris6x6", 20, 20))
    scenario.units[0].command(AbilityId.MOVE, (30, 20))
    assert scenario.wait_until(lambda: scenario.units[0].position == (30, 20)) == pytest.approx(80, abs=1)


def test_shields_absorb_first_with_own_armor_and_regenerate_after_160():
    upgrades = ["ProtossShieldsLevel1"]
    scenario = Scenario((1, "Marauder", 20, 20), (2, "Pylon", 25, 20), upgrades=upgrades)
    marauder, pylon = scenario.units
    pylon.state.shield_damage, pylon.state.last_damage_time = 190, 0
    scenario.wait_until(lambda: pylon.shields == 0)
    assert pylon.health == 200 - (20 - 1 - 10 - 1)
    marauder.kill()
    assert 160 <= scenario.wait_until(lambda: pylon.shields) <= 168
    scenario.advance(80)
    assert pylon.shields == 11


def test_hit_deals_at_least_half_a_point():
    scenario = Scenario((1, "Marine", 20, 20), (2, "Larva", 23, 20))
    assert measure_first_attack(scenario) == [0.5]


@pytest.mark.parametrize(
    ("attacker", "distance", "offsets", "expected"),
    [
        ("SiegeTankSieged", 10, [(0, 1.2), (0, -1.7), (1.8, 0)], [69, 34, 16.5, 0]),
        ("Hellion", 3, [(3, 0), (0, 1.2), (5, 0)], [7, 7, 0, 0]),
        ("Colossus", 6, [(0, 1.2), (0, -1.2), (1.2, 0)], [18, 18, 18, 0]),
        ("Mutalisk", 3, [(2, 0), (4, 0), (6, 0)], [8, 2, 0.5, 0]),
        ("Baneling", 1, [(0, 2), (-3, 0), (3, 0)], [15, 15, 15, 0]),
    ],
)
def test_splash_shape(attacker, distance, offsets, expected):
    roaches = [(2, "Roach", 20 + distance + dx, 20 + dy) for dx, dy in [(0, 0), *offsets]]
    damage = measure_first_attack(create_scenario((1, attacker, 20, 20), *roaches))
    assert damage == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("attacker", "is_damaged"), [("SiegeTankSieged", True), ("Colossus", False)])
def test_only_some_splash_damages_allies(attacker, is_damaged):
    scenario = create_scenario((1, attacker, 20, 20), (2, "Roach", 26, 20), (1, "Roach", 26, 21.1))
    assert (measure_first_attack(scenario)[1] > 0) == is_damaged


def test_sieged_tank_has_minimum_range():
    scenario = create_scenario((1, "SiegeTankSieged", 20, 20), (2, "Roach", 23, 20))
    scenario.advance(64)
    assert scenario.units[1].damage == 0


def test_missile_hits_after_its_flight_even_if_attacker_died():
    scenario = create_scenario((1, "Tempest", 20, 20), (2, "Overlord", 33, 20))
    scenario.wait_until(lambda: scenario.game.missile_count)
    scenario.units[0].kill()
    assert scenario.wait_until(lambda: scenario.units[1].damage) == pytest.approx(13 / 18.75 * 16, abs=1)


@pytest.mark.parametrize("attacker", ["Zergling", "Zealot", "Probe"])
@pytest.mark.parametrize("start", [(30, 27), (27, 30), (12, 14), (20.5, 30)])
def test_melee_unit_reaches_large_structure(attacker, start):
    scenario = Scenario((1, attacker, *start), (2, "CommandCenter", 20.5, 20.5))
    assert measure_first_attack(scenario)[0] > 0


@pytest.mark.parametrize(
    "type_id",  # For three types, python-sc2's table differs from the data files of 5.0.14.
    sorted(
        {*DAMAGE_BONUS_PER_UPGRADE} - {UnitTypeId.CYCLONE, UnitTypeId.HELLIONTANK, UnitTypeId.BANELING},
        key=str,
    ),
)
def test_damage_per_level_matches_python_sc2(type_id):
    tables = load_tables()
    unit = tables.units[tables.unit_type_names[tables.unit_type_by_api_id[type_id.value]]]
    for weapon in unit["weapons"]:
        bonuses = DAMAGE_BONUS_PER_UPGRADE[type_id].get(TargetType[weapon["targets"].title()].value, {})
        assert weapon.get("damage_per_level", 0) == bonuses.get(None, 1)
        for attribute in weapon.get("bonus", {}):
            assert weapon.get("bonus_per_level", 0) == bonuses.get(Attribute[attribute].value, 0)


@pytest.mark.parametrize(
    ("attacker", "upgrades", "expected"),
    [
        ("Marine", ["TerranInfantryWeaponsLevel1", "TerranInfantryWeaponsLevel2"], 6 + 2 - 2),
        ("Marauder", ["TerranInfantryWeaponsLevel1"], 20 + 2 - 2),
        ("Immortal", ["ProtossGroundWeaponsLevel1", "ZergGroundArmorsLevel1"], 50 + 5 - 3),
        ("Zealot", ["ProtossGroundWeaponsLevel1", "ChitinousPlating"], 2 * (8 + 1 - 4)),
    ],
)
def test_upgrades_change_damage(attacker, upgrades, expected):
    scenario = create_scenario((1, attacker, 20, 20), (2, "Ultralisk", 23, 20), upgrades=upgrades)
    assert measure_first_attack(scenario) == [expected]


@pytest.mark.parametrize("type_name", ["Observer", "RoachBurrowed"])
def test_cloaked_unit_is_attacked_only_within_detection_range(type_name):
    scenario = Scenario((1, "Marine", 20, 20), (2, type_name, 24, 20), (1, "Raven", 44, 20))
    marine, target, raven = scenario.units
    assert marine.try_command(AbilityId.ATTACK, target) == action_results.INVALID_TARGET
    raven.command(AbilityId.MOVE, (24, 20))
    scenario.wait_until(lambda: target.damage)
    assert raven.get_distance(target) == pytest.approx(10.5, abs=1.5)


CLIFF_KEYS = {
    "fog": True,
    "terrain": "\n".join(["." * 22 + "#" + "." * 41] * 64),
    "heights": "\n".join(["bf" * 23 + "cf" * 41] * 64),
}


@pytest.mark.parametrize(
    ("observer", "is_visible"), [("Roach", False), ("Overlord", True), ("Colossus", True)]
)
def test_only_air_units_see_high_ground(observer, is_visible):
    scenario = create_scenario((1, observer, 20, 20), (2, "Roach", 25, 20), **CLIFF_KEYS)
    assert [scenario.units[1].is_targetable_by(1), scenario.units[0].is_targetable_by(2)] == [
        is_visible,
        True,
    ]


def test_attacker_on_high_ground_is_revealed():
    scenario = create_scenario((1, "Roach", 20, 20), (2, "Marine", 25, 20), **CLIFF_KEYS)
    scenario.wait_until(lambda: scenario.units[0].damage)
    assert scenario.units[1].is_targetable_by(1)


@pytest.mark.parametrize(("type_name", "crosses"), [("Reaper", True), ("Colossus", True), ("Marine", False)])
def test_only_some_ground_units_cross_cliffs(type_name, crosses):
    scenario = Scenario((1, type_name, 20, 20), **CLIFF_KEYS)
    scenario.units[0].command(AbilityId.MOVE, (26, 20))
    scenario.advance(60)
    assert (scenario.units[0].position == (26, 20)) == crosses
