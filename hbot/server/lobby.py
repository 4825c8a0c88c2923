"""Pairs the two `join_game` requests of a two-player game. Clients import this module: it needs no numba."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from s2clientprotocol import sc2api_pb2

from hbot.errors import HbotError
from hbot.server.errors import RequestError

if TYPE_CHECKING:
    from hbot.server.game import Game

PLAYER_IDS = (1, 2)


@dataclass(eq=False)
class PendingJoin:
    request: sc2api_pb2.RequestJoinGame
    player_id: int | None  # None accepts either.
    create_game: Callable[[list[sc2api_pb2.RequestJoinGame]], "Game"]  # Player 1's is called.
    result: asyncio.Future[tuple["Game", int]] = field(
        default_factory=lambda: asyncio.get_running_loop().create_future()
    )

    def withdraw(self) -> None:
        """If the game has started meanwhile, the player surrenders."""
        if not self.result.done():
            self.result.set_exception(RequestError("the connection closed before the opponent joined"))
        elif not self.result.cancelled() and not self.result.exception():
            game, player_id = self.result.result()
            game.surrender(player_id)


class Lobby:
    """Shared by the connections that may play each other, which must run in one event loop.

    With `auto_create`, two joins make a game without a `create_game`. `on_start` receives each new game.
    """

    def __init__(self, auto_create: bool = False, on_start: Callable[["Game"], None] | None = None) -> None:
        self.auto_create, self._on_start = auto_create, on_start
        self._pending_joins: list[PendingJoin] = []

    async def join_game(self, join: PendingJoin) -> tuple["Game", int]:
        """Wait for a join with the same `server_ports`, and return the game and the player id."""
        other = next((other for other in self._pending_joins if _can_pair(other, join)), None)
        self._pending_joins.append(join)
        try:
            if other:
                self._start_game(
                    [join, other] if join.player_id == 1 or other.player_id == 2 else [other, join]
                )
            return await join.result
        except asyncio.CancelledError:
            join.withdraw()
            raise
        finally:
            self._pending_joins.remove(join)

    def _start_game(self, joins: list[PendingJoin]) -> None:
        try:
            game = joins[0].create_game([join.request for join in joins])
            if self._on_start:
                self._on_start(game)
        except Exception as error:
            for join in joins:
                join.result.set_exception(RequestError(str(error)) if isinstance(error, HbotError) else error)
        else:
            for player_id, join in zip(PLAYER_IDS, joins, strict=True):
                join.result.set_result((game, player_id))


def _can_pair(waiting: PendingJoin, join: PendingJoin) -> bool:
    return (
        not waiting.result.done()
        and waiting.request.server_ports.game_port == join.request.server_ports.game_port
        and (join.player_id is None or join.player_id != waiting.player_id)
    )
