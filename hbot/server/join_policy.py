"""Deciding whether a client of `hbot serve` that joins with ports is a guest, or plays alone."""

from collections.abc import Callable

from s2clientprotocol import sc2api_pb2

from hbot.server.protocol_server import ProtocolServer
from hbot.server.websocket import parse_request


class SinglePlayerDefault:
    """A ladder bot always sends ports. It plays alone unless another client is waiting for a guest."""

    def __init__(self, create_server: Callable[[], ProtocolServer]) -> None:
        self._create_server = create_server
        self.servers: set[ProtocolServer] = set()

    def create_endpoint(self) -> "_Endpoint":
        self.servers.add(server := self._create_server())
        return _Endpoint(server, self)

    @property
    def has_waiting_host(self) -> bool:
        return any(server.is_multiplayer_host and server.handler is None for server in self.servers)


class _Endpoint:
    def __init__(self, server: ProtocolServer, policy: SinglePlayerDefault) -> None:
        self._server, self._policy = server, policy

    async def handle_message(self, message: bytes) -> bytes:
        if self._server.status == sc2api_pb2.launched and not self._policy.has_waiting_host:
            request = parse_request(message)
            if request.join_game.HasField("server_ports"):
                request.join_game.ClearField("server_ports")
                request.join_game.ClearField("client_ports")
                message = request.SerializeToString()
        return await self._server.handle_message(message)

    def close(self) -> None:
        self._policy.servers.discard(self._server)
        self._server.close()
