"""Units that block each other's movement."""

import pytest
from sc2.ids.ability_id import AbilityId

from tests.sim.scenario import Scenario

CORRIDOR = "\n".join("." * 64 if y == 33 else "." * 30 + "####" + "." * 30 for y in range(63, -1, -1))


@pytest.mark.parametrize("zealot_x", [30.6, 31.3, 32, 32.7])
def test_holding_zealot_blocks_corridor(zealot_x):
    crowd = {"count": 24, "formation": "cluster"}
    scenario = Scenario((2, "Zealot", zealot_x, 33.5), (1, "Zergling", 20, 33, crowd), terrain=CORRIDOR)
    zealot, *zerglings = scenario.units
    zealot.command(AbilityId.HOLDPOSITION)
    for zergling in zerglings:
        zergling.command(AbilityId.MOVE, (50, 33.5))
    scenario.advance(300)
    assert max(zergling.position[0] for zergling in zerglings if zergling.is_alive) < zealot_x
    zealot.kill()
    scenario.wait_until(
        lambda: all(unit.position[0] > 40 for unit in scenario.find_units("Zergling")), step=32
    )


def test_move_to_occupied_point_ends():
    scenario = Scenario((1, "Marine", 20, 20), (1, "SiegeTankSieged", 26, 20))
    marine, tank = scenario.units
    marine.command(AbilityId.MOVE, tank.position)
    scenario.wait_until(lambda: not marine.order_names, timeout=60)
    assert marine.get_distance(tank) == pytest.approx(1.25, abs=0.1)


def test_idle_air_units_separate():
    scenario = Scenario((1, "Mutalisk", 20, 20), (1, "Mutalisk", 20, 24))
    for mutalisk in scenario.units:
        mutalisk.command(AbilityId.MOVE, (30, 22))
    scenario.advance(160)
    assert scenario.units[0].get_distance(scenario.units[1]) > 0.5
