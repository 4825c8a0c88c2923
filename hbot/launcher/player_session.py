"""One bot's part of a game, and running two of them concurrently."""

import asyncio
from contextlib import suppress
from typing import Any

from s2clientprotocol import sc2api_pb2
from sc2.client import Client
from sc2.data import Result
from sc2.player import Bot
from sc2.portconfig import Portconfig
from sc2.protocol import ProtocolError

from hbot.bot.game_seed import current_game_seed
from hbot.errors import HbotError
from hbot.launcher import players
from hbot.launcher.bot_scope import BotScope, ScopeSwitcher
from hbot.launcher.connection_proxy import Connection, ConnectionProxy
from hbot.launcher.process_state import POLL_SECONDS
from hbot.launcher.sc2_client import run_client
from hbot.replay.recorder import PlayerRecorder, current_recorder


class PlayerSession:
    def __init__(
        self, player: Bot, connection: Connection, max_game_loops: int, recorder: PlayerRecorder | None
    ) -> None:
        self.player, self._recorder = player, recorder
        self.proxy = ConnectionProxy(connection, max_game_loops, recorder)
        self.outcome = Result.Undecided
        self.sc2_replay: bytes | None = None
        self.saves_sc2_replay = False

    async def play(self, seed: int, realtime: bool, port_config: Portconfig | None = None) -> None:
        current_recorder.set(self._recorder)
        current_game_seed.set(seed)
        try:
            self.outcome = await run_client(self.proxy, self.player, realtime, port_config)
        except Exception:
            await self._fetch_sc2_replay()
            raise
        await self._fetch_sc2_replay()

    async def leave_game(self) -> None:
        await self._send_request(leave_game=sc2api_pb2.RequestLeaveGame())

    async def _fetch_sc2_replay(self) -> None:
        if self.saves_sc2_replay and self.proxy.has_joined and not self.proxy.is_request_pending:
            response = await self._send_request(save_replay=sc2api_pb2.RequestSaveReplay())
            self.sc2_replay = response and response.save_replay.data

    async def _send_request(self, **request: Any) -> Any:
        """Return None if it fails, as it does after the game has crashed or the bot has left."""
        websocket: Any = self.proxy
        with suppress(ProtocolError, OSError, HbotError):
            return await Client(websocket)._execute(**request)


async def play_duel(
    sessions: list[PlayerSession], opponent_scope: BotScope, realtime: bool, ports: Portconfig
) -> None:
    """Play until both bots have finished. The first exception stops both, and gets a note with its player."""
    errors: list[Exception] = []

    async def play_and_leave(player_id: int, session: PlayerSession, scope: BotScope) -> None:
        try:
            await session.play(scope.seed, realtime, ports)
            await session.leave_game()  # Otherwise the other bot's step could wait forever.
        except Exception as error:
            if session.proxy.has_joined:
                error.add_note(players.format_error_note(player_id, session.player))
            errors.append(error)

    loop = asyncio.get_running_loop()
    task_factory = loop.get_task_factory()
    with ScopeSwitcher(opponent_scope) as switcher:
        tasks = [
            switcher.create_task(play_and_leave(player_id, session, scope), scope)
            for player_id, session, scope in zip(
                (1, 2), sessions, (switcher.main_scope, opponent_scope), strict=True
            )
        ]
        try:
            pending = set(tasks)
            while pending and not errors:
                finished, pending = await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
                for task in finished:
                    task.result()
        finally:
            await cancel_tasks(tasks)
            loop.set_task_factory(task_factory)
    if errors:
        raise errors[0]
    if any(session.proxy.is_timed_out for session in sessions):
        for session in sessions:
            session.outcome = Result.Tie


async def cancel_tasks(tasks: list[asyncio.Task[None]]) -> None:
    """After the first cancellation, python-sc2 still waits for the response to a pending step."""
    while pending := [task for task in tasks if task.cancel()]:
        await asyncio.wait(pending, timeout=POLL_SECONDS)
    for task in tasks:
        if not task.cancelled():
            task.exception()  # Marks a KeyboardInterrupt as retrieved, so that asyncio does not log it.
