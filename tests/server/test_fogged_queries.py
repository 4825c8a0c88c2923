"""Queries and build orders use what the player knows, as python-sc2's tests of the real game expect."""

import asyncio

import pytest
from s2clientprotocol import error_pb2
from sc2.ids.ability_id import AbilityId
from sc2.ids.unit_typeid import UnitTypeId as U

from tests.server.clients import BASES, build_arena, start_duel, step_both, to_point

CENTER = (32.5, 32.5)


async def can_place_barracks(client):
    query = {"ability_id": AbilityId.TERRANBUILD_BARRACKS.value, "target_pos": to_point(CENTER)}
    response = await client.request(query={"placements": [query], "ignore_resource_requirements": True})
    return response.placements[0].result == error_pb2.Success


async def measure_path(client):
    query = {"start_pos": to_point((26.5, 32.5)), "end_pos": to_point((38.5, 32.5))}
    return (await client.request(query={"pathing": [query]})).pathing[0].distance


@pytest.mark.parametrize(
    ("blocker", "blocks_in_sight", "blocks_afterward"),
    [
        (U.BARRACKS, True, True),
        (U.HATCHERY, True, True),
        (U.ZEALOT, True, False),
        (U.DARKTEMPLAR, False, False),
    ],
)
def test_only_known_enemies_block_queries(blocker, blocks_in_sight, blocks_afterward):
    async def check_queries():
        client, _ = clients = await start_duel()
        await client.create(blocker, CENTER, owner=2)
        await step_both(clients)
        assert await can_place_barracks(client)
        assert await measure_path(client) == 12
        await client.create(U.OVERLORD, CENTER)
        await step_both(clients)
        assert await can_place_barracks(client) != blocks_in_sight
        await client.kill(await client.get_units(U.OVERLORD))
        await step_both(clients)
        assert await can_place_barracks(client) != blocks_afterward
        assert (await measure_path(client) > 12) == blocks_afterward

    asyncio.run(check_queries())


def test_build_order_on_fogged_structure_fails_on_arrival():
    async def check_order():
        client, _ = clients = await start_duel()
        await client.create(U.BARRACKS, CENTER, owner=2)
        await client.create(U.SCV, (15, 15))
        await step_both(clients)
        workers = await client.get_units(U.SCV)
        assert await client.command(AbilityId.TERRANBUILD_SUPPLYDEPOT, workers, (32, 32)) == "Success"
        await step_both(clients, 320)
        response = await client.observe()
        assert [error.result for error in response.action_errors] == [error_pb2.CantBuildLocationInvalid]
        assert response.observation.player_common.minerals == 5000
        assert await measure_path(client) > 12

    asyncio.run(check_order())


def test_order_of_geysers_varies():
    units = [
        {"type": "CommandCenter", "owner": owner, "positions": [[*base]]} for owner, base in BASES.items()
    ]
    units.append({"type": "VespeneGeyser", "positions": [[10.5, 17.5], [17.5, 10.5]]})

    async def get_first_positions():
        client, _ = clients = await start_duel(build_arena(units=units))
        positions = set()
        for _ in range(3):
            await step_both(clients, 80)
            positions.add((await client.get_units(U.VESPENEGEYSER))[0].pos.x)
        return positions

    assert asyncio.run(get_first_positions()) == {10.5, 17.5}
