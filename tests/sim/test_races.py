"""Each race's economy, construction, production and morphs, with the durations measured in real replays."""

import numpy as np
import pytest
from sc2.ids.ability_id import AbilityId

from hbot.game.rules import PATHABLE, PLACEABLE
from hbot.sim import action_results
from hbot.sim.map_data import CREEP
from hbot.sim.state import TIE, UPDATE_PERIOD
from hbot.sim.systems import grid, unit_stats
from tests.sim.scenario import Scenario

INITIAL_RESOURCES = 5000
TOWNHALLS_AND_WORKERS = [("CommandCenter", "SCV"), ("Nexus", "Probe"), ("Hatchery", "Drone")]


def create_scenario(*units, **keys):
    defaults = {"minerals": INITIAL_RESOURCES, "vespene": INITIAL_RESOURCES, "extra_supply": 50}
    return Scenario(*units, **defaults | keys)


def get_spending(scenario):
    player = scenario.players[1]
    return INITIAL_RESOURCES - player.minerals, INITIAL_RESOURCES - player.vespene


def wait_for_units(scenario, type_name, count=1, **keys):
    """Return the elapsed game loops."""
    unit_type = scenario.tables.unit_type_by_name[type_name]
    unit_types = scenario.game.unit_types
    return scenario.wait_until(lambda: np.count_nonzero(unit_types == unit_type) >= count, **keys)


def wait_for_new_unit(scenario, type_name):
    wait_for_units(scenario, type_name)
    [unit] = scenario.find_units(type_name)
    return unit


def wait_for_completion(unit):
    return unit.scenario.wait_until(lambda: unit.state.build_progress == 1)


def kill_unit(unit):
    unit_stats.kill_unit(unit.scenario.game, unit.slot)
    unit.scenario.advance(1)


def count_creep_cells(scenario):
    return np.count_nonzero(scenario.game.cells & CREEP)


def approx_loops(loops):
    """For a duration that ends at a periodic update."""
    return pytest.approx(loops, abs=UPDATE_PERIOD + 1)


# Resources


@pytest.mark.parametrize(("field_name", "load"), [("MineralField", 5), ("RichMineralField", 7)])
@pytest.mark.parametrize(("townhall_name", "worker_name"), TOWNHALLS_AND_WORKERS)
def test_worker_delivers_mineral_load(townhall_name, worker_name, field_name, load):
    scenario = create_scenario(
        (0, field_name, 13, 20.5), (1, townhall_name, 20.5, 20.5), (1, worker_name, 16, 20)
    )
    field, _, worker = scenario.units
    worker.command(AbilityId.HARVEST_GATHER, field)
    scenario.wait_until(lambda: scenario.players[1].collected_minerals)
    assert (scenario.players[1].collected_minerals, field.state.resource_amount) == (load, 1800 - load)


@pytest.mark.parametrize(
    ("geyser_name", "suffix", "load"), [("VespeneGeyser", "", 4), ("RichVespeneGeyser", "Rich", 8)]
)
@pytest.mark.parametrize(
    ("townhall_name", "worker_name", "ability", "structure_name"),
    [
        ("CommandCenter", "SCV", AbilityId.TERRANBUILD_REFINERY, "Refinery"),
        ("Nexus", "Probe", AbilityId.PROTOSSBUILD_ASSIMILATOR, "Assimilator"),
        ("Hatchery", "Drone", AbilityId.ZERGBUILD_EXTRACTOR, "Extractor"),
    ],
)
def test_gas_structure_yields_load_until_depleted(
    townhall_name, worker_name, ability, structure_name, geyser_name, suffix, load
):
    scenario = create_scenario(
        (0, geyser_name, 13.5, 20.5, {"resource_amount": 10}),
        (1, townhall_name, 20.5, 20.5),
        (1, worker_name, 16, 20),
        (1, worker_name, 16, 21),
    )
    geyser, _, builder, worker = scenario.units
    assert worker.try_command(AbilityId.HARVEST_GATHER, geyser) != action_results.SUCCESS
    builder.command(ability, geyser)
    structure = wait_for_new_unit(scenario, structure_name + suffix)
    assert worker.try_command(ability, geyser) == action_results.INVALID_PLACEMENT
    assert wait_for_completion(structure) == 480
    worker.command(AbilityId.SMART, structure)
    scenario.wait_until(lambda: scenario.players[1].collected_vespene)
    assert scenario.players[1].collected_vespene == load
    scenario.advance(600)
    assert (scenario.players[1].collected_vespene, geyser.state.resource_amount, worker.order_names) == (
        10,
        0,
        [],
    )


# Terran


@pytest.mark.parametrize(
    ("ability", "name", "duration"),
    [(AbilityId.BUILD_TECHLAB, "BarracksTechLab", 400), (AbilityId.BUILD_REACTOR, "BarracksReactor", 800)],
)
def test_add_on_occupies_its_host_for_build_time(ability, name, duration):
    scenario = create_scenario((1, "Barracks", 20.5, 20.5))
    [barracks] = scenario.units
    barracks.command(ability)
    add_on = wait_for_new_unit(scenario, name)
    assert add_on.position == (23, 20)
    assert barracks.try_command(AbilityId.BARRACKSTRAIN_MARINE) != action_results.SUCCESS
    wait_for_completion(add_on)
    assert scenario.loop == duration
    assert barracks.try_command(ability) != action_results.SUCCESS
    is_unlocked = barracks.try_command(AbilityId.BARRACKSTRAIN_MARAUDER) == action_results.SUCCESS
    assert is_unlocked == (ability == AbilityId.BUILD_TECHLAB)


def test_blocked_add_on_is_built_after_relocation():
    scenario = create_scenario((1, "Barracks", 20.5, 20.5), (1, "SupplyDepot", 23, 20))
    barracks, _ = scenario.units
    assert barracks.try_command(AbilityId.BUILD_TECHLAB) == action_results.INVALID_PLACEMENT
    barracks.command(AbilityId.BUILD_TECHLAB, (20.5, 26.5))
    assert wait_for_new_unit(scenario, "BarracksTechLab").position == (23, 26)
    assert (barracks.type_name, barracks.position, get_spending(scenario)) == (
        "Barracks",
        (20.5, 26.5),
        (50, 25),
    )


def test_canceled_add_on_frees_its_host():
    scenario = create_scenario((1, "Barracks", 20.5, 20.5))
    [barracks] = scenario.units
    barracks.command(AbilityId.BUILD_REACTOR)
    scenario.advance(100)
    barracks.command(AbilityId.CANCEL)
    scenario.advance(1)
    assert (len(scenario.find_units()), barracks.order_names, get_spending(scenario)) == (1, [], (12, 12))
    barracks.command(AbilityId.BUILD_TECHLAB)


def test_reactor_trains_two_units_from_queue_of_eight():
    scenario = create_scenario((1, "Barracks", 20.5, 20.5), (1, "Reactor", 23, 20))
    results = [scenario.units[0].try_command(AbilityId.BARRACKSTRAIN_MARINE) for _ in range(9)]
    assert results == [action_results.SUCCESS] * 8 + [action_results.QUEUE_IS_FULL]
    assert [wait_for_units(scenario, "Marine", count) for count in range(1, 5)] == [400, 0, 399, 0]
    scenario.units[0].command(AbilityId.CANCEL_LAST)
    assert get_spending(scenario) == (7 * 50, 0)


def test_add_on_takes_name_of_structure_that_lands():
    scenario = create_scenario(
        (1, "Barracks", 20.5, 20.5), (1, "TechLab", 23, 20), (1, "Factory", 20.5, 26.5)
    )
    barracks, add_on, factory = scenario.units
    assert add_on.type_name == "BarracksTechLab"
    assert factory.try_command(AbilityId.FACTORYTRAIN_SIEGETANK) == action_results.NOT_UNLOCKED
    for structure in barracks, factory:
        structure.command(AbilityId.LIFT)
    assert wait_for_units(scenario, "BarracksFlying") == 32
    assert add_on.type_name == "TechLab"
    assert grid.is_pathable(scenario.game, 20.5, 20.5)
    factory.command(AbilityId.LAND, (20.5, 20.5))
    scenario.wait_until(lambda: factory.position == (20.5, 20.5))
    assert wait_for_units(scenario, "Factory") == 32
    assert add_on.type_name == "FactoryTechLab"
    assert barracks.try_command(AbilityId.LAND, (20.5, 20.5)) == action_results.INVALID_PLACEMENT
    factory.command(AbilityId.FACTORYTRAIN_SIEGETANK)


def test_orbital_command_requires_barracks_and_keeps_tag():
    scenario = create_scenario(
        (1, "CommandCenter", 20.5, 20.5), (2, "CommandCenter", 50.5, 50.5), (1, "Barracks", 30.5, 20.5)
    )
    townhall, other_townhall, _ = scenario.units
    assert (
        other_townhall.try_command(AbilityId.UPGRADETOORBITAL_ORBITALCOMMAND) == action_results.NOT_UNLOCKED
    )
    townhall.command(AbilityId.UPGRADETOORBITAL_ORBITALCOMMAND)
    assert wait_for_units(scenario, "OrbitalCommand") == 560
    assert townhall.is_alive
    assert (townhall.state.energy, get_spending(scenario)) == (pytest.approx(50, abs=0.3), (150, 0))
    scenario.advance(1600)
    assert townhall.state.energy == pytest.approx(50 + 100 * 0.5625, abs=0.3)


def test_mule_harvests_for_its_lifetime_without_blocking_scv():
    def create_mining_scenario():
        scenario = create_scenario(
            (0, "MineralField", 13, 20.5), (1, "OrbitalCommand", 20.5, 20.5), (1, "SCV", 16, 20)
        )
        scenario.units[2].command(AbilityId.HARVEST_GATHER, scenario.units[0])
        return scenario

    scenario, baseline = create_mining_scenario(), create_mining_scenario()
    field, orbital, _ = scenario.units
    orbital.command(AbilityId.CALLDOWNMULE_CALLDOWNMULE, field)
    assert orbital.try_command(AbilityId.CALLDOWNMULE_CALLDOWNMULE, field) == action_results.NOT_ENOUGH_ENERGY
    mule = wait_for_new_unit(scenario, "MULE")
    assert scenario.loop == 64
    assert scenario.wait_until(lambda: not mule.is_alive) == approx_loops(1440)
    baseline.advance(scenario.loop)
    assert scenario.players[1].collected_minerals - baseline.players[1].collected_minerals in (200, 225)
    assert not scenario.players[1].lost.any()


def test_supply_drop_adds_supply_and_unblocks_training():
    scenario = create_scenario(
        (1, "OrbitalCommand", 20.5, 20.5), (1, "SupplyDepot", 30, 20), extra_supply=-23
    )
    orbital, depot = scenario.units
    orbital.command(AbilityId.COMMANDCENTERTRAIN_SCV)
    scenario.advance(400)
    assert scenario.get_supply(1) == (0, 0)
    orbital.command(AbilityId.SUPPLYDROP_SUPPLYDROP, depot)
    assert wait_for_units(scenario, "SCV") == 64 + 272
    assert scenario.get_supply(1) == (1, 8)


def test_lowered_depot_is_pathable_and_cannot_rise_under_enemy():
    scenario = create_scenario((1, "SupplyDepot", 20, 20), (2, "Probe", 24, 20))
    depot, probe = scenario.units
    depot.command(AbilityId.MORPH_SUPPLYDEPOT_LOWER)
    assert wait_for_units(scenario, "SupplyDepotLowered") == 21
    assert grid.get_cell(scenario.game, 20, 20) & (PATHABLE | PLACEABLE) == PATHABLE
    assert scenario.get_supply(1) == (0, 58)
    for position, expected_name in ((20, 20), "SupplyDepotLowered"), ((24, 20), "SupplyDepot"):
        probe.command(AbilityId.MOVE, position)
        scenario.advance(80)
        depot.command(AbilityId.MORPH_SUPPLYDEPOT_RAISE)
        scenario.advance(21)
        assert depot.type_name == expected_name


def test_halted_construction_is_resumed_by_another_scv():
    scenario = create_scenario((1, "SCV", 17, 20), (1, "SCV", 17, 22))
    builder, other_builder = scenario.units
    builder.command(AbilityId.TERRANBUILD_SUPPLYDEPOT, (20, 20))
    depot = wait_for_new_unit(scenario, "SupplyDepot")
    scenario.advance(240)
    builder.command(AbilityId.HALT)
    scenario.advance(1000)
    assert depot.build_progress == pytest.approx(0.5, abs=0.01)
    other_builder.command(AbilityId.SMART, depot)
    assert 240 < wait_for_completion(depot) < 280
    assert get_spending(scenario) == (100, 0)


def test_repair_takes_repair_time_and_quarter_of_cost():
    scenario = create_scenario((1, "SupplyDepot", 20, 20), (1, "SCV", 18.5, 20))
    depot, worker = scenario.units
    depot.state.damage_taken = 200
    worker.command(AbilityId.EFFECT_REPAIR, depot)
    assert scenario.wait_until(lambda: depot.health == 400) == pytest.approx(480 / 2, abs=2)
    assert get_spending(scenario) == (12, 0)


def test_structure_burns_below_third_of_health():
    scenario = create_scenario((1, "SupplyDepot", 20, 20), (1, "SupplyDepot", 30, 20))
    burning_depot, stable_depot = scenario.units
    burning_depot.state.damage_taken, stable_depot.state.damage_taken = 400 - 132, 400 - 134
    assert scenario.wait_until(lambda: not burning_depot.is_alive) == approx_loops(132 * 16 / 3)
    assert stable_depot.health == 134


def test_research_runs_once_and_applies_to_existing_units():
    scenario = create_scenario(
        (1, "Barracks", 20.5, 20.5), (1, "TechLab", 23, 20), (1, "Marine", 10, 10), (2, "Marine", 50, 50)
    )
    _, tech_lab, marine, enemy_marine = scenario.units
    tech_lab.command(AbilityId.RESEARCH_COMBATSHIELD)
    assert tech_lab.try_command(AbilityId.RESEARCH_COMBATSHIELD) != action_results.SUCCESS
    scenario.advance(100)
    tech_lab.command(AbilityId.CANCEL_LAST)
    assert get_spending(scenario) == (0, 0)
    tech_lab.command(AbilityId.RESEARCH_COMBATSHIELD)
    assert scenario.wait_until(lambda: marine.max_health == 55) == pytest.approx(1760, abs=1)
    assert (marine.health, enemy_marine.health, get_spending(scenario)) == (55, 45, (100, 100))


def test_generic_research_ability_selects_next_level():
    scenario = create_scenario(
        (1, "EngineeringBay", 20.5, 20.5), (1, "Armory", 30.5, 20.5), upgrades=["TerranInfantryWeaponsLevel1"]
    )
    scenario.units[0].command(AbilityId.RESEARCH_TERRANINFANTRYWEAPONS)
    assert scenario.units[0].order_names == ["ENGINEERINGBAYRESEARCH_TERRANINFANTRYWEAPONSLEVEL2"]
    assert (
        scenario.units[0].try_command(AbilityId.RESEARCH_TERRANINFANTRYWEAPONS) == action_results.NOT_UNLOCKED
    )


# Protoss


def test_probe_leaves_structure_that_needs_completed_pylon_in_range():
    scenario = create_scenario((1, "Probe", 17, 20), (1, "Pylon", 50, 50))
    probe, _ = scenario.units
    probe.command(AbilityId.PROTOSSBUILD_PYLON, (20, 20))
    wait_for_units(scenario, "Pylon", 2)
    assert probe.order_names == []
    assert probe.try_command(AbilityId.PROTOSSBUILD_GATEWAY, (25.5, 20.5)) == action_results.NO_POWER
    assert wait_for_completion(scenario.find_units("Pylon")[1]) == 400
    assert probe.try_command(AbilityId.PROTOSSBUILD_GATEWAY, (27.5, 20.5)) == action_results.NO_POWER
    probe.command(AbilityId.PROTOSSBUILD_GATEWAY, (25.5, 20.5))
    assert wait_for_completion(wait_for_new_unit(scenario, "Gateway")) == 1040


def test_unpowered_structure_pauses_production():
    scenario = create_scenario((1, "Pylon", 20, 20), (1, "Gateway", 24.5, 20.5), (1, "Probe", 17, 20))
    pylon, gateway, probe = scenario.units
    gateway.command(AbilityId.GATEWAYTRAIN_ZEALOT)
    scenario.advance(300)
    kill_unit(pylon)
    scenario.advance(1000)
    assert not scenario.find_units("Zealot")
    assert gateway.try_command(AbilityId.GATEWAYTRAIN_ZEALOT) != action_results.SUCCESS
    probe.command(AbilityId.PROTOSSBUILD_PYLON, (20, 20))
    wait_for_completion(wait_for_new_unit(scenario, "Pylon"))
    assert wait_for_units(scenario, "Zealot") == approx_loops(308)


def test_shields_regenerate_after_delay():
    scenario = create_scenario((1, "Zealot", 20, 20))
    [zealot] = scenario.units
    zealot.state.shield_damage, zealot.state.last_damage_time = 40, 0
    assert scenario.wait_until(lambda: zealot.shields > 10) == approx_loops(160)
    assert scenario.wait_until(lambda: zealot.shields == 50) == approx_loops(40 * 16 / 2)


def test_chrono_boost_accelerates_production_for_its_duration():
    scenario = create_scenario((1, "Nexus", 20.5, 20.5))
    [nexus] = scenario.units
    for _ in range(4):
        nexus.command(AbilityId.NEXUSTRAIN_PROBE)
    nexus.command(AbilityId.EFFECT_CHRONOBOOSTENERGYCOST, nexus)
    assert nexus.state.energy == 0
    intervals = [wait_for_units(scenario, "Probe", count) for count in range(1, 5)]
    assert (intervals[1], intervals[3]) == (pytest.approx(181, abs=1), pytest.approx(271, abs=1))
    assert scenario.loop == approx_loops(4 * 271 - 448 / 2)


def test_gateway_becomes_warp_gate_after_research():
    scenario = create_scenario(
        (1, "Pylon", 20, 20), (1, "Gateway", 24.5, 20.5), (1, "CyberneticsCore", 16.5, 20.5)
    )
    scenario.units[2].command(AbilityId.RESEARCH_WARPGATE)
    scenario.advance(2200)
    assert scenario.wait_until(lambda: scenario.has_upgrade(1, "WarpGateResearch")) == pytest.approx(
        40, abs=1
    )
    assert wait_for_units(scenario, "WarpGate") == approx_loops(160)


@pytest.mark.parametrize(("position", "duration"), [((20, 24), 81), ((50, 54), 256)])
@pytest.mark.parametrize(
    ("ability", "name", "cooldown"),
    [(AbilityId.WARPGATETRAIN_ZEALOT, "Zealot", 448), (AbilityId.WARPGATETRAIN_STALKER, "Stalker", 512)],
)
def test_warp_in_is_faster_near_warp_gate(ability, name, cooldown, position, duration):
    scenario = create_scenario(
        (1, "Pylon", 20, 20),
        (1, "WarpGate", 24.5, 20.5),
        (1, "CyberneticsCore", 16.5, 20.5),
        (1, "Pylon", 50, 50),
    )
    gate = scenario.units[1]
    assert gate.try_command(ability, (35, 35)) == action_results.NO_POWER
    gate.command(ability, position)
    assert gate.try_command(ability, position) == action_results.COOLDOWN
    unit = wait_for_new_unit(scenario, name)
    wait_for_completion(unit)
    assert (scenario.loop, unit.position, scenario.get_supply(1)[0]) == (duration, position, 2)
    scenario.wait_until(lambda: gate.try_command(ability, (20, 16)) == action_results.SUCCESS)
    assert scenario.loop == cooldown


def test_two_templar_merge_into_archon():
    scenario = create_scenario((1, "HighTemplar", 20, 20), (1, "DarkTemplar", 25, 20))
    for templar in scenario.units:
        templar.command(AbilityId.MORPH_ARCHON)
    archon = wait_for_new_unit(scenario, "Archon")
    assert wait_for_completion(archon) == 192
    assert (len(scenario.find_units()), scenario.get_supply(1)[0], archon.shields) == (1, 4, 350)


# Zerg


def test_hatchery_spawns_larvae_up_to_three():
    scenario = create_scenario((1, "Hatchery", 20.5, 20.5))
    intervals = [wait_for_units(scenario, "Larva", count) for count in range(1, 4)]
    assert intervals == [approx_loops(240), 240, 240]
    scenario.advance(1000)
    assert len(scenario.find_units("Larva")) == 3
    scenario.find_units("Larva")[0].command(AbilityId.LARVATRAIN_DRONE)
    scenario.advance(1)
    assert wait_for_units(scenario, "Larva", 3) == approx_loops(240)


def test_injects_queue_and_add_larvae_up_to_nineteen():
    scenario = create_scenario((1, "Hatchery", 20.5, 20.5), (1, "Queen", 24, 20.5))
    hatchery, queen = scenario.units
    scenario.advance(800)
    queen.state.energy = 200
    for _ in range(6):
        queen.command(AbilityId.EFFECT_INJECTLARVA, hatchery, queue=True)
    scenario.advance(16)
    assert queen.state.energy == pytest.approx(200 - 6 * 25, abs=1)
    assert [wait_for_units(scenario, "Larva", count) for count in (4, 6, 7)] == [
        approx_loops(640 - 16),
        0,
        640,
    ]
    scenario.advance(3000)
    assert len(scenario.find_units("Larva")) == 19


@pytest.mark.parametrize(
    ("ability", "name", "count", "duration", "supply"),
    [
        (AbilityId.LARVATRAIN_DRONE, "Drone", 1, 272, 1),
        (AbilityId.LARVATRAIN_ZERGLING, "Zergling", 2, 384, 1),
        (AbilityId.LARVATRAIN_OVERLORD, "Overlord", 1, 400, 0),
    ],
)
def test_egg_hatches_into_units_with_new_tags(ability, name, count, duration, supply):
    scenario = create_scenario(
        (1, "Hatchery", 20.5, 20.5), (1, "Larva", 20, 17), (1, "SpawningPool", 26.5, 20.5)
    )
    hatchery, larva, _ = scenario.units
    for rally_ability in AbilityId.RALLY_HATCHERY_UNITS, AbilityId.RALLY_HATCHERY_WORKERS:
        hatchery.command(rally_ability, (20, 10))
    larva.command(ability)
    scenario.advance(1)
    assert (larva.type_name, scenario.get_supply(1)[0]) == ("Egg", supply)
    assert wait_for_units(scenario, name) == duration - 1
    assert not larva.is_alive
    scenario.advance(300)
    assert [unit.get_distance((20, 10)) < 1.5 for unit in scenario.find_units(name)] == [True] * count
    assert scenario.get_supply(1)[0] == supply


def test_larva_cannot_wait_for_supply():
    scenario = create_scenario((1, "Larva", 20, 17), (1, "Larva", 21, 17), extra_supply=1)
    results = [larva.try_command(AbilityId.LARVATRAIN_DRONE) for larva in scenario.units]
    assert results == [action_results.SUCCESS, action_results.NOT_ENOUGH_FOOD]
    scenario.advance(100)
    scenario.units[0].command(AbilityId.CANCEL_LAST)
    scenario.advance(1)
    assert (len(scenario.find_units()), scenario.get_supply(1), get_spending(scenario)) == (1, (0, 1), (0, 0))


@pytest.mark.parametrize(
    ("source_name", "required_name", "ability", "name", "duration", "supply"),
    [
        ("Zergling", "BanelingNest", AbilityId.MORPHZERGLINGTOBANELING_BANELING, "Baneling", 319, 0.5),
        ("Roach", "RoachWarren", AbilityId.MORPHTORAVAGER_RAVAGER, "Ravager", 271, 3),
        ("Overlord", "Lair", AbilityId.MORPH_OVERSEER, "Overseer", 266, 0),
    ],
)
def test_cocoon_keeps_tag(source_name, required_name, ability, name, duration, supply):
    scenario = create_scenario((1, source_name, 30, 30), (1, required_name, 20.5, 20.5))
    unit, _ = scenario.units
    unit.command(ability)
    scenario.advance(1)
    assert (unit.type_name.endswith("Cocoon"), scenario.get_supply(1)[0]) == (True, supply)
    unit.command(AbilityId.SMART, (30, 34))
    assert wait_for_units(scenario, name) == duration - 1
    scenario.advance(100)
    assert (unit.is_alive, unit.type_name, scenario.get_supply(1)[0]) == (True, name, supply)
    assert unit.get_distance((30, 34)) < 0.5


def test_canceled_cocoon_restores_source_and_refunds_three_quarters():
    scenario = create_scenario((1, "Roach", 30, 30), (1, "RoachWarren", 20.5, 20.5))
    roach, _ = scenario.units
    roach.command(AbilityId.MORPHTORAVAGER_RAVAGER)
    scenario.advance(100)
    roach.command(AbilityId.CANCEL)
    scenario.advance(1)
    assert (roach.type_name, scenario.get_supply(1)[0], get_spending(scenario)) == ("Roach", 2, (6, 18))


def test_drone_becomes_hatchery_that_starts_with_larva():
    scenario = create_scenario((1, "Drone", 16, 20), (1, "Queen", 26, 20))
    drone, queen = scenario.units
    drone.command(AbilityId.ZERGBUILD_HATCHERY, (20.5, 20.5))
    hatchery = wait_for_new_unit(scenario, "Hatchery")
    assert (drone.is_alive, scenario.get_supply(1), get_spending(scenario)) == (False, (2, 50), (275, 0))
    assert queen.try_command(AbilityId.EFFECT_INJECTLARVA, hatchery) == action_results.INVALID_TARGET
    assert wait_for_completion(hatchery) == 1600
    assert (len(scenario.find_units("Larva")), scenario.get_supply(1)) == (1, (2, 56))


def test_canceled_extractor_returns_drone_above_supply_cap():
    scenario = create_scenario(
        (0, "VespeneGeyser", 13.5, 20.5), (1, "Drone", 16, 20), (1, "Larva", 20, 17), extra_supply=1
    )
    geyser, drone, larva = scenario.units
    drone.command(AbilityId.ZERGBUILD_EXTRACTOR, geyser)
    extractor = wait_for_new_unit(scenario, "Extractor")
    larva.command(AbilityId.LARVATRAIN_DRONE)
    extractor.command(AbilityId.CANCEL)
    scenario.advance(272)
    assert (len(scenario.find_units("Drone")), scenario.get_supply(1), get_spending(scenario)) == (
        2,
        (2, 1),
        (56, 0),
    )
    scenario.find_units("Drone")[0].command(AbilityId.ZERGBUILD_EXTRACTOR, geyser)


def test_only_zerg_builds_on_creep():
    scenario = create_scenario((1, "Hatchery", 20.5, 20.5), (1, "Drone", 26, 20), (1, "SCV", 26, 22))
    _, drone, scv = scenario.units
    assert count_creep_cells(scenario) == pytest.approx(525, rel=0.02)
    assert drone.try_command(AbilityId.ZERGBUILD_SPAWNINGPOOL, (40.5, 20.5)) == action_results.NO_CREEP
    assert scv.try_command(AbilityId.TERRANBUILD_SUPPLYDEPOT, (28, 24)) == action_results.INVALID_PLACEMENT
    drone.command(AbilityId.ZERGBUILD_SPAWNINGPOOL, (28.5, 20.5))


def test_structure_decays_without_creep():
    scenario = create_scenario((1, "Hatchery", 20.5, 20.5), (1, "SpawningPool", 26.5, 20.5))
    hatchery, pool = scenario.units
    kill_unit(hatchery)
    scenario.wait_until(lambda: pool.damage)
    health = pool.health
    scenario.advance(160)
    assert (count_creep_cells(scenario), health - pool.health) == (0, 30)


@pytest.mark.parametrize(("name", "factor"), [("Zergling", 1.3), ("Queen", 2.67), ("Drone", 1)])
def test_creep_multiplies_speed(name, factor):
    scenario = create_scenario((1, "Hatchery", 20.5, 20.5), (1, name, 13, 26), (1, name, 13, 50))
    units = scenario.units[1:]
    for unit in units:
        unit.command(AbilityId.MOVE, (40, unit.position[1]))
    scenario.advance(48)
    on_creep, off_creep = (unit.position[0] - 13 for unit in units)
    assert on_creep / off_creep == pytest.approx(factor, rel=0.02)


def test_tumor_burrows_spreads_creep_and_places_one_more():
    scenario = create_scenario((1, "Hatchery", 15.5, 30.5), (1, "Queen", 25, 30.5))
    queen, ability = scenario.units[1], AbilityId.BUILD_CREEPTUMOR
    assert queen.try_command(ability, (35.5, 30.5)) == action_results.NO_CREEP
    queen.command(ability, (27.5, 30.5))
    tumor = wait_for_new_unit(scenario, "CreepTumorQueen")
    assert queen.state.energy < 1
    assert wait_for_units(scenario, "CreepTumorBurrowed") == 240
    assert (
        scenario.wait_until(lambda: tumor.try_command(ability, (25.5, 33.5)) == action_results.SUCCESS) == 304
    )
    wait_for_units(scenario, "CreepTumorBurrowed", 2)
    scenario.advance(1000)
    assert tumor.try_command(ability, (30.5, 30.5)) == action_results.COOLDOWN
    second_tumor = scenario.find_units("CreepTumorBurrowed")[-1]
    assert second_tumor.try_command(ability, (10.5, 30.5)) == action_results.OUT_OF_RANGE
    for unit in scenario.units[0], second_tumor:
        kill_unit(unit)
    scenario.advance(40)
    assert count_creep_cells(scenario) == 333


def test_crawler_uproots_and_roots_on_creep():
    scenario = create_scenario((1, "Hatchery", 20.5, 20.5), (1, "SpineCrawler", 26, 20))
    crawler = scenario.units[1]
    crawler.command(AbilityId.SPINECRAWLERUPROOT_SPINECRAWLERUPROOT)
    wait_for_units(scenario, "SpineCrawlerUprooted")
    assert (
        crawler.try_command(AbilityId.SPINECRAWLERROOT_SPINECRAWLERROOT, (40, 20)) == action_results.NO_CREEP
    )
    crawler.command(AbilityId.SPINECRAWLERROOT_SPINECRAWLERROOT, (26, 26))
    assert wait_for_new_unit(scenario, "SpineCrawler").position == (26, 26)


# The end of the game


def create_duel(*units, **keys):
    return create_scenario(
        (1, "CommandCenter", 10.5, 10.5), (2, "Pylon", 50, 50), *units, victory="structures", **keys
    )


@pytest.mark.parametrize(
    ("survivor", "expected_winner"),
    [
        ((2, "Zealot", 40, 50), 1),
        ((2, "CreepTumorBurrowed", 40.5, 50.5), 1),
        ((2, "AutoTurret", 40, 50), 1),
        ((2, "BarracksFlying", 40, 50), 0),
        ((2, "Pylon", 40, 50, {"progress": 0.1}), 0),
    ],
    ids=lambda value: value[1] if isinstance(value, tuple) else None,
)
def test_player_without_structures_loses(survivor, expected_winner):
    scenario = create_duel(survivor)
    kill_unit(scenario.units[1])
    scenario.advance(100)
    assert (scenario.simulator.winners[0], scenario.loop) == (expected_winner, 1 if expected_winner else 101)
    assert scenario.simulator.terminated[0] == bool(expected_winner)


def test_simultaneous_elimination_is_tie():
    scenario = create_duel()
    unit_stats.kill_unit(scenario.game, scenario.units[0].slot)
    kill_unit(scenario.units[1])
    assert scenario.simulator.winners[0] == TIE


def test_stalemate_counts_from_last_production():
    scenario = create_duel()
    scenario.units[0].command(AbilityId.COMMANDCENTERTRAIN_SCV)
    scenario.advance(10_000)
    assert (scenario.simulator.winners[0], scenario.loop) == (TIE, 272 + 5760)


def test_time_limit_is_tie_while_harvesting_prevents_stalemate():
    scenario = create_duel(
        (0, "MineralField", 18, 10.5), (1, "SCV", 15, 10, {"gather": True}), max_game_loops=8000
    )
    scenario.advance(10_000)
    assert (scenario.simulator.winners[0], scenario.loop) == (TIE, 8000)
