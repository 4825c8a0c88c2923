"""The simulator behind the real game's websocket endpoint."""

import asyncio
import ipaddress
import os
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Protocol
from urllib.parse import urlsplit

from aiohttp import WSMsgType, web
from google.protobuf.message import DecodeError
from s2clientprotocol import sc2api_pb2

from hbot.errors import HbotError
from hbot.file_io import MEGABYTE

MAX_REQUEST_BYTES = 32 * MEGABYTE  # A request may contain a map file.


class Endpoint(Protocol):
    """The server's side of one connection, such as a `ProtocolServer`."""

    async def handle_message(self, message: bytes, /) -> bytes: ...

    def close(self) -> None: ...


def parse_request(message: bytes) -> sc2api_pb2.Request:
    """Return an empty request for an invalid `message`, which `ProtocolServer` then reports."""
    try:
        return sc2api_pb2.Request.FromString(message)
    except DecodeError:
        return sc2api_pb2.Request()


async def _serve_connection(socket: web.WebSocketResponse, endpoint: Endpoint) -> None:
    """Keep reading while a request waits for the other player, so that a disconnection is noticed."""
    messages = asyncio.Queue[bytes](maxsize=1)

    async def send_responses() -> None:
        while True:
            response = await endpoint.handle_message(await messages.get())
            with suppress(ConnectionError):
                await socket.send_bytes(response)

    async with asyncio.TaskGroup() as task_group:
        response_task = task_group.create_task(send_responses())
        async for message in socket:
            await messages.put(message.data if message.type == WSMsgType.BINARY else b"")
        response_task.cancel()


def _is_local_host_header(header: str, listen_host: str) -> bool:
    """Any other DNS name may be a web page's, rebound to a loopback address to pass the Origin check."""
    try:
        hostname = urlsplit(f"//{header}").hostname or ""
        if hostname not in ("localhost", listen_host.lower()):
            ipaddress.ip_address(hostname)
    except ValueError:
        return False
    return True


async def serve_websocket(
    create_endpoint: Callable[[], Endpoint], host: str, port: int, on_ready: Callable[[int], None]
) -> None:
    """Serve until canceled. `on_ready` receives the bound port, which the system selects if `port` is 0."""

    async def handle_connection(request: web.Request) -> web.StreamResponse:
        if request.headers.get("Origin", f"http://{request.host}") != f"http://{request.host}":
            raise web.HTTPForbidden(text="the simulator does not serve web pages")
        is_loopback = all(ipaddress.ip_address(address[0]).is_loopback for address in runner.addresses)
        if is_loopback and not _is_local_host_header(request.host, host):
            raise web.HTTPForbidden(text="the Host header must be localhost or an IP address")
        socket = web.WebSocketResponse(max_msg_size=MAX_REQUEST_BYTES, compress=False)
        await socket.prepare(request)
        with closing(create_endpoint()) as endpoint:
            await _serve_connection(socket, endpoint)
        return socket

    application = web.Application()
    application.router.add_get("/sc2api", handle_connection)
    runner = web.AppRunner(application, shutdown_timeout=0.1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise HbotError(
                f"cannot listen on {host}:{port}: {reason}; choose another --port or --host"
            ) from None
        on_ready(runner.addresses[0][1])
        await asyncio.Event().wait()
    finally:
        await runner.cleanup()
