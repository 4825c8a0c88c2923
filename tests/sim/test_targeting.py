"""Which target a unit acquires by itself."""

import pytest
from sc2.ids.ability_id import AbilityId

from tests.sim.scenario import Scenario, create_scenario


def get_first_target(scenario):
    """Return the index of the unit that the first unit engages."""
    scenario.advance(2)
    return scenario.units[0].state.engaged_target


@pytest.mark.parametrize(
    ("ability", "is_acquired"),
    [
        (AbilityId.STOP, True),
        (AbilityId.HOLDPOSITION, True),
        (AbilityId.PATROL, True),
        (AbilityId.ATTACK, True),
        (AbilityId.MOVE, False),
    ],
)
def test_order_determines_whether_unit_acquires_targets(ability, is_acquired):
    scenario = create_scenario((1, "Marine", 20, 20), (2, "Roach", 24, 20))
    scenario.units[0].command(
        ability, None if ability in (AbilityId.STOP, AbilityId.HOLDPOSITION) else (20, 40)
    )
    scenario.advance(16)
    assert (scenario.units[1].damage > 0) == is_acquired


def test_following_unit_acquires_targets():
    scenario = create_scenario((1, "Marine", 20, 20), (1, "Roach", 21, 20), (2, "Roach", 24, 20))
    scenario.units[0].command(AbilityId.SMART, scenario.units[1])
    scenario.advance(16)
    assert scenario.units[2].damage > 0


def test_targeted_attack_ignores_other_enemies():
    scenario = create_scenario((1, "Marine", 20, 20), (2, "Roach", 22, 21), (2, "Roach", 32, 20))
    scenario.units[0].command(AbilityId.ATTACK, scenario.units[2])
    scenario.wait_until(lambda: scenario.units[2].damage)
    assert scenario.units[1].damage == 0


@pytest.mark.parametrize(("type_name", "radius", "scan_range"), [("Marine", 0.375, 5.5), ("Zealot", 0.5, 5)])
@pytest.mark.parametrize("margin", [-0.1, 0.1])
def test_scan_range(type_name, radius, scan_range, margin):
    scenario = create_scenario((1, type_name, 20, 20), (2, "Roach", 20.5 + radius + scan_range + margin, 20))
    scenario.advance(64)
    assert (scenario.units[1].damage > 0) == (margin < 0)


@pytest.mark.parametrize(
    ("attacker", "near", "far", "expected_index"),
    [
        ("Marine", "Zealot", "Zealot", 1),  # The nearest.
        ("Marine", "Corruptor", "Zealot", 2),  # A threat.
        ("Marine", "SupplyDepot", "Overlord", 2),  # Priority 11 and 20.
        ("Marine", "Larva", "SupplyDepot", 2),  # Priority 10 and 11.
        ("Marine", "MissileTurret", "Overlord", 2),  # Priority 19 and 20.
        ("Marine", "SCV", "Zealot", 2),  # A fighter before a worker.
        ("Thor", "Zealot", "Mutalisk", 2),  # The main weapon's.
    ],
)
def test_target_order(attacker, near, far, expected_index):
    assert (
        get_first_target(Scenario((1, attacker, 20, 20), (2, near, 23, 20), (2, far, 20, 25)))
        == expected_index
    )


def test_repairing_worker_has_priority_of_its_target():
    scenario = Scenario((1, "Marine", 20, 20), (2, "SCV", 24, 20), (2, "Hellion", 25.2, 20))
    scenario.units[2].state.damage_taken = 50
    scenario.units[1].command(AbilityId.EFFECT_REPAIR, scenario.units[2])
    assert get_first_target(scenario) == 1


@pytest.mark.parametrize(("newcomer", "expected_index"), [("Roach", 1), ("Zealot", 2)])
def test_target_is_kept_until_higher_rank_is_in_range(newcomer, expected_index):
    scenario = create_scenario((1, "Marine", 20, 20), (2, "Ultralisk", 25, 20), (2, newcomer, 20, 28))
    scenario.units[2].command(AbilityId.MOVE, (20, 22))
    scenario.advance(36)
    assert get_first_target(scenario) == expected_index


@pytest.mark.parametrize(("attacker", "expected_survivors"), [("Immortal", 0), ("Stalker", 1)])
def test_only_missiles_overkill(attacker, expected_survivors):
    attackers = [(1, attacker, 20, 19), (1, attacker, 20, 21)]
    scenario = create_scenario(*attackers, (2, "Roach", 25, 20), (2, "Roach", 26.2, 20))
    for roach in scenario.units[2:]:
        roach.state.damage_taken = 144
    scenario.advance(20)
    assert len(scenario.find_units("Roach")) == expected_survivors


def test_hit_calls_allies_within_4_for_help():
    marines = (1, "Marine", 17, 20), (1, "Marine", 13, 20)
    scenario = create_scenario((1, "Ultralisk", 20, 20), *marines, (2, "SiegeTankSieged", 33, 20))
    scenario.advance(24)
    assert [marine.position[0] > x for marine, x in zip(scenario.units[1:3], (17, 13), strict=True)] == [
        True,
        False,
    ]


def test_idle_worker_flees():
    scenario = Scenario((1, "SCV", 20, 20), (2, "Marine", 25, 20))
    scenario.units[1].command(AbilityId.HOLDPOSITION)
    scenario.advance(64)
    assert (scenario.units[0].position, scenario.units[1].damage) == (pytest.approx((15, 20)), 0)


def test_idle_unit_chases_21_cells_and_returns():
    scenario = create_scenario((1, "Zealot", 10, 20), (2, "Roach", 14, 20))
    zealot, roach = scenario.units
    roach.command(AbilityId.MOVE, (60, 20))
    scenario.wait_until(lambda: zealot.order_names)
    assert zealot.position[0] == pytest.approx(31, abs=0.2)
    scenario.wait_until(lambda: zealot.position == (10, 20))


@pytest.mark.parametrize(("displacement", "is_hit"), [(0.9, True), (1.2, False)])
def test_started_attack_tolerates_range_slop(displacement, is_hit):
    scenario = create_scenario((1, "Thor", 20, 20), (2, "Roach", 28.49, 20))
    thor, roach = scenario.units
    scenario.wait_until(lambda: thor.state.damage_point_time)
    roach.command(AbilityId.MOVE, (28.49 + displacement, 20))
    scenario.advance(15)
    assert (roach.damage > 0) == is_hit


def test_attack_period_has_random_delay():
    scenario = Scenario((1, "Zealot", 20, 20), (2, "CommandCenter", 23.5, 20.5))
    target, intervals = scenario.units[1], []
    for _ in range(50):
        intervals.append(scenario.wait_until(lambda damage=target.damage: target.damage > damage))
    assert set(intervals[1:]) == {19, 20, 21, 22}  # The period is 19.2.
