"""The observable result of each ability. Times are game loops, and buffs end at the next periodic update."""

import pytest
from sc2.ids.ability_id import AbilityId

from hbot.sim import action_results
from hbot.sim.state import UPDATE_PERIOD
from tests.sim.scenario import create_scenario


def create_caster(type_name, *other_units, **keys):
    """Return the scenario, player 1's caster at (20, 20) with 200 energy if it has any, and `other_units`."""
    scenario = create_scenario((1, type_name, 20, 20), *other_units, **keys)
    scenario.units[0].state.energy = scenario.tables.units[type_name]["max_energy"]
    return scenario, *scenario.units


def measure_speed(scenario, unit, loops=8):
    """Return the cells per second of a unit that is ordered north."""
    unit.command(AbilityId.MOVE, (unit.position[0], 60))
    start = unit.position
    scenario.advance(loops)
    return unit.get_distance(start) * 16 / loops


def assert_buff_lasts(scenario, unit, name, loops):
    scenario.wait_until(lambda: name in unit.buff_names)
    assert loops <= scenario.wait_until(lambda: name not in unit.buff_names) <= loops + UPDATE_PERIOD


@pytest.mark.parametrize(
    ("type_name", "buff", "cost"), [("Marine", "Stimpack", 10), ("Marauder", "StimpackMarauder", 20)]
)
def test_stim_costs_health_and_raises_speed_and_attack_rate(type_name, buff, cost):
    damage = []
    for is_stimmed in (False, True):
        scenario, unit, target = create_caster(type_name, (2, "Ultralisk", 24, 20))
        assert unit.try_command(AbilityId.EFFECT_STIM) == action_results.NOT_UNLOCKED
        scenario.grant_upgrades(1, "Stimpack")
        if is_stimmed:
            unit.command(AbilityId.EFFECT_STIM)
        scenario.advance(224)
        damage.append(target.damage)
    assert (unit.damage, measure_speed(scenario, unit)) == (cost, pytest.approx(2.25 * 1.5))
    assert damage[1] / damage[0] == pytest.approx(1.45, abs=0.15)
    scenario.advance(16)
    assert buff not in unit.buff_names


@pytest.mark.parametrize(("type_name", "factor"), [("Roach", 0.5), ("Ultralisk", 1)])
def test_concussive_shells_slow_all_but_massive_units(type_name, factor):
    scenario, _, target = create_caster("Marauder", (2, type_name, 24, 20), upgrades=["PunisherGrenades"])
    scenario.wait_until(lambda: target.damage)
    scenario.advance(1)
    assert measure_speed(scenario, target) == pytest.approx(
        factor * scenario.tables.units[type_name]["speed"]
    )


def test_mule_falls_mines_25_a_trip_and_expires():
    scenario, orbital, field = create_caster("OrbitalCommand", (0, "MineralField", 28, 20.5), minerals=0)
    orbital.command(AbilityId.CALLDOWNMULE_CALLDOWNMULE, field)
    assert orbital.state.energy == 150
    assert scenario.wait_until(lambda: scenario.find_units("MULE")) == 64
    (mule,) = scenario.find_units("MULE")
    assert scenario.wait_until(lambda: not mule.is_alive, step=8) == pytest.approx(1440, abs=8)
    assert scenario.players[1].minerals in (200, 225, 250)


def test_scan_reveals_and_detects_within_13():
    enemies = (2, "RoachBurrowed", 50, 62), (2, "Roach", 50, 36)
    scenario, orbital, burrowed, distant = create_caster("OrbitalCommand", *enemies, fog=True)
    orbital.command(AbilityId.SCANNERSWEEP_SCAN, (50, 50))
    assert scenario.wait_until(lambda: burrowed.is_targetable_by(1)) <= UPDATE_PERIOD
    assert not distant.is_targetable_by(1)
    assert scenario.wait_until(lambda: not burrowed.is_targetable_by(1)) == pytest.approx(196, abs=8)


def test_supply_drop_adds_8_supply():
    scenario, orbital, depot = create_caster("OrbitalCommand", (1, "SupplyDepot", 30, 30))
    orbital.command(AbilityId.SUPPLYDROP_SUPPLYDROP, depot)
    assert scenario.wait_until(lambda: scenario.get_supply(1)[1] == 15 + 8 + 8) == 64
    assert depot.health == 500


def test_repair_takes_repair_time_and_quarter_of_cost():
    scenario, scv, tank = create_caster("SCV", (1, "SiegeTank", 21.5, 20), minerals=100, vespene=100)
    tank.state.damage_taken = 140  # 80% of its health.
    scv.command(AbilityId.EFFECT_REPAIR, tank)
    assert scenario.wait_until(lambda: not tank.damage) == pytest.approx(0.8 * 45 * 16, abs=3)
    assert (scenario.players[1].minerals, scenario.players[1].vespene) == pytest.approx((70, 75), abs=1)


@pytest.mark.parametrize("is_ordered", [False, True])
def test_medivac_heals_9_a_second(is_ordered):
    scenario, medivac, marauder = create_caster("Medivac", (1, "Marauder", 23, 20))
    marauder.state.damage_taken, medivac.state.energy = 120, 100
    if is_ordered:
        medivac.command(AbilityId.MEDIVACHEAL_HEAL, marauder)
    scenario.advance(160)
    assert marauder.health == pytest.approx(5 + 90, abs=4.5)
    assert medivac.state.energy == pytest.approx(100 - 90 * 0.33 + 5.6, abs=2)


def test_medivac_boost_raises_speed():
    scenario, medivac = create_caster("Medivac")
    medivac.command(AbilityId.EFFECT_MEDIVACIGNITEAFTERBURNERS)
    assert measure_speed(scenario, medivac) == pytest.approx(2.5 * 1.7)
    assert medivac.try_command(AbilityId.EFFECT_MEDIVACIGNITEAFTERBURNERS) == action_results.COOLDOWN


def test_bunker_holds_four_marines_and_adds_range():
    marines = [(1, "Marine", 16, 18 + index) for index in range(5)]
    scenario, bunker, target, *marines = create_caster("Bunker", (2, "Ultralisk", 29, 20.5), *marines)
    for marine in marines:
        marine.command(AbilityId.SMART, bunker)
    scenario.advance(60)
    assert sum(not marine.is_targetable_by(2) for marine in marines) == 4
    assert target.damage > 0
    bunker.command(AbilityId.UNLOADALL)
    scenario.advance(1)
    assert all(marine.is_targetable_by(2) for marine in marines)


@pytest.mark.parametrize("type_name", ["Medivac", "WarpPrism", "OverlordTransport"])
def test_transport_carries_8_slots_and_unloads_one_unit_a_second(type_name):
    roaches = [(1, "Roach", 18 + index, 22) for index in range(5)]
    scenario, transport, *roaches = create_caster(type_name, *roaches)
    for roach in roaches[:4]:
        transport.command(AbilityId.LOAD, roach, queue=True)
    scenario.advance(40)
    assert transport.try_command(AbilityId.LOAD, roaches.pop()) == action_results.INVALID_TARGET
    transport.command(AbilityId.UNLOADALLAT, (26, 20))
    scenario.wait_until(lambda: roaches[0].is_targetable_by(2))
    assert scenario.wait_until(lambda: roaches[3].is_targetable_by(2)) == 48
    assert max(roach.get_distance((26, 20)) for roach in roaches) < 2
    assert scenario.players[1].error_count == 0


def test_passengers_die_with_transport_and_survive_bunker():
    others = (1, "Marine", 20, 21), (1, "Bunker", 30.5, 20.5), (1, "Marine", 30, 23)
    scenario, medivac, passenger, bunker, garrison = create_caster("Medivac", *others)
    medivac.command(AbilityId.LOAD, passenger)
    bunker.command(AbilityId.LOAD, garrison)
    scenario.advance(24)
    medivac.kill()
    bunker.kill()
    scenario.advance(2)
    assert (passenger.is_alive, garrison.is_targetable_by(2), scenario.get_supply(1)[0]) == (False, True, 1)


def test_tank_sieges_fires_from_13_and_unsieges():
    scenario, tank, target = create_caster("SiegeTank", (2, "Roach", 34, 20))
    tank.command(AbilityId.SIEGEMODE_SIEGEMODE)
    assert 65 <= scenario.wait_until(lambda: tank.type_name == "SiegeTankSieged") <= 73
    scenario.wait_until(lambda: target.damage, timeout=16)
    assert target.damage == 69
    tank.command(AbilityId.UNSIEGE_UNSIEGE)
    assert 57 <= scenario.wait_until(lambda: tank.type_name == "SiegeTank") <= 65


def test_kd8_charge_damages_and_knocks_back():
    scenario, reaper, target = create_caster("Reaper", (2, "Roach", 25, 20))
    reaper.command(AbilityId.KD8CHARGE_KD8CHARGE, (24, 20))
    reaper.command(AbilityId.MOVE, (5, 20), queue=True)
    assert 32 <= scenario.wait_until(lambda: target.damage) <= 42
    assert (target.damage, target.position) == (5, pytest.approx((27, 20)))


def test_reaper_regenerates_only_out_of_combat():
    scenario, reaper, marine = create_caster("Reaper", (2, "Marine", 24, 20))
    scenario.wait_until(lambda: reaper.damage)
    marine.kill()
    scenario.advance(150)
    assert reaper.damage == 6
    scenario.advance(80)
    assert reaper.damage == 0


def test_lock_on_autocasts_holds_distance_and_breaks_at_15():
    scenario, cyclone, target = create_caster("Cyclone", (2, "Ultralisk", 29, 20))
    cyclone.command(AbilityId.ATTACK, (40, 20))
    scenario.wait_until(lambda: "LockOn" in target.buff_names)
    scenario.advance(136)
    assert target.damage == 200
    assert cyclone.get_distance(target) > 6.5
    cyclone.command(AbilityId.MOVE, (2, 20))
    scenario.wait_until(lambda: "LockOn" not in target.buff_names)
    assert cyclone.get_distance(target) - 1.75 == pytest.approx(16, abs=1)


def test_widow_mine_autocasts_with_splash_and_reloads():
    enemies = (2, "Ultralisk", 24, 20), (2, "Roach", 25.6, 20)
    scenario, mine, target, bystander = create_caster("WidowMine", *enemies)
    mine.command(AbilityId.BURROWDOWN)
    scenario.wait_until(lambda: target.damage)
    assert (target.damage, bystander.damage) == (125, 40)
    assert scenario.wait_until(lambda: target.damage == 250, step=8) == 640


def test_liberator_attacks_only_its_zone():
    enemies = (2, "Ultralisk", 29, 20), (2, "Roach", 17, 20)
    scenario, liberator, inside, outside = create_caster("Liberator", *enemies)
    liberator.command(AbilityId.MORPH_LIBERATORAGMODE, (25, 20))
    assert scenario.wait_until(lambda: liberator.type_name == "LiberatorAG") == pytest.approx(65, abs=1)
    scenario.advance(20)
    assert (inside.damage, outside.damage) == (73, 0)


@pytest.mark.parametrize(
    ("type_name", "upgrade"), [("Banshee", "BansheeCloak"), ("Ghost", "PersonalCloaking")]
)
def test_cloak_hides_until_energy_is_drained(type_name, upgrade):
    scenario, unit = create_caster(type_name, upgrades=[upgrade])
    unit.command(AbilityId.BEHAVIOR_CLOAKON)
    scenario.advance(1)
    assert (unit.is_targetable_by(2), unit.state.energy) == (False, pytest.approx(175, abs=0.5))
    unit.state.energy = 9.14  # 10 seconds' worth.
    assert scenario.wait_until(lambda: unit.is_targetable_by(2)) == pytest.approx(165, abs=12)


def test_emp_drains_shields_and_energy_and_reveals():
    enemies = (2, "Nexus", 31.5, 20.5), (2, "Observer", 29, 20)
    scenario, ghost, nexus, observer = create_caster("Ghost", *enemies)
    ghost.command(AbilityId.EMP_EMP, (29, 20))
    scenario.advance(9)
    assert (nexus.shields, observer.shields, observer.is_targetable_by(1)) == (900, 0, True)
    assert nexus.state.energy < 1


def test_snipe_channels_and_ignores_armor():
    scenario, ghost, target = create_caster("Ghost", (2, "Ultralisk", 30, 20))
    ghost.command(AbilityId.EFFECT_GHOSTSNIPE, target)
    assert scenario.wait_until(lambda: target.damage) == pytest.approx(33, abs=1)
    assert (target.damage, ghost.state.energy) == (130, pytest.approx(150, abs=0.5))


def test_yamato_channels_and_deals_240():
    upgrades = ["BattlecruiserEnableSpecializations"]
    scenario, cruiser, target = create_caster("Battlecruiser", (2, "Ultralisk", 31, 20), upgrades=upgrades)
    cruiser.command(AbilityId.YAMATO_YAMATOGUN, target)
    assert scenario.wait_until(lambda: target.damage) == pytest.approx(49, abs=1)
    assert target.damage == 240
    assert cruiser.try_command(AbilityId.YAMATO_YAMATOGUN, target) == action_results.COOLDOWN


def test_tactical_jump_teleports():
    scenario, cruiser = create_caster("Battlecruiser")
    cruiser.command(AbilityId.EFFECT_TACTICALJUMP, (55, 55))
    assert scenario.wait_until(lambda: cruiser.position != (20, 20)) == pytest.approx(110, abs=2)
    assert cruiser.position == (55, 55)


def test_auto_turret_fires_and_expires():
    scenario, raven, target = create_caster("Raven", (2, "Ultralisk", 27, 20))
    raven.command(AbilityId.BUILDAUTOTURRET_AUTOTURRET, (22, 20))
    scenario.wait_until(lambda: scenario.find_units("AutoTurret"))
    assert scenario.wait_until(lambda: not scenario.find_units("AutoTurret")) == pytest.approx(180, abs=4)
    assert target.damage >= 160


def test_interference_matrix_disarms():
    others = (2, "SiegeTankSieged", 28, 20), (1, "Ultralisk", 28, 30)
    scenario, raven, tank, target = create_caster("Raven", *others, upgrades=["InterferenceMatrix"])
    raven.command(AbilityId.EFFECT_INTERFERENCEMATRIX, tank)
    assert scenario.wait_until(lambda: target.damage) == pytest.approx(250, abs=10)


def test_anti_armor_missile_lowers_armor_by_2():
    others = (2, "Ultralisk", 28, 20), (1, "Marine", 28, 34)
    scenario, raven, target, marine = create_caster("Raven", *others)
    raven.command(AbilityId.EFFECT_ANTIARMORMISSILE, target)
    marine.command(AbilityId.ATTACK, target)
    scenario.wait_until(lambda: target.damage)
    assert target.damage == 6


def test_chrono_boost_trains_probe_in_181():
    scenario, nexus = create_caster("Nexus")
    nexus.command(AbilityId.EFFECT_CHRONOBOOSTENERGYCOST, nexus)
    scenario.advance(2)
    nexus.command(AbilityId.NEXUSTRAIN_PROBE)
    assert scenario.wait_until(lambda: scenario.find_units("Probe")) == pytest.approx(181, abs=2)


def test_energy_recharge_gives_100_and_has_shared_cooldown():
    scenario, nexus, sentry, other_nexus = create_caster("Nexus", (1, "Sentry", 26, 20), (1, "Nexus", 32, 20))
    nexus.command(AbilityId.ENERGYRECHARGE_ENERGYRECHARGE, sentry)
    scenario.advance(32)
    assert sentry.state.energy == pytest.approx(151, abs=0.5)
    assert other_nexus.try_command(AbilityId.ENERGYRECHARGE_ENERGYRECHARGE, sentry) == action_results.COOLDOWN


def test_mass_recall_teleports_units_in_radius():
    scenario, nexus, inside, outside = create_caster("Nexus", (1, "Zealot", 52, 50), (1, "Zealot", 54, 50))
    nexus.command(AbilityId.EFFECT_MASSRECALL_NEXUS, (50, 50))
    assert scenario.wait_until(lambda: inside.get_distance(nexus) < 5) == 80
    assert outside.position == (54, 50)


@pytest.mark.parametrize(("pylon_x", "loops"), [(24, 81), (50, 256)])
def test_warp_in_is_faster_near_gate_and_starts_cooldown(pylon_x, loops):
    pylons = (1, "Pylon", 20, 24), (1, "Pylon", pylon_x, 20)
    scenario, gate, *_ = create_caster("WarpGate", *pylons, minerals=500)
    assert gate.try_command(AbilityId.WARPGATETRAIN_ZEALOT, (40, 40)) == action_results.NO_POWER
    gate.command(AbilityId.WARPGATETRAIN_ZEALOT, (pylon_x + 4, 18))
    scenario.advance(1)
    (zealot,) = scenario.find_units("Zealot")
    assert scenario.wait_until(lambda: zealot.build_progress == 1) == loops - 1
    scenario.advance(447 - loops)
    assert gate.try_command(AbilityId.WARPGATETRAIN_ZEALOT, (24, 24)) == action_results.COOLDOWN
    scenario.advance(1)
    gate.command(AbilityId.WARPGATETRAIN_ZEALOT, (24, 24))


def test_gateway_becomes_warp_gate_automatically():
    scenario, gate, _ = create_caster("Gateway", (1, "Pylon", 20, 24), upgrades=["WarpGateResearch"])
    assert scenario.wait_until(lambda: gate.type_name == "WarpGate") == pytest.approx(164, abs=4)


def test_shield_battery_restores_36_a_second():
    scenario, _, archon, _ = create_caster("ShieldBattery", (1, "Archon", 25, 20), (1, "Pylon", 20, 24))
    archon.state.shield_damage, archon.state.last_damage_time = 300, 0
    scenario.advance(64)
    assert archon.shields == pytest.approx(50 + 144, abs=18)


def test_charge_autocasts_within_4():
    loops = []
    for upgrades in ([], ["Charge"]):
        scenario, zealot, target = create_caster("Zealot", (2, "Roach", 25, 20), upgrades=upgrades)
        loops.append(scenario.wait_until(lambda target=target: target.damage))
    assert "Charging" in zealot.buff_names
    assert loops[1] < 0.6 * loops[0]


@pytest.mark.parametrize(
    ("type_name", "upgrade"), [("Stalker", "BlinkTech"), ("DarkTemplar", "DarkTemplarBlinkUpgrade")]
)
def test_blink_teleports_8_cells(type_name, upgrade):
    scenario, unit = create_caster(type_name, upgrades=[upgrade])
    unit.command(AbilityId.EFFECT_BLINK, (28, 20))
    scenario.advance(2)
    assert unit.position == (28, 20)
    assert unit.try_command(AbilityId.EFFECT_BLINK, (20, 20)) == action_results.COOLDOWN


def test_adept_keeps_its_order_and_teleports_to_shade():
    scenario, adept = create_caster("Adept")
    adept.command(AbilityId.MOVE, (20, 60))
    adept.command(AbilityId.ADEPTPHASESHIFT_ADEPTPHASESHIFT, (50, 20))
    scenario.advance(8)
    assert adept.order_names == ["MOVE_MOVE"]
    assert scenario.wait_until(lambda: adept.get_distance((50, 20)) < 1) == pytest.approx(160, abs=8)


def test_barrier_absorbs_damage_and_has_cooldown():
    marauders = [(2, "Marauder", 26, y) for y in (18, 20, 22)]
    scenario, immortal, *marauders = create_caster("Immortal", *marauders)
    scenario.wait_until(lambda: "Barrier" in immortal.buff_names)
    damage = immortal.damage
    scenario.advance(36)
    assert immortal.damage == damage > 0
    scenario.wait_until(lambda: immortal.damage > damage)
    scenario.advance(24)
    assert not immortal.buff_names


def test_guardian_shield_lowers_ranged_damage_by_2():
    scenario, sentry, ally, marine = create_caster("Sentry", (1, "Roach", 24, 20), (2, "Marine", 34, 20))
    sentry.command(AbilityId.GUARDIANSHIELD_GUARDIANSHIELD)
    marine.command(AbilityId.ATTACK, ally)
    scenario.wait_until(lambda: ally.damage)
    assert ally.damage == 3


def test_force_field_blocks_corridor_until_it_expires():
    terrain = "\n".join(("." if y in (19, 20) or y > 22 else "#") * 64 for y in range(63, -1, -1))
    scenario, sentry, roach = create_caster("Sentry", (1, "Roach", 32, 20), terrain=terrain)
    sentry.command(AbilityId.FORCEFIELD_FORCEFIELD, (28, 20))
    roach.command(AbilityId.MOVE, (22, 20))
    assert 240 < scenario.wait_until(lambda: roach.position[0] < 28) < 280


def test_storm_deals_80_to_both_players():
    others = (2, "Ultralisk", 29, 20), (1, "Overlord", 29, 20), (2, "Roach", 32, 20)
    scenario, templar, *others = create_caster("HighTemplar", *others, upgrades=["PsiStormTech"])
    templar.command(AbilityId.PSISTORM_PSISTORM, (29, 20))
    templar.command(AbilityId.HOLDPOSITION, queue=True)
    scenario.advance(100)
    assert [unit.damage for unit in others] == [80, 80, 0]


def test_feedback_converts_energy_to_damage():
    scenario, templar, medivac = create_caster("HighTemplar", (2, "Medivac", 29, 20))
    templar.command(AbilityId.FEEDBACK_FEEDBACK, medivac)
    scenario.advance(2)
    assert (medivac.damage, medivac.state.energy) == (pytest.approx(25, abs=0.2), 0)


def test_two_templar_merge_in_192():
    scenario, *templar = create_caster("HighTemplar", (1, "DarkTemplar", 24, 20))
    for unit in templar:
        unit.command(AbilityId.MORPH_ARCHON)
    scenario.wait_until(lambda: scenario.find_units("Archon"))
    (archon,) = scenario.find_units()
    assert scenario.wait_until(lambda: archon.build_progress == 1) == 192
    assert (archon.shields, scenario.get_supply(1)[0]) == (350, 4)


def test_graviton_beam_lifts_target_for_air_weapons():
    scenario, phoenix, target, _ = create_caster("Phoenix", (2, "Queen", 24, 20), (1, "Phoenix", 22, 24))
    phoenix.command(AbilityId.GRAVITONBEAM_GRAVITONBEAM, target)
    assert_buff_lasts(scenario, target, "GravitonBeam", 160)
    assert (phoenix.damage, target.damage) == (0, pytest.approx(70, abs=10))


def test_oracle_attacks_only_with_pulsar_beam():
    scenario, oracle, target = create_caster("Oracle", (2, "Ultralisk", 24, 20))
    scenario.advance(16)
    assert target.damage == 0
    oracle.command(AbilityId.BEHAVIOR_PULSARBEAMON)
    scenario.advance(160)
    assert target.damage > 100
    assert oracle.state.energy == pytest.approx(175 - 14.4, abs=1)


def test_revelation_reveals_cloaked_unit_in_fog():
    scenario, oracle, target = create_caster("Oracle", (2, "RoachBurrowed", 37, 20), fog=True)
    oracle.command(AbilityId.ORACLEREVELATION_ORACLEREVELATION, (32, 20))
    assert scenario.wait_until(lambda: target.is_targetable_by(1)) <= 9
    assert scenario.wait_until(lambda: not target.is_targetable_by(1), step=8) == pytest.approx(448, abs=16)


def test_prismatic_alignment_adds_damage_and_slows():
    scenario, void_ray, target = create_caster("VoidRay", (2, "Roach", 24, 20))
    void_ray.command(AbilityId.EFFECT_VOIDRAYPRISMATICALIGNMENT)
    scenario.wait_until(lambda: target.damage)
    assert (target.damage, measure_speed(scenario, void_ray)) == (6 + 4 + 6 - 1, pytest.approx(2.75 * 0.75))


def test_purification_nova_explodes_after_3_seconds():
    scenario, disruptor, target = create_caster("Disruptor", (2, "Ultralisk", 30, 20))
    disruptor.command(AbilityId.EFFECT_PURIFICATIONNOVA, (30, 20))
    assert scenario.wait_until(lambda: target.damage) == pytest.approx(54, abs=6)
    assert target.damage == 100


def test_building_interceptors_is_unsupported():
    _, carrier = create_caster("Carrier")
    assert carrier.try_command(AbilityId.BUILD_INTERCEPTORS) == action_results.UNSUPPORTED


def test_injects_queue_and_add_3_larvae_each():
    scenario, queen, hatchery = create_caster("Queen", (1, "Hatchery", 24.5, 20.5))
    scenario.advance(3 * 240)
    for _ in range(2):
        queen.command(AbilityId.EFFECT_INJECTLARVA, hatchery, queue=True)
    for count in (6, 9):
        loops = scenario.wait_until(lambda count=count: len(scenario.find_units("Larva")) == count, step=8)
        assert loops == pytest.approx(648, abs=16)


def test_queen_builds_tumor_that_spreads_once():
    scenario, queen, _ = create_caster("Queen", (1, "Hatchery", 14.5, 20.5))
    assert queen.try_command(AbilityId.BUILD_CREEPTUMOR, (40.5, 20.5)) == action_results.NO_CREEP
    queen.command(AbilityId.BUILD_CREEPTUMOR, (24.5, 20.5))
    scenario.wait_until(lambda: scenario.find_units("CreepTumorQueen"))
    (tumor,) = scenario.find_units("CreepTumorQueen")
    assert queen.state.energy == pytest.approx(175, abs=0.5)
    assert scenario.wait_until(lambda: tumor.type_name == "CreepTumorBurrowed") == pytest.approx(240, abs=1)
    assert tumor.try_command(AbilityId.BUILD_CREEPTUMOR, (29.5, 20.5)) == action_results.COOLDOWN
    scenario.advance(304)
    assert tumor.try_command(AbilityId.BUILD_CREEPTUMOR, (8.5, 20.5)) == action_results.OUT_OF_RANGE
    tumor.command(AbilityId.BUILD_CREEPTUMOR, (29.5, 20.5))
    scenario.advance(1000)
    assert len(scenario.find_units("CreepTumorBurrowed")) == 2
    assert tumor.try_command(AbilityId.BUILD_CREEPTUMOR, (24.5, 24.5)) == action_results.COOLDOWN


def test_transfusion_heals_75_and_then_50():
    scenario, queen, target = create_caster("Queen", (1, "Ultralisk", 25, 20))
    target.state.damage_taken = 300
    queen.command(AbilityId.TRANSFUSION_TRANSFUSION, target)
    scenario.advance(2)
    assert target.damage == 225
    scenario.advance(200)
    assert target.damage == pytest.approx(175, abs=2.5)


def test_bile_damages_both_players_after_delay():
    scenario, ravager, *others = create_caster("Ravager", (2, "Overlord", 29, 20), (1, "Roach", 29, 20))
    ravager.command(AbilityId.EFFECT_CORROSIVEBILE, (29, 20))
    assert scenario.wait_until(lambda: others[0].damage) == pytest.approx(49, abs=1)
    assert [unit.damage for unit in others] == [60, 60]


def test_fungal_growth_slows_and_deals_25():
    scenario, infestor, target = create_caster("Infestor", (2, "Roach", 29, 20))
    infestor.command(AbilityId.FUNGALGROWTH_FUNGALGROWTH, (29, 20))
    scenario.wait_until(lambda: target.buff_names)
    assert measure_speed(scenario, target) == pytest.approx(2.25 * 0.25)
    scenario.advance(80)
    assert target.damage == 25


def test_neural_parasite_transfers_unit_and_its_supply():
    scenario, infestor, target = create_caster(
        "Infestor", (2, "Ultralisk", 28, 20), upgrades=["NeuralParasite"]
    )
    infestor.command(AbilityId.NEURALPARASITE_NEURALPARASITE, target)
    scenario.wait_until(lambda: target.owner == 1)
    target.command(AbilityId.MOVE, (28, 24))
    assert_buff_lasts(scenario, target, "NeuralParasite", 240)
    assert (target.owner, target.position, scenario.get_supply(2)[0]) == (2, (28, 24), 6)


def test_blinding_cloud_reduces_range_to_melee():
    others = (2, "SiegeTankSieged", 29, 20), (1, "Ultralisk", 29, 30)
    scenario, viper, _, target = create_caster("Viper", *others)
    viper.command(AbilityId.BLINDINGCLOUD_BLINDINGCLOUD, (29, 20))
    assert scenario.wait_until(lambda: target.damage) == pytest.approx(140, abs=10)


def test_locusts_attack_and_expire():
    scenario, host, target = create_caster("SwarmHostMP", (2, "CommandCenter", 40.5, 20.5))
    host.command(AbilityId.EFFECT_SPAWNLOCUSTS, (40, 20))
    scenario.advance(2)
    assert len(scenario.find_units("LocustMP")) == 2
    assert scenario.wait_until(lambda: not scenario.find_units("LocustMP"), step=8) == pytest.approx(
        404, abs=8
    )
    assert target.damage > 200


def test_caustic_spray_intensifies_after_6_seconds():
    scenario, corruptor, target = create_caster("Corruptor", (2, "CommandCenter", 27.5, 20.5))
    corruptor.command(AbilityId.CAUSTICSPRAY_CAUSTICSPRAY, target)
    scenario.advance(112)
    damage = target.damage
    scenario.advance(64)
    assert (damage, target.damage - damage) == (pytest.approx(36, abs=7), 100)


def test_frenzy_doubles_speed():
    scenario, hydralisk = create_caster("Hydralisk", upgrades=["Frenzy"])
    hydralisk.command(AbilityId.HYDRALISKFRENZY_HYDRALISKFRENZY)
    assert measure_speed(scenario, hydralisk) == pytest.approx(4.5)
