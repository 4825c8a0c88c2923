"""The fields, commands and queries that need the units of the full game."""

import pytest
from s2clientprotocol import error_pb2, raw_pb2, score_pb2
from sc2.ids.ability_id import AbilityId
from sc2.ids.buff_id import BuffId
from sc2.ids.effect_id import EffectId
from sc2.ids.unit_typeid import UnitTypeId
from sc2.ids.upgrade_id import UpgradeId

from hbot.game import maps
from tests.server.clients import build_command, start_duel, step_both, to_point
from tests.server.test_observation import (
    RECENT_CAPTURE,
    get_nonzero_fields,
    load_observation,
    needs_recent_capture,
)

A, U = AbilityId, UnitTypeId


async def start_with_units(*spawns):
    """Return player 1's client, both clients, and the units of each (type, position, count) of `spawns`."""
    first, _ = clients = await start_duel()
    await first.debug(game_state="gas")
    for spawn in spawns:
        await first.create(*spawn)
    await step_both(clients)
    return first, clients, *[await first.get_units(spawn[0]) for spawn in spawns]


async def list_abilities(client, unit):
    [entry] = (await client.request(query={"abilities": [{"unit_tag": unit.tag}]})).abilities
    return {AbilityId(ability.ability_id) for ability in entry.abilities}


async def check_placement(client, ability, position):
    placements = [{"ability_id": ability.value, "target_pos": to_point(position)}]
    response = await client.request(query={"placements": placements, "ignore_resource_requirements": True})
    return error_pb2.ActionResult.Name(response.placements[0].result)


@needs_recent_capture
async def test_first_observation_matches_capture():
    first, _ = await start_duel(maps.load_map("Melee"))
    expected, actual = load_observation(RECENT_CAPTURE), (await first.observe()).observation
    assert get_nonzero_fields(actual.score) == get_nonzero_fields(expected.score)
    assert get_nonzero_fields(actual.player_common) == get_nonzero_fields(expected.player_common)
    for unit_type in (U.COMMANDCENTER, U.SCV):
        units = [
            next(unit for unit in o.raw_data.units if unit.unit_type == unit_type.value)
            for o in (actual, expected)
        ]
        assert len({(len(unit.orders), len(unit.rally_targets)) for unit in units}) == 1
        for unit in units:
            for name in ("tag", "pos", "facing", "is_on_screen", "orders", "rally_targets"):
                unit.ClearField(name)
        assert get_nonzero_fields(units[0]) == get_nonzero_fields(units[1])


async def test_zerg_eggs_show_progress_and_take_larvae():
    first, _ = clients = await start_duel(maps.load_map("Melee"), ("Zerg", "Protoss"))
    assert (await first.observe()).observation.player_common.larva_count == 3
    assert await first.command(A.LARVATRAIN_DRONE, await first.get_units(U.LARVA)) == "Success"
    await step_both(clients, 136)
    [egg], observation = await first.get_units(U.EGG), (await first.observe()).observation
    assert (egg.orders[0].ability_id, egg.orders[0].progress) == (
        A.LARVATRAIN_DRONE.value,
        pytest.approx(0.5, abs=0.02),
    )
    common, food_used = observation.player_common, observation.score.score_details.food_used
    assert (common.larva_count, common.food_used, common.food_workers, food_used.economy) == (2, 13, 12, 13)


async def test_reactor_has_tag_and_trains_two_units():
    first, clients, barracks, _ = await start_with_units(
        (U.BARRACKS, (20.5, 20.5)), (U.SUPPLYDEPOT, (20, 10))
    )
    assert await first.command(A.BUILD_REACTOR, barracks) == "Success"
    await step_both(clients, 400)
    assert (await first.get_units(U.BARRACKS))[0].orders[0].progress == pytest.approx(0.5, abs=0.02)
    await step_both(clients, 416)
    assert await first.act(*[build_command(A.BARRACKSTRAIN_MARINE, barracks)] * 3) == ["Success"] * 3
    await step_both(clients, 200)
    [host], [reactor] = await first.get_units(U.BARRACKS), await first.get_units(U.BARRACKSREACTOR)
    assert host.add_on_tag == reactor.tag
    assert [order.progress for order in host.orders] == pytest.approx([0.5, 0.5, 0], abs=0.02)


async def test_passengers_are_listed_only_in_their_transport():
    first, clients, bunkers, marines = await start_with_units(
        (U.BUNKER, (20.5, 20.5)), (U.MARINE, (24, 20), 2)
    )
    assert await first.command(A.SMART, marines, bunkers[0]) == "Success"
    await step_both(clients, 64)
    [bunker] = await first.get_units(U.BUNKER)
    assert [(unit.tag, unit.health) for unit in bunker.passengers] == [(unit.tag, 45) for unit in marines]
    assert (bunker.cargo_space_taken, bunker.cargo_space_max, await first.get_units(U.MARINE)) == (2, 4, [])
    assert (await first.observe()).observation.player_common.army_count == 2


async def test_power_shields_energy_and_buffs():
    first, clients, [nexus], [forge], [pylon] = await start_with_units(
        (U.NEXUS, (20.5, 30.5)), (U.FORGE, (20.5, 20.5)), (U.PYLON, (24, 20))
    )
    [source] = (await first.get_raw_data()).player.power_sources
    assert (source.tag, source.radius, forge.is_powered, forge.shield_max) == (pylon.tag, 6.5, True, 400)
    await first.set_value(nexus, "Energy", 120)
    await first.set_value(forge, "Shields", 10)
    await first.set_value(forge, "Life", 70)
    assert await first.command(A.EFFECT_CHRONOBOOSTENERGYCOST, [nexus], forge) == "Success"
    await first.kill([pylon])
    await step_both(clients)
    [nexus], [forge] = await first.get_units(U.NEXUS), await first.get_units(U.FORGE)
    assert (nexus.energy, forge.shield, forge.health) == pytest.approx((70, 10, 70), abs=2.5)
    assert (forge.buff_ids, forge.is_powered) == ([BuffId.CHRONOBOOSTENERGYCOST.value], False)
    assert 0 < forge.buff_duration_remain < forge.buff_duration_max == 448


async def test_upgrade_has_id_level_and_score():
    first, clients, bays, _ = await start_with_units((U.ENGINEERINGBAY, (20.5, 20.5)), (U.MARINE, (24, 20)))
    initial_score = (await first.observe()).observation.score.score
    assert await first.command(A.RESEARCH_TERRANINFANTRYWEAPONS, bays) == "Success"
    for _ in range(2):  # The Melee score includes research in progress.
        await step_both(clients, 1300)
        observation = (await first.observe()).observation
        assert (observation.score.score_type, observation.score.score) == (
            score_pb2.Score.Melee,
            initial_score,
        )
    assert observation.raw_data.player.upgrade_ids == [UpgradeId.TERRANINFANTRYWEAPONSLEVEL1.value]
    assert observation.score.score_details.used_vespene.upgrade == 100
    assert (await first.get_units(U.MARINE))[0].attack_upgrade_level == 1


async def test_fight_shows_target_cooldown_death_and_kill_score():
    first, clients, _ = await start_with_units((U.MARINE, (30, 30), 4))
    await first.create(U.STALKER, (34, 30), owner=2)
    await step_both(clients, 24)
    [stalker], marines = await first.get_units(U.STALKER), await first.get_units(U.MARINE)
    assert {marine.engaged_target_tag for marine in marines} == {stalker.tag}
    assert any(marine.weapon_cooldown > 0 for marine in marines)
    await step_both(clients, 160)
    own, enemy = [(await client.observe()).observation for client in clients]
    assert stalker.tag in {*own.raw_data.event.dead_units} & {*enemy.raw_data.event.dead_units}
    details = own.score.score_details
    assert (details.killed_value_units, details.killed_minerals.army) == (175, 125)
    assert enemy.score.score_details.lost_vespene.army == 50
    assert not (await first.get_raw_data()).event.dead_units


async def test_scan_and_liberator_zone_are_effects():
    first, clients, orbitals, liberators = await start_with_units(
        (U.ORBITALCOMMAND, (20.5, 20.5)), (U.LIBERATOR, (14, 30))
    )
    assert await first.command(A.SCANNERSWEEP_SCAN, orbitals, (50, 50)) == "Success"
    assert await first.command(A.MORPH_LIBERATORAGMODE, liberators, (17, 30)) == "Success"
    await step_both(clients, 128)
    own, enemy = [
        {
            EffectId(effect.effect_id): (effect.pos[0].x, effect.alliance)
            for effect in (await client.get_raw_data()).effects
        }
        for client in clients
    ]
    assert own == {
        EffectId.SCANNERSWEEP: (50, raw_pb2.Self),
        EffectId.LIBERATORTARGETMORPHPERSISTENT: (17, raw_pb2.Self),
    }
    assert enemy == {EffectId.SCANNERSWEEP: (50, raw_pb2.Enemy)}


async def test_one_unit_of_group_builds_and_shows_placeholder():
    first, clients, workers = await start_with_units((U.SCV, (16, 16), 3))
    assert await first.command(A.TERRANBUILD_SUPPLYDEPOT, workers, (30, 30)) == "Success"
    await step_both(clients)
    [placeholder] = await first.get_units(U.SUPPLYDEPOT)
    assert (placeholder.display_type, placeholder.pos.x, placeholder.tag) == (raw_pb2.Placeholder, 30, 0)
    assert sum(len(worker.orders) for worker in await first.get_units(U.SCV)) == 1


async def test_all_units_of_group_siege():
    first, clients, tanks = await start_with_units((U.SIEGETANK, (20, 20), 3))
    assert await first.command(A.SIEGEMODE_SIEGEMODE, tanks) == "Success"
    await step_both(clients, 96)
    assert len(await first.get_units(U.SIEGETANKSIEGED)) == 3


async def test_nearest_caster_with_energy_casts():
    first, clients, sentries, *_ = await start_with_units(*[(U.SENTRY, (x, 20)) for x in (20, 22, 24)])
    await first.set_value(sentries[2], "Energy", 0)
    assert await first.command(A.FORCEFIELD_FORCEFIELD, sentries, (27, 20)) == "Success"
    await step_both(clients, 32)
    assert [sentry.energy > 40 for sentry in await first.get_units(U.SENTRY)] == [True, False, False]


async def test_templar_merge_in_pairs():
    first, clients, templar = await start_with_units((U.HIGHTEMPLAR, (20, 20), 3))
    assert await first.command(A.MORPH_ARCHON, templar) == "Success"
    await step_both(clients, 240)
    assert [len(await first.get_units(unit_type)) for unit_type in (U.ARCHON, U.HIGHTEMPLAR)] == [1, 1]


async def test_enemy_units_cannot_be_commanded_or_queried():
    _, (_, second), marines = await start_with_units((U.MARINE, (48, 48)))
    assert await second.command(A.MOVE, marines, (30, 30)) == "YouCantControlThatUnit"
    assert not await list_abilities(second, marines[0])


async def test_autocast_toggle_stops_healing():
    first, clients, [medivac], [marine] = await start_with_units((U.MEDIVAC, (20, 20)), (U.MARINE, (21, 20)))
    toggle = {"toggle_autocast": {"ability_id": A.MEDIVACHEAL_HEAL.value, "unit_tags": [medivac.tag]}}
    await first.set_value(marine, "Life", 10)
    for is_healed in (False, True):
        assert await first.act({"action_raw": toggle}) == ["Success"]
        await step_both(clients, 48)
        assert ((await first.get_units(U.MARINE))[0].health > 10) == is_healed


async def test_halting_structure_halts_its_builder():
    first, clients, workers = await start_with_units((U.SCV, (18, 20)))
    await first.command(A.TERRANBUILD_SUPPLYDEPOT, workers, (20, 20))
    await step_both(clients, 48)
    assert await first.command(A.HALT_BUILDING, await first.get_units(U.SUPPLYDEPOT)) == "Success"
    await step_both(clients)
    assert not (await first.get_units(U.SCV))[0].orders


async def test_warp_in_queries_follow_power_and_cooldown():
    first, clients, gates, _ = await start_with_units((U.WARPGATE, (20.5, 20.5)), (U.PYLON, (24, 20)))
    assert (await first.observe()).observation.player_common.warp_gate_count == 1
    assert await check_placement(first, A.WARPGATETRAIN_ZEALOT, (26, 22)) == "Success"
    assert (
        await check_placement(first, A.WARPGATETRAIN_ZEALOT, (40, 22))
        == "CantBuildTooFarFromBuildPowerSource"
    )
    assert A.WARPGATETRAIN_ZEALOT in await list_abilities(first, gates[0])
    assert await first.command(A.WARPGATETRAIN_ZEALOT, gates, (26, 22)) == "Success"
    await step_both(clients)
    assert A.WARPGATETRAIN_ZEALOT not in await list_abilities(first, gates[0])


@pytest.mark.parametrize(
    ("ability", "valid_position", "invalid_position"),
    [
        (A.LAND_BARRACKS, (20.5, 26.5), (20.5, 21.5)),
        (A.BUILD_TECHLAB_BARRACKS, (20.5, 20.5), (17.5, 20.5)),
        (A.BUILD_REACTOR, (20.5, 26.5), (21.5, 21.5)),
        (A.BUILD_CREEPTUMOR_QUEEN, (44.5, 20.5), (20.5, 26.5)),
        (A.BUILDAUTOTURRET_AUTOTURRET, (20, 26), (20, 20)),
    ],
)
async def test_placement_queries(ability, valid_position, invalid_position):
    first, *_ = await start_with_units((U.BARRACKS, (20.5, 20.5)), (U.HATCHERY, (40.5, 20.5)))
    assert await check_placement(first, ability, valid_position) == "Success"
    assert await check_placement(first, ability, invalid_position) != "Success"


async def test_path_of_flying_unit_is_straight():
    first, _, [viking], [marine] = await start_with_units((U.VIKINGFIGHTER, (5, 10.5)), (U.MARINE, (5, 10.5)))
    paths = [{"unit_tag": unit.tag, "end_pos": to_point((16, 10.5))} for unit in (viking, marine)]
    flying, walking = (await first.request(query={"pathing": paths})).pathing
    assert flying.distance == pytest.approx(11)
    assert walking.distance > 12
