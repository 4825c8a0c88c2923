"""One game shared by two processes of a mock install, as python-sc2 starts them for two bots.

The host, which received `create_game`, runs the simulator and listens on the loopback address at the
`server_ports.game_port` of `join_game`. The guest connects to that port, and forwards its client's messages.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import aiohttp
from s2clientprotocol import sc2api_pb2

from hbot.errors import NO_COMPUTER_WARNING, HbotError
from hbot.server.errors import FATAL_PREFIX
from hbot.server.protocol_server import ProtocolServer
from hbot.server.websocket import parse_request, serve_websocket

LOOPBACK_ADDRESS = "127.0.0.1"
CONNECT_TIMEOUT_SECONDS = 120.0  # The host's process may start much later than the guest's.
CONNECT_RETRY_SECONDS = 0.05
QUIT_TIMEOUT_SECONDS = 10.0


class MockProcess:
    """The state that the connections to one process share. `print_notice` shows a line to the user."""

    def __init__(
        self, create_server: Callable[[], ProtocolServer], print_notice: Callable[[str], None]
    ) -> None:
        self.create_server, self.print_notice = create_server, print_notice
        self.players: set[MockEndpoint] = set()  # Those in a two-player game that have not quit.
        self._all_have_quit = asyncio.Event()
        self._listener: asyncio.Task[None] | None = None
        self._port = 0

    def create_endpoint(self) -> "MockEndpoint":
        return MockEndpoint(self)

    async def listen(self, port: int) -> None:
        """The listener outlives the host's client, which may disconnect before the guest's has finished."""
        if self._listener and not self._listener.done() and port == self._port:
            return
        if self._listener:
            self._listener.cancel()
        is_ready = asyncio.get_running_loop().create_future()
        create_guest, self._port = partial(MockEndpoint, self, is_guest=True), port
        self._listener = asyncio.create_task(
            serve_websocket(create_guest, LOOPBACK_ADDRESS, port, is_ready.set_result)
        )
        await asyncio.wait([is_ready, self._listener], return_when=asyncio.FIRST_COMPLETED)
        if self._listener.done():
            self._listener.exception()
            raise HbotError(f"cannot listen on server_ports.game_port {port}; choose a free port")

    def add_player(self, endpoint: "MockEndpoint") -> None:
        self.players.add(endpoint)
        self._all_have_quit.clear()

    def remove_player(self, endpoint: "MockEndpoint") -> None:
        self.players.discard(endpoint)
        if not self.players:
            self._all_have_quit.set()

    async def wait_for_all_to_quit(self) -> None:
        """python-sc2 kills both processes once either bot's `quit` is answered, even mid-request."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._all_have_quit.wait(), QUIT_TIMEOUT_SECONDS)


class MockEndpoint:
    """One connection: from this process's client or, if `is_guest`, from the guest's process."""

    def __init__(self, process: MockProcess, is_guest: bool = False) -> None:
        self._process, self._is_guest = process, is_guest
        self._server = process.create_server()
        self._relay: _HostRelay | None = None

    async def handle_message(self, message: bytes) -> bytes:
        request = parse_request(message)
        name = request.WhichOneof("request")
        try:
            if name in ("create_game", "join_game"):
                self._close_relay()
            if request.join_game.HasField("server_ports"):
                await self._prepare_join(request.join_game.server_ports.game_port)
            if self._relay:
                return await self._relay.forward_message(message)
        except HbotError as error:
            self._close_relay()
            self._process.print_notice(str(error))
            errors = [f"{FATAL_PREFIX}{error}"]
            response = sc2api_pb2.Response(id=request.id, status=self._server.status, error=errors)
            return response.SerializeToString()
        response_message = await self._server.handle_message(message)
        if name == "create_game":
            self._report_computer(request.create_game)
        elif name == "quit" and self in self._process.players:
            self._process.remove_player(self)
            await self._process.wait_for_all_to_quit()
        elif name in ("join_game", "action", "query", "debug") and self in self._process.players:
            # With two bots, `run_game` replaces every exception with an AssertionError that has no message.
            for text in sc2api_pb2.Response.FromString(response_message).error:
                if name != "action" or text.startswith(FATAL_PREFIX):
                    self._process.print_notice(f"player {1 + self._is_guest}: {text}")
        return response_message

    def close(self) -> None:
        self._close_relay()
        self._server.close()
        self._process.remove_player(self)

    async def _prepare_join(self, port: int) -> None:
        """A client that created a one-player game may send ports too, and needs neither role."""
        if self._is_guest or self._server.is_multiplayer_host:
            self._process.add_player(self)
            if not self._is_guest:
                await self._process.listen(port)
        elif self._server.status == sc2api_pb2.launched:
            self._relay = _HostRelay(port)

    def _report_computer(self, request: sc2api_pb2.RequestCreateGame) -> None:
        has_computer = any(player.type == sc2api_pb2.Computer for player in request.player_setup)
        if has_computer and self._server.status == sc2api_pb2.init_game:
            self._process.print_notice(NO_COMPUTER_WARNING)

    def _close_relay(self) -> None:
        if self._relay:
            self._relay.close()
            self._relay = None


class _HostRelay:
    """The guest's connection to the host. A task owns the socket, so that `close` need not await."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._socket = asyncio.get_running_loop().create_future()
        self._task = asyncio.create_task(self._hold_connection())

    async def forward_message(self, message: bytes) -> bytes:
        socket: aiohttp.ClientWebSocketResponse = await self._socket
        try:
            await socket.send_bytes(message)
            return await socket.receive_bytes()
        except (TypeError, OSError):  # aiohttp raises TypeError for a close frame.
            raise HbotError("the host's process closed the game") from None

    def close(self) -> None:
        self._task.cancel()

    async def _hold_connection(self) -> None:
        url = f"ws://{LOOPBACK_ADDRESS}:{self._port}/sc2api"
        async with aiohttp.ClientSession() as session:
            try:
                async with asyncio.timeout(CONNECT_TIMEOUT_SECONDS):
                    socket = await _connect_with_retries(session, url)
            except (TimeoutError, ValueError, aiohttp.ClientError):
                message = (
                    f"no process of the mock install hosts a game at server_ports.game_port {self._port}; "
                    "send create_game with two participants to one process, and the same ports to both"
                )
                self._socket.set_exception(HbotError(message))
                return
            async with socket:
                self._socket.set_result(socket)
                await asyncio.Event().wait()


async def _connect_with_retries(session: aiohttp.ClientSession, url: str) -> aiohttp.ClientWebSocketResponse:
    while True:
        try:
            return await session.ws_connect(url, max_msg_size=0)
        except aiohttp.ClientConnectorError:
            await asyncio.sleep(CONNECT_RETRY_SECONDS)
