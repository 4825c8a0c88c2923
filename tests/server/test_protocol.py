import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st
from s2clientprotocol import common_pb2, sc2api_pb2
from sc2.ids.ability_id import AbilityId
from sc2.ids.unit_typeid import UnitTypeId
from sc2.position import Point2

from hbot import HbotError
from hbot.game import maps
from hbot.server.protocol_server import ProtocolServer
from tests.helpers import run_script

BUILD_MARINES = maps.load_map("BuildMarines")


def send_request(server, message=None, **request):
    message = sc2api_pb2.Request(**request).SerializeToString() if message is None else message
    return sc2api_pb2.Response.FromString(asyncio.run(server.handle_message(message)))


def create_joined_server():
    server = ProtocolServer(lambda _: BUILD_MARINES)
    assert send_request(server, join_game={"race": common_pb2.Terran}).status == sc2api_pb2.in_game
    return server


@pytest.mark.parametrize("step", [1, 7, 8])
def test_game_ends_at_time_limit_for_any_step_size(step):
    server, message = create_joined_server(), sc2api_pb2.Request(step={"count": step}).SerializeToString()

    async def step_until_end():
        while server.status == sc2api_pb2.in_game:
            await server.handle_message(message)

    asyncio.run(step_until_end())
    final = send_request(server, observation={}).observation
    assert (final.observation.game_loop, len(final.player_result)) == (14_400, 1)
    assert list(send_request(server, step={}).error) == ["Game has already ended"]


def test_unsupported_request_error_includes_request_name():
    assert "quick_save" in send_request(create_joined_server(), quick_save={}).error[0]
    assert (
        "test_process"
        in send_request(create_joined_server(), debug={"debug": [{"test_process": {}}]}).error[0]
    )
    assert "join_game first" in send_request(ProtocolServer(lambda _: BUILD_MARINES), observation={}).error[0]


def test_simulator_error_is_sent_as_response_error_until_restart(monkeypatch):
    def raise_error(*args):
        raise HbotError("no room to spawn")

    server = create_joined_server()
    monkeypatch.setattr(server.handler.simulator, "advance", raise_error)
    assert list(send_request(server, step={}).error) == ["game stopped: no room to spawn"]
    assert list(send_request(server, observation={}).error) == ["game stopped: no room to spawn"]
    send_request(server, restart_game={})
    assert not send_request(server, step={}).error


def test_queries_and_debug_commands():
    async def script(bot):
        [townhall_abilities] = await bot.get_available_abilities([bot.townhalls.first])
        assert AbilityId.COMMANDCENTERTRAIN_SCV in townhall_abilities
        assert await bot.client.query_pathing(Point2((36, 21)), Point2((36, 31))) == pytest.approx(10)
        assert await bot.client.query_pathing(Point2((36, 21)), Point2((3, 3))) is None
        killed_tag = bot.workers.first.tag
        await bot.client.debug_create_unit([(UnitTypeId.MARINE, 3, Point2((40, 28)), 1)])
        await bot.client.debug_kill_unit(bot.workers.first)
        yield
        assert (len(bot.units(UnitTypeId.MARINE)), bot.supply_used, bot.state.dead_units) == (
            3,
            14,
            {killed_tag},
        )

    run_script(script)


COORDINATES = st.floats(width=32) | st.floats(0, 64, width=32)
POINTS = st.fixed_dictionaries({"x": COORDINATES, "y": COORDINATES})
IDS = st.sampled_from(
    [1, 9, 16, 18, 19, 20, 21, 23, 45, 47, 48, 110, 319, 320, 341, 524, 1680, 3666]
) | st.integers(0, 2**31 - 1)
TAGS = st.integers(0, 2**64 - 1) | st.sampled_from(
    [
        unit.tag
        for unit in send_request(
            create_joined_server(), observation={}
        ).observation.observation.raw_data.units
    ]
)
UNIT_COMMANDS = st.fixed_dictionaries(
    {"ability_id": IDS, "unit_tags": st.lists(TAGS, max_size=3)},
    optional={"target_world_space_pos": POINTS, "target_unit_tag": TAGS, "queue_command": st.booleans()},
)
CREATE_COMMANDS = st.fixed_dictionaries(
    {"unit_type": IDS, "owner": st.integers(1, 2), "pos": POINTS, "quantity": IDS}
)
REQUESTS = st.one_of(
    UNIT_COMMANDS.map(lambda command: {"action": {"actions": [{"action_raw": {"unit_command": command}}]}}),
    CREATE_COMMANDS.map(lambda command: {"debug": {"debug": [{"create_unit": command}]}}),
    TAGS.map(lambda tag: {"debug": {"debug": [{"kill_unit": {"tag": [tag]}}]}}),
    st.tuples(POINTS, POINTS).map(
        lambda pair: {"query": {"pathing": [{"start_pos": pair[0], "end_pos": pair[1]}]}}
    ),
    st.tuples(IDS, POINTS).map(
        lambda pair: {"query": {"placements": [{"ability_id": pair[0], "target_pos": pair[1]}]}}
    ),
    TAGS.map(lambda tag: {"query": {"abilities": [{"unit_tag": tag}]}}),
    st.tuples(TAGS, st.integers(1, 3), COORDINATES).map(
        lambda row: {
            "debug": {"debug": [{"unit_value": {"unit_tag": row[0], "unit_value": row[1], "value": row[2]}}]}
        }
    ),
    st.tuples(IDS, TAGS).map(
        lambda pair: {
            "action": {
                "actions": [
                    {"action_raw": {"toggle_autocast": {"ability_id": pair[0], "unit_tags": pair[1:]}}}
                ]
            }
        }
    ),
    st.integers(0, 2**32 - 1).map(lambda count: {"step": {"count": count}}),
    st.binary(max_size=30).map(lambda message: {"message": message}),
)


@given(st.lists(REQUESTS, max_size=20))
def test_every_request_gets_response_or_error(requests):
    server = create_joined_server()
    for request in [*requests, {"observation": {}}]:
        response = send_request(server, **request)
        assert response.error or response.WhichOneof("response")
