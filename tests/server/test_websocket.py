import asyncio

import aiohttp
import pytest

from hbot.game import maps
from hbot.server import websocket
from hbot.server.protocol_server import ProtocolServer


async def get_handshake_status(headers):
    port = asyncio.get_running_loop().create_future()
    server_task = asyncio.create_task(
        websocket.serve_websocket(
            lambda: ProtocolServer(lambda _: maps.load_map("BuildMarines")), "127.0.0.1", 0, port.set_result
        )
    )
    try:
        url = f"ws://127.0.0.1:{await port}/sc2api"
        async with aiohttp.ClientSession() as session, session.ws_connect(url, headers=headers):
            return 101
    except aiohttp.WSServerHandshakeError as error:
        return error.status
    finally:
        server_task.cancel()


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({}, 101),
        ({"Host": "localhost:8167", "Origin": "http://localhost:8167"}, 101),
        ({"Host": "[::1]:8167"}, 101),
        ({"Origin": "http://page.example"}, 403),
        ({"Host": "page.example", "Origin": "http://page.example"}, 403),
        ({"Host": "localhost.page.example:8167"}, 403),
    ],
)
def test_loopback_server_checks_origin_and_host(headers, expected):
    assert asyncio.run(get_handshake_status(headers)) == expected
