"""What a death refunds, and each player's totals of damage and healing."""

import pytest
from sc2.ids.ability_id import AbilityId

from tests.sim.scenario import Scenario


@pytest.mark.parametrize(
    ("producer", "ability", "loss"),
    [("Larva", AbilityId.LARVATRAIN_OVERLORD, 100), ("CommandCenter", AbilityId.COMMANDCENTERTRAIN_SCV, 0)],
)
def test_death_refunds_a_queue_but_not_an_egg(producer, ability, loss):
    scenario = Scenario((1, producer, 20.5, 20.5), minerals=500)
    scenario.units[0].command(ability)
    scenario.advance(32)
    scenario.units[0].kill()
    scenario.advance(2)
    assert scenario.players[1].minerals == 500 - loss


def test_damage_totals_exclude_overkill():
    scenario = Scenario((1, "SiegeTank", 20, 20), (2, "Probe", 25, 20), overrides={"Probe": {"speed": 0}})
    scenario.wait_until(lambda: not scenario.units[1].is_alive)
    assert scenario.players[1].total_damage_dealt.tolist() == [20, 20, 0]
    assert scenario.players[2].total_damage_taken.tolist() == [20, 20, 0]
    assert scenario.players[1].total_damage_taken.tolist() == [0, 0, 0]


def test_healing_and_repair_count_as_healed():
    scenario = Scenario(
        (1, "Medivac", 20, 20), (1, "Marine", 21, 20), (1, "SCV", 22, 20), minerals=500, vespene=500
    )
    medivac, marine, worker = scenario.units
    medivac.state.damage_taken, marine.state.damage_taken = 10, 30
    worker.command(AbilityId.EFFECT_REPAIR, medivac)
    scenario.advance(200)
    assert scenario.players[1].total_healed.tolist() == pytest.approx([40, 0, 0])
