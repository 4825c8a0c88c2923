"""The protocol's state machine for one client, from `ping` to `quit`."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from google.protobuf.message import DecodeError
from s2clientprotocol import common_pb2, sc2api_pb2

from hbot.errors import HbotError
from hbot.game.maps import Map
from hbot.server.errors import FATAL_PREFIX, RequestError
from hbot.server.game import Game
from hbot.server.game_setup import check_player_count
from hbot.server.lobby import Lobby, PendingJoin
from hbot.server.request_handler import RequestHandler
from hbot.version import __version__

BASE_BUILD = 94137
_IN_GAME_HANDLERS: dict[str, Callable[[RequestHandler, Any, Any], Awaitable[None] | None]] = {
    "data": RequestHandler.handle_data,
    "game_info": RequestHandler.handle_game_info,
    "observation": RequestHandler.handle_observation,
    "step": RequestHandler.handle_step,
    "action": RequestHandler.handle_action,
    "query": RequestHandler.handle_query,
    "debug": RequestHandler.handle_debug,
}
_MUTATING_REQUESTS = {"step", "action", "debug"}


class ProtocolServer:
    def __init__(
        self,
        load_map: Callable[[sc2api_pb2.LocalMap], Map],
        seed: int = 0,
        realtime: bool = False,
        allow_unsupported: bool = False,
        lobby: Lobby | None = None,
        player_id: int | None = None,
    ) -> None:
        """`load_map` receives the requested map, which is empty if the client sends no `create_game`.

        Two servers with one `lobby` can play each other. `player_id` applies in a lobby with `auto_create`.
        """
        self.handler: RequestHandler | None = None
        self.status = sc2api_pb2.launched
        self._load_map, self._seed = load_map, seed
        self._allow_unsupported, self._lobby, self._player_id = allow_unsupported, lobby, player_id
        self._fatal_error = ""
        self._map: Map | None = None
        self._pending_join: PendingJoin | None = None
        self._setup = self._default_setup = sc2api_pb2.RequestCreateGame(realtime=realtime)

    @property
    def is_multiplayer_host(self) -> bool:
        return _count_players(self._setup, sc2api_pb2.Participant) > 1

    def close(self) -> None:
        """Leave the game, which is a defeat if it is in progress, or withdraw a pending `join_game`."""
        if self.handler:
            self.handler.game.surrender(self.handler.player_id)
        if join := self._pending_join:
            join.withdraw()
        self.handler, self._map, self._setup = None, None, self._default_setup
        self.status = sc2api_pb2.launched

    async def handle_message(self, message: bytes) -> bytes:
        request, response = sc2api_pb2.Request(), sc2api_pb2.Response()
        try:
            request.ParseFromString(message)
            await self._dispatch_request(request, response)
        except (RequestError, DecodeError) as error:
            response = sc2api_pb2.Response(error=[str(error)])
        except HbotError as error:
            self._fatal_error = f"{FATAL_PREFIX}{error}"
            response = sc2api_pb2.Response(error=[self._fatal_error])
        if self.handler and self.handler.is_terminated:
            self.status = sc2api_pb2.ended
        response.id, response.status = request.id, self.status
        return response.SerializeToString()

    async def _dispatch_request(self, request: sc2api_pb2.Request, response: sc2api_pb2.Response) -> None:
        handle: Callable[[Any, Any], Awaitable[None] | None] | None
        name = request.WhichOneof("request")
        if name is None:
            raise RequestError("the request is empty")
        if name in _IN_GAME_HANDLERS:
            if self.handler is None:
                raise RequestError(f"{name} needs a game; send create_game and join_game first")
            # python-sc2 discards the error of an action, but raises that of the next request.
            if self._fatal_error:
                raise RequestError(self._fatal_error)
            self.handler.sync_with_game()
            if name in _MUTATING_REQUESTS and self.handler.is_terminated:
                raise RequestError("Game has already ended")  # python-sc2 matches this exact text.
            handle = partial(_IN_GAME_HANDLERS[name], self.handler)
        elif (handle := getattr(self, f"_on_{name}", None)) is None:
            raise RequestError(f"the simulator does not support the request {name}")
        getattr(response, name).SetInParent()
        if awaitable := handle(getattr(request, name), getattr(response, name)):
            await awaitable

    def _on_ping(self, request: sc2api_pb2.RequestPing, response: sc2api_pb2.ResponsePing) -> None:
        response.game_version = f"hbot simulator {__version__}"
        response.base_build = response.data_build = BASE_BUILD

    def _on_create_game(
        self, request: sc2api_pb2.RequestCreateGame, response: sc2api_pb2.ResponseCreateGame
    ) -> None:
        if self.status not in (sc2api_pb2.launched, sc2api_pb2.ended):
            raise RequestError("create_game was sent before the previous game ended; send leave_game first")
        participant_count = _count_players(request, sc2api_pb2.Participant)
        if participant_count not in ((1, 2) if self._lobby else (1,)):
            response.error = response.InvalidPlayerSetup
            limit = "one or two participants" if self._lobby else "exactly one participant on this connection"
            response.error_details = f"the simulator supports {limit}, not {participant_count}"
            return
        local_map = request.local_map
        if request.battlenet_map_name:
            local_map = sc2api_pb2.LocalMap(map_path=request.battlenet_map_name)
        try:
            game_map = self._load_map(local_map)
            check_player_count(game_map, participant_count, _count_players(request, sc2api_pb2.Computer) > 0)
        except HbotError as error:
            response.error = response.InvalidMapData if local_map.map_data else response.InvalidMapPath
            response.error_details = str(error)
        except RequestError as error:
            response.error, response.error_details = response.InvalidPlayerSetup, str(error)
        else:
            self._map, self._setup, self.handler, self.status = game_map, request, None, sc2api_pb2.init_game

    async def _on_join_game(
        self, request: sc2api_pb2.RequestJoinGame, response: sc2api_pb2.ResponseJoinGame
    ) -> None:
        if self.handler or self._pending_join:
            raise RequestError("join_game was sent twice; send leave_game first")
        if request.race == common_pb2.NoRace:
            raise RequestError("join_game needs a race; the simulator has no observers")
        lobby = self._lobby
        if lobby and self.is_multiplayer_host:
            game, player_id = await self._join_lobby(lobby, request, 1)
        elif lobby and not self._map and (lobby.auto_create or request.HasField("server_ports")):
            game, player_id = await self._join_lobby(
                lobby, request, self._player_id if lobby.auto_create else 2
            )
        else:
            game, player_id = self._create_game([request]), 1
        self._enter_game(game, player_id)
        response.player_id = player_id

    async def _join_lobby(
        self, lobby: Lobby, request: sc2api_pb2.RequestJoinGame, player_id: int | None
    ) -> tuple[Game, int]:
        self._pending_join = PendingJoin(request, player_id, self._create_game)
        try:
            return await lobby.join_game(self._pending_join)
        finally:
            self._pending_join = None

    def _on_restart_game(self, request: object, response: object) -> None:
        if self.handler is None:
            raise RequestError("restart_game needs a game; send create_game and join_game first")
        if self.handler.game.is_multiplayer:
            raise RequestError("restart_game needs a one-player game; send leave_game instead")
        self._enter_game(self._create_game(self.handler.game.joins), 1)

    def _on_leave_game(self, request: object, response: object) -> None:
        self.close()

    def _on_quit(self, request: object, response: object) -> None:
        self.close()
        self.status = sc2api_pb2.quit

    def _on_save_replay(self, request: object, response: sc2api_pb2.ResponseSaveReplay) -> None:
        """Return placeholder text, so that a script that saves a replay still runs."""
        response.data = (
            b"This game was played in the hbot simulator, which cannot write a StarCraft II replay.\n"
        )

    def _create_game(self, joins: Sequence[sc2api_pb2.RequestJoinGame]) -> Game:
        setup = self._setup
        try:
            game_map = self._map or self._load_map(sc2api_pb2.LocalMap())
        except HbotError as error:
            raise RequestError(str(error)) from None
        return Game(
            game_map, setup.random_seed if setup.HasField("random_seed") else self._seed, setup, joins
        )

    def _enter_game(self, game: Game, player_id: int) -> None:
        self.handler = RequestHandler(game, player_id, self._allow_unsupported)
        self.status, self._fatal_error = sc2api_pb2.in_game, ""


def _count_players(setup: sc2api_pb2.RequestCreateGame, player_type: int) -> int:
    return sum(player.type == player_type for player in setup.player_setup)


class InProcessConnection:
    """Implements the part of the websocket interface that python-sc2 uses, with no socket."""

    def __init__(self, server: ProtocolServer) -> None:
        self.server, self._response = server, b""

    async def send_bytes(self, message: bytes) -> None:
        self._response = await self.server.handle_message(message)

    async def receive_bytes(self) -> bytes:
        return self._response
