"""Joining, lock-step and the end of a game between two clients."""

import asyncio

import pytest
from s2clientprotocol import common_pb2, sc2api_pb2
from sc2.ids.ability_id import AbilityId
from sc2.ids.unit_typeid import UnitTypeId

from hbot.game import maps
from hbot.server.lobby import Lobby
from tests.server.clients import TWO_PARTICIPANTS, Client, build_arena, start_duel, step_both

TOWNHALLS = {"Terran": UnitTypeId.COMMANDCENTER, "Zerg": UnitTypeId.HATCHERY, "Protoss": UnitTypeId.NEXUS}


async def start_task(coroutine):
    """Return the task after it has run until it blocks."""
    task = asyncio.create_task(coroutine)
    await asyncio.sleep(0)
    return task


async def test_guest_may_join_before_host_creates_game():
    lobby = Lobby()
    host, guest, stranger = Client(lobby), Client(lobby), Client(lobby)
    stranger_join, guest_join = await start_task(stranger.join(port=2)), await start_task(guest.join())
    await host.request(create_game={"player_setup": TWO_PARTICIPANTS})
    assert host.server.is_multiplayer_host
    assert not guest_join.done()
    await asyncio.gather(host.join(), guest_join)
    assert (host.player_id, guest.player_id, stranger_join.done()) == (1, 2, False)
    stranger_join.cancel()


async def test_closed_connection_is_not_paired():
    lobby = Lobby(auto_create=True)
    closed, first, second = (Client(lobby) for _ in range(3))
    join = await start_task(
        closed.send(join_game={"race": common_pb2.Terran, "server_ports": {"game_port": 1}})
    )
    closed.server.close()
    await asyncio.gather(second.join(), first.join())
    assert "closed" in (await join).error[0]
    assert (second.player_id, first.player_id) == (1, 2)


async def test_both_joins_get_error_for_one_player_map():
    lobby, game_map = Lobby(auto_create=True), maps.load_map("BuildMarines")
    joins = (Client(lobby, game_map).send(join_game={"race": common_pb2.Terran}) for _ in range(2))
    assert all("one-player map" in response.error[0] for response in await asyncio.gather(*joins))


@pytest.mark.parametrize(("name", "expected"), [("Melee", "no Computer opponent"), ("BuildMarines", "")])
async def test_computer_is_refused_only_on_melee(name, expected):
    players = [{"type": sc2api_pb2.Participant}, {"type": sc2api_pb2.Computer}]
    response = await Client(Lobby(), maps.load_map(name)).request(create_game={"player_setup": players})
    assert response.HasField("error") == bool(expected)
    assert expected in response.error_details


async def test_random_race_follows_seed_and_is_hidden_from_opponent():
    races = []
    for seed in (0, 0, 1, 2):
        first, second = await start_duel(maps.load_map("Melee"), ("Random", "Zerg"), seed=seed)
        infos = [await client.request(game_info={}) for client in (first, second)]
        races.append(common_pb2.Race.Name(infos[0].player_info[0].race_actual))
        [townhall] = await first.get_units(TOWNHALLS[races[-1]])
        as_opponent = infos[1].player_info[0]
        assert (as_opponent.race_requested, as_opponent.HasField("race_actual")) == (common_pb2.Random, False)
        own_starts, enemy_starts = ([(p.x, p.y) for p in info.start_raw.start_locations] for info in infos)
        assert (townhall.pos.x, townhall.pos.y) in set(enemy_starts) - set(own_starts)
    assert races[0] == races[1]
    assert len(set(races)) > 1


async def test_step_waits_for_opponent_while_other_requests_are_answered():
    first, second = await start_duel()
    step = await start_task(first.step(8))
    assert (await second.observe()).observation.game_loop == 0
    assert await second.step(3) == 3
    assert await second.step(3) == 6
    assert not step.done()
    later_step = await start_task(second.step(3))
    assert (await step, (await first.observe()).observation.game_loop, later_step.done()) == (8, 8, False)
    await asyncio.gather(first.step(1), later_step)
    assert later_step.result() == 9


async def test_commands_are_not_observed_before_step():
    first, second = clients = await start_duel()
    await first.create(UnitTypeId.MARINE, (50, 50))
    assert not await second.get_units(UnitTypeId.MARINE)
    await step_both(clients)
    assert await second.get_units(UnitTypeId.MARINE)


async def race_for_position(seed, order):
    """Both players order a structure on the same cells in the same loop. Return its owner."""
    clients = await start_duel(seed=seed)
    for client, x in zip(clients, (27.5, 36.5), strict=True):
        await client.create(UnitTypeId.SCV, (x, 32))
    await step_both(clients)
    for client in clients[::order]:
        workers = await client.get_units(UnitTypeId.SCV, client.player_id)
        assert await client.command(AbilityId.TERRANBUILD_SUPPLYDEPOT, workers, (32, 32)) == "Success"
    await step_both(clients, 160)
    [depot] = await clients[0].get_units(UnitTypeId.SUPPLYDEPOT)
    return depot.owner


async def test_simultaneous_commands_favor_neither_player_nor_arrival_order():
    owners = [await race_for_position(seed, 1) for seed in range(8)]
    assert owners == [await race_for_position(seed, -1) for seed in range(8)]
    assert set(owners) == {1, 2}


async def test_player_without_structures_loses():
    first, second = clients = await start_duel()
    await first.kill(await first.get_units(UnitTypeId.COMMANDCENTER))
    await step_both(clients)
    assert await first.get_results() == await second.get_results() == {1: "Defeat", 2: "Victory"}
    assert first.server.handler.game.end_reason == "elimination"
    response = await second.send(step={})
    assert (list(response.error), response.status) == (["Game has already ended"], sc2api_pb2.ended)


@pytest.mark.parametrize(("max_game_loops", "expected"), [(100, "time limit"), (20_000, "stalemate")])
async def test_time_limit_and_stalemate_are_ties(max_game_loops, expected):
    first, second = clients = await start_duel(build_arena(max_game_loops))
    await step_both(clients, 30_000)
    assert await first.get_results() == await second.get_results() == {1: "Tie", 2: "Tie"}
    assert first.server.handler.game.end_reason == expected


@pytest.mark.parametrize("request_name", ["leave_game", "quit", "debug", None])
async def test_leaving_is_defeat_and_wakes_opponent(request_name):
    first, second = await start_duel()
    step = await start_task(first.step())
    if request_name:
        await second.request(
            **{request_name: {"debug": [{"end_game": {}}]} if request_name == "debug" else {}}
        )
    else:
        second.server.close()
    await step
    assert await first.get_results() == {1: "Victory", 2: "Defeat"}


async def test_player_finishes_its_step_after_opponent_leaves():
    first, second = await start_duel()
    townhalls = await first.get_units(UnitTypeId.COMMANDCENTER)
    await second.request(leave_game={})
    assert await first.command(AbilityId.COMMANDCENTERTRAIN_SCV, townhalls) == "Success"
    await first.step()
    assert await first.get_results() == {1: "Victory", 2: "Defeat"}


async def test_real_time_game_advances_without_steps():
    first, second = await start_duel(realtime=True)
    assert (await first.request(observation={"game_loop": 3})).observation.game_loop >= 3
    assert (await second.observe()).observation.game_loop >= 3


async def test_broadcast_chat_reaches_both_players():
    first, second = await start_duel()
    await first.act({"action_chat": {"channel": "Broadcast", "message": "gl"}})
    await first.act({"action_chat": {"channel": "Team", "message": "plan"}})
    assert [chat.message for chat in (await first.observe()).chat] == ["gl", "plan"]
    assert [(chat.player_id, chat.message) for chat in (await second.observe()).chat] == [(1, "gl")]
    assert not (await second.observe()).chat
