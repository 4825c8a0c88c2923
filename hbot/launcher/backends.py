"""The backends that run a game: the in-process simulator, or an installation's executable."""

import asyncio
import warnings
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing, nullcontext, suppress
from pathlib import Path

from s2clientprotocol import sc2api_pb2
from sc2.controller import Controller
from sc2.data import Race
from sc2.player import Bot, Computer
from sc2.portconfig import Portconfig
from sc2.protocol import ProtocolError

from hbot import file_io
from hbot.errors import NO_COMPUTER_WARNING, HbotError, HbotWarning, match_choice
from hbot.game import maps
from hbot.launcher import installation, map_packs
from hbot.launcher.connection_proxy import Connection
from hbot.launcher.missing_data import report_missing_game_data
from hbot.launcher.players import Opponent, parse_opponent
from hbot.launcher.sc2_process import launch_games

GRACE_LOOPS = 64  # Added to the time limit, so that the real map's timer expires first.

type ConnectionPair = tuple[list[Connection], Portconfig]  # The host's connection is the first.


class Backend(ABC):
    map_name: str
    map: maps.Map | None  # None for an installed map that has no hbot map file, or has a `computer`.
    name: str
    label: str  # Printed with every score, and stored in the replay.
    computer: Computer | None = None  # The real game's built-in AI.
    uses_simulator: bool = True
    allow_unsupported: bool = False  # Reject an action that the simulator lacks, instead of raising.

    @property
    def max_game_loops(self) -> int:
        """The loop at which a one-bot game that has not ended is stopped."""
        return self.map.max_game_loops + GRACE_LOOPS if self.map else maps.MAX_LOOPS

    def check_players(self, race: Race, opponent: Opponent | None) -> None:
        if self.map is None:
            return
        if opponent is not None:
            _check_two_players(self.map)
        elif race != Race.Terran and not self.map.supports_any_race:
            remedy = "add an opponent" if self.map.supports_two_players else "select Melee or a ladder map"
            raise HbotError(
                f"a one-player game on {self.map_name} is for Terran, not {race.name}; "
                f"to play {race.name}, {remedy}"
            )

    @abstractmethod
    def connect(self, player: Bot, seed: int, realtime: bool) -> AbstractAsyncContextManager[Connection]:
        """Open a connection to a new game that is ready for `join_game`."""

    @abstractmethod
    def connect_pair(self, seed: int, realtime: bool) -> AbstractAsyncContextManager[ConnectionPair]:
        """Open two connections to one new game, and yield them with the ports for `join_game`."""


def _check_two_players(game_map: maps.Map) -> None:
    if not game_map.supports_two_players:
        raise HbotError(
            f"{game_map.name} is a one-player map, so it takes no opponent; "
            "play Melee, or a map with two start locations"
        )


class SimulatorBackend(Backend):
    name, label = "sim", "simulator"

    def __init__(self, game_map: maps.Map) -> None:
        self.map_name, self.map = game_map.name, game_map
        self._map = game_map

    @asynccontextmanager
    async def connect(self, player: Bot, seed: int, realtime: bool) -> AsyncIterator[Connection]:
        _check_simulator_dependencies()
        from hbot.server.protocol_server import InProcessConnection, ProtocolServer

        with report_missing_game_data():
            yield InProcessConnection(
                ProtocolServer(lambda _: self._map, seed, realtime, self.allow_unsupported)
            )

    @asynccontextmanager
    async def connect_pair(self, seed: int, realtime: bool) -> AsyncIterator[ConnectionPair]:
        _check_simulator_dependencies()
        from hbot.server.lobby import Lobby
        from hbot.server.protocol_server import InProcessConnection, ProtocolServer

        lobby = Lobby(auto_create=True)
        host, guest = (
            ProtocolServer(
                lambda _: self._map, seed, realtime, self.allow_unsupported, lobby=lobby, player_id=player_id
            )
            for player_id in (1, 2)
        )
        port_config = Portconfig(server_ports=[1, 2], player_ports=[[3, 4]])  # No port is opened.
        with report_missing_game_data(), closing(host), closing(guest):
            yield [InProcessConnection(host), InProcessConnection(guest)], port_config


def _check_simulator_dependencies() -> None:
    try:
        import hbot.server.protocol_server  # noqa: F401
    except ImportError as error:
        raise HbotError(f"the simulator needs {error.name}; install it with pip") from None


class SC2Backend(Backend):
    """Starts new processes for each game, since scores drift after many restarts of one process."""

    name = "sc2"

    def __init__(
        self,
        install: installation.Installation,
        map_path: Path,
        game_map: maps.Map | None,
        computer: Computer | None,
    ) -> None:
        if install.is_outdated_mock:
            raise HbotError(
                f"the mock install {install.root} was written by an older hbot; "
                f"upgrade it with `{install.format_upgrade_command()}`"
            )
        self.map_name, self.map, self.computer = map_path.stem, game_map, computer
        self.label = "simulator, as a mock install" if install.is_mock else "real game"
        self.uses_simulator = install.is_mock
        self._install, self._map_path = install, map_path

    @asynccontextmanager
    async def connect(self, player: Bot, seed: int, realtime: bool) -> AsyncIterator[Connection]:
        async with self._create_game(1, seed, realtime) as [controller]:
            if self.computer and self._install.is_mock:
                warnings.warn(NO_COMPUTER_WARNING, HbotWarning, stacklevel=1)
            yield controller._ws

    @asynccontextmanager
    async def connect_pair(self, seed: int, realtime: bool) -> AsyncIterator[ConnectionPair]:
        async with self._create_game(2, seed, realtime) as controllers:
            port_config = Portconfig()
            try:
                yield [controller._ws for controller in controllers], port_config
            finally:
                port_config.clean()

    @asynccontextmanager
    async def _create_game(
        self, bot_count: int, seed: int, realtime: bool
    ) -> AsyncIterator[list[Controller]]:
        """Start one process for each bot. The first is the host."""
        request, is_mock = self._build_create_request(bot_count, seed, realtime), self._install.is_mock
        mock_flags = ["--quiet", *["--allow-unsupported"] * self.allow_unsupported]
        async with launch_games(bot_count, mock_flags if is_mock else []) as controllers:
            response = (await controllers[0]._execute(create_game=request)).create_game
            if response.HasField("error"):
                reason = response.error_details or response.Error.Name(response.error)
                raise HbotError(f"StarCraft II could not start {self.map_name}: {reason}")
            with report_missing_game_data() if is_mock else nullcontext():
                yield controllers
            await asyncio.gather(*map(_quit_game, controllers))

    def _build_create_request(
        self, bot_count: int, seed: int, realtime: bool
    ) -> sc2api_pb2.RequestCreateGame:
        """Include `map_data`: the Linux game resolves `map_path` under maps/, and is packaged with Maps/."""
        request = sc2api_pb2.RequestCreateGame(realtime=realtime, random_seed=seed)
        request.local_map.map_path = self._map_path.relative_to(self._install.maps_directory).as_posix()
        request.local_map.map_data = file_io.read_bytes(self._map_path, map_packs.MAX_ARCHIVE_BYTES)
        for _ in range(bot_count):
            request.player_setup.add(type=sc2api_pb2.Participant)
        if computer := self.computer:
            request.player_setup.add(
                type=sc2api_pb2.Computer,
                race=computer.race.name,
                difficulty=computer.difficulty and computer.difficulty.name,
                ai_build=computer.ai_build and computer.ai_build.name,
            )
        return request


async def _quit_game(controller: Controller) -> None:
    with suppress(ProtocolError):
        await controller.quit()


def find_backend(
    name: str | Path,
    backend: str = "auto",
    opponent: str | Opponent | None = None,
    allow_unsupported: bool = False,
    race: Race = Race.Terran,
) -> Backend:
    """Return the backend for the map `name`. `auto` selects the real game if it and the map are installed."""
    backend, opponent = match_choice(backend, ("auto", "sim", "sc2"), "backend"), parse_opponent(opponent)
    selected = _select_backend(name, backend, opponent if isinstance(opponent, Computer) else None)
    selected.check_players(race, opponent)
    selected.allow_unsupported = allow_unsupported
    return selected


def _select_backend(name: str | Path, backend: str, computer: Computer | None) -> Backend:
    find_install = installation.require_installation if backend == "sc2" else installation.find_installation
    install = None if backend == "sim" else find_install()
    if install is None:
        return SimulatorBackend(maps.load_map(name))
    requires_sc2 = backend == "sc2" or computer is not None
    game_map = maps.load_map(name) if maps.find_map(name) else None
    if computer and game_map and game_map.official:
        _check_two_players(game_map)
    if computer and game_map and game_map.generator:  # A mock install has it, but no built-in AI.
        if backend == "sc2":
            raise HbotError(f"a Computer opponent on {game_map.name} is one of hbot's; use --backend sim")
        return SimulatorBackend(game_map)
    map_name = game_map.name if game_map else str(name).removesuffix(".SC2Map")
    map_path = install.find_map(map_name)
    # A user's map file may have the name of an unrelated installed map.
    if map_path and (requires_sc2 or game_map is None or game_map.official):
        return SC2Backend(install, map_path, None if computer else game_map, computer)
    if not requires_sc2 or (game_map and backend == "auto"):
        return SimulatorBackend(game_map or maps.load_map(name))
    if game_map and not game_map.official:
        raise HbotError(f"only the simulator has the map {map_name}; use --backend sim")
    remedy = (
        "run `hbot maps install`"
        if game_map
        else f"see `hbot maps list`, or run `hbot maps install ZIP` on a pack from {map_packs.MAP_PACKS_URL}"
    )
    raise HbotError(f"StarCraft II has no map named {map_name}; {remedy}")
