"""What the fog of war and cloaks hide from a player."""

import asyncio
import math

from hypothesis import given, settings
from hypothesis import strategies as st
from s2clientprotocol import raw_pb2
from sc2.ids.ability_id import AbilityId
from sc2.ids.unit_typeid import UnitTypeId

from hbot.game.image_data import decode_image_data
from tests.server.clients import ARENA, BASES, DISTANT_FIELD, start_duel, step_both

U = UnitTypeId
PRIVATE_FIELDS = {
    "orders",
    "add_on_tag",
    "passengers",
    "cargo_space_taken",
    "cargo_space_max",
    "rally_targets",
}
PRIVATE_FIELDS |= {"assigned_harvesters", "ideal_harvesters", "weapon_cooldown", "engaged_target_tag"}
SNAPSHOT_FIELDS = {"display_type", "alliance", "tag", "unit_type", "owner", "pos", "radius", "build_progress"}
TYPES = [U.SCV, U.MARINE, U.OVERLORD, U.DARKTEMPLAR, U.OBSERVER, U.ZERGLINGBURROWED, U.PYLON, U.MISSILETURRET]
CLOAKED_IDS = {U.DARKTEMPLAR.value, U.OBSERVER.value, U.ZERGLINGBURROWED.value}
POSITIONS = st.tuples(st.integers(16, 48), st.integers(16, 48))
DRIFT = 2.5  # Vision is up to 8 loops old, in which two units may part by this much.


def get_field_names(message):
    return {field.name for field, _ in message.ListFields()}


def get_distance(unit, other):
    return math.hypot(unit.pos.x - other.pos.x, unit.pos.y - other.pos.y)


def get_definition(unit):
    tables = ARENA.tables
    return tables.units[tables.unit_type_names[tables.unit_type_by_api_id[unit.unit_type]]]


async def get_pathing_grid(client):
    return decode_image_data((await client.request(game_info={})).start_raw.pathing_grid)


async def check_random_game(spawns):
    clients = await start_duel()
    for unit_type, owner, position, _ in spawns:
        await clients[0].create(unit_type, position, owner=owner)
    await step_both(clients, 1)
    observed_structures = {}
    for client in clients:
        visible_units = [unit for unit in (await client.get_raw_data()).units if unit.health]
        observed_structures[client.player_id] = {(unit.pos.x, unit.pos.y) for unit in visible_units}
        units = [unit for unit in (await client.get_raw_data()).units if unit.owner == client.player_id]
        for unit, (*_, target) in zip(units, spawns, strict=False):
            await client.command(AbilityId.MOVE, [unit], target)
    previous_units = []
    for _ in range(12):
        await step_both(clients, 8)
        all_units = [*clients[0].server.handler.game.observe_all().raw_data.units]
        for client in clients:
            own_units = [unit for unit in all_units + previous_units if unit.owner == client.player_id]
            enemies = [unit for unit in (await client.get_raw_data()).units if unit.alliance == raw_pb2.Enemy]
            for enemy in enemies:
                check_enemy(enemy, own_units, observed_structures[client.player_id])
            for unit in all_units:  # What is well in sight must be listed.
                if unit.owner == 3 - client.player_id and unit.unit_type not in CLOAKED_IDS:
                    is_near = any(
                        get_distance(unit, own) < 3 for own in all_units if own.owner == client.player_id
                    )
                    assert not is_near or unit.tag in {enemy.tag for enemy in enemies}
        previous_units = all_units


def check_enemy(enemy, own_units, observed_structures):
    assert not get_field_names(enemy) & PRIVATE_FIELDS
    if enemy.display_type == raw_pb2.Snapshot:
        assert get_field_names(enemy) == SNAPSHOT_FIELDS
        assert (enemy.pos.x, enemy.pos.y) in observed_structures
        return
    observed_structures.add((enemy.pos.x, enemy.pos.y))
    margin = enemy.radius + DRIFT
    assert any(get_distance(enemy, own) <= get_definition(own)["sight"] + margin for own in own_units)
    if enemy.display_type == raw_pb2.Hidden:
        assert get_field_names(enemy) == SNAPSHOT_FIELDS | {"cloak"}
        assert enemy.unit_type != U.ZERGLINGBURROWED.value
    elif enemy.unit_type in CLOAKED_IDS:
        assert any(
            own.detect_range and get_distance(enemy, own) <= own.detect_range + margin for own in own_units
        )


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(st.sampled_from(TYPES), st.integers(1, 2), POSITIONS, POSITIONS), min_size=4, max_size=12
    )
)
def test_no_observation_shows_what_fog_or_cloak_hides(spawns):
    asyncio.run(check_random_game(spawns))


async def test_responses_do_not_depend_on_what_happens_in_fog():
    responses = []
    for has_hidden_base in (False, True):
        first, second = clients = await start_duel()
        if has_hidden_base:
            for unit_type, position in (
                (U.HATCHERY, (50.5, 20.5)),
                (U.PYLON, (40, 50)),
                (U.RAVAGER, (40, 40)),
            ):
                await second.create(unit_type, position)
            await step_both(clients)
            assert await second.command(
                AbilityId.EFFECT_CORROSIVEBILE, await second.get_units(U.RAVAGER), (42, 42)
            )
            await second.kill(await second.get_units(U.PYLON))
        await step_both(clients, 16 if has_hidden_base else 32)
        assert bool((await second.get_raw_data()).effects) == has_hidden_base
        responses.append((await first.get_raw_data(), await first.request(game_info={})))
    assert responses[0] == responses[1]


async def test_scouted_structure_stays_as_snapshot_until_observed_again():
    first, second = clients = await start_duel()
    await second.create(U.BARRACKS, (40.5, 20.5))
    await first.create(U.OVERLORD, (38, 20))
    await step_both(clients)
    [live] = await first.get_units(U.BARRACKS)
    await first.kill(await first.get_units(U.OVERLORD))
    await step_both(clients)
    await second.kill([live])
    await step_both(clients)
    [snapshot] = await first.get_units(U.BARRACKS)
    assert (snapshot.display_type, snapshot.pos, snapshot.tag != live.tag) == (
        raw_pb2.Snapshot,
        live.pos,
        True,
    )
    assert [(await get_pathing_grid(client))[20, 40] for client in clients] == [0, 1]

    await first.create(U.MARINE, (20, 20))
    await step_both(clients)
    assert await first.command(AbilityId.ATTACK, await first.get_units(U.MARINE), snapshot) == "Success"
    await step_both(clients, 160)
    assert not await first.get_units(U.BARRACKS)
    assert (await get_pathing_grid(first))[20, 40] == 1


async def test_worker_gathers_from_snapshot_of_mineral_field():
    first, _ = clients = await start_duel()
    await first.create(U.SCV, (10, 30))
    await step_both(clients)
    [snapshot] = await first.get_units(U.MINERALFIELD)
    assert await first.command(AbilityId.HARVEST_GATHER, await first.get_units(U.SCV), snapshot) == "Success"
    await step_both(clients)
    [worker] = await first.get_units(U.SCV)
    assert (snapshot.display_type, worker.orders[0].target_unit_tag) == (raw_pb2.Snapshot, snapshot.tag)
    await step_both(clients, 96)
    [worker], [field] = await first.get_units(U.SCV), await first.get_units(U.MINERALFIELD)
    assert (field.mineral_contents, worker.orders[0].target_unit_tag) == (1800, field.tag)
    assert field.tag != snapshot.tag


async def test_visibility_and_creep_grids_show_what_was_explored():
    first, second = clients = await start_duel()
    await second.create(U.HATCHERY, (45.5, 20.5))
    await first.create(U.OVERLORD, (34, 20))
    await step_both(clients, 64)
    await first.kill(await first.get_units(U.OVERLORD))
    await step_both(clients)
    map_state = (await first.get_raw_data()).map_state
    visibility, creep = decode_image_data(map_state.visibility), decode_image_data(map_state.creep)
    positions = (BASES[1], (41, 20), DISTANT_FIELD)
    assert [visibility[int(y), int(x)] for x, y in positions] == [2, 1, 0]
    assert (creep[20, 41], creep[20, 50]) == (1, 0)
    assert decode_image_data((await second.get_raw_data()).map_state.creep)[20, 50] == 1


async def test_cloak_states():
    first, second = clients = await start_duel()
    await second.create(U.OBSERVER, (14, 14))
    await step_both(clients)
    [hidden], [own] = await first.get_units(U.OBSERVER), await second.get_units(U.OBSERVER)
    assert (hidden.display_type, hidden.cloak, own.cloak) == (
        raw_pb2.Hidden,
        raw_pb2.Cloaked,
        raw_pb2.CloakedAllied,
    )
    await first.create(U.RAVEN, (12, 12))
    await step_both(clients)
    [detected] = await first.get_units(U.OBSERVER)
    assert (detected.display_type, detected.cloak, detected.is_flying) == (
        raw_pb2.Visible,
        raw_pb2.CloakedDetected,
        True,
    )


async def test_cloaked_unit_is_absent_without_show_cloaked():
    first, second = clients = await start_duel(options={"raw": True})
    await second.create(U.OBSERVER, (14, 14))
    await step_both(clients)
    assert not await first.get_units(U.OBSERVER)


async def test_show_map_applies_to_one_player():
    first, second = clients = await start_duel()
    await first.debug(game_state="show_map")
    await step_both(clients)
    assert [len(await client.get_units(U.COMMANDCENTER)) for client in (first, second)] == [2, 1]
