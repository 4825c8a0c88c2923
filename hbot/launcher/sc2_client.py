"""Running python-sc2's client loop, with workarounds for its logging and its error handling."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from loguru import logger
from sc2.bot_ai import BotAI
from sc2.client import Client
from sc2.data import Result
from sc2.game_data import GameData
from sc2.main import play_from_websocket
from sc2.player import Bot
from sc2.portconfig import Portconfig
from sc2.protocol import ProtocolError

from hbot import plugins
from hbot.errors import HbotError
from hbot.launcher.connection_proxy import Connection
from hbot.launcher.guarded_connection import GuardedConnection
from hbot.launcher.process_state import game_lock

_suppression_depth = 0  # A nested game must not re-enable the logger.


@contextmanager
def suppress_sc2_logging() -> Iterator[None]:
    """python-sc2 logs every status change, and every exception twice, to standard output."""
    global _suppression_depth
    _suppression_depth += 1
    logger.disable("sc2")
    try:
        yield
    finally:
        _suppression_depth -= 1
        if _suppression_depth == 0:
            logger.enable("sc2")
        GameData.calculate_ability_cost.cache_clear()  # The cache references every game's GameData.


async def run_client(
    connection: Connection, player: Bot, realtime: bool, port_config: Portconfig | None
) -> Result:
    """Play until the game ends. An error of `connection` takes precedence over any that the bot raises."""
    guarded_connection = GuardedConnection(connection)
    try:
        return await _play_until_end(guarded_connection, player, realtime, port_config)
    except SystemExit as error:
        raise plugins.wrap_user_error(error, type(player.ai), "the bot") from error
    finally:
        game_lock.bot_running_since = None
        guarded_connection.raise_if_failed()


async def _play_until_end(connection: Connection, player: Bot, realtime: bool, port_config: Any) -> Result:
    websocket: Any = connection
    try:
        with _patch_startup_errors(player.ai):
            outcome = await play_from_websocket(websocket, player, realtime, port_config, should_close=False)
    except ProtocolError as error:
        if not error.is_game_over_error:
            raise
        client = Client(websocket)  # The real game may end in the middle of a step.
        with suppress(ProtocolError, AssertionError):
            await client.observation()
        outcome = (client._game_result or {}).get(player.ai.player_id, Result.Undecided)
        await player.ai.on_end(outcome)
    if outcome is None:
        raise HbotError("the game closed its connection before the end; try `hbot doctor`")
    return outcome


@contextmanager
def _patch_startup_errors(bot: BotAI) -> Iterator[None]:
    """python-sc2 converts an exception at startup into a defeat, and raises if no townhall placement fits."""
    on_end, find_expansions, outer_error = bot.on_end, bot._find_expansion_locations, sys.exception()

    async def reraise_or_call_on_end(result: Result) -> None:
        if (error := sys.exception()) not in (None, outer_error):
            raise error
        await on_end(result)

    def try_find_expansions() -> None:
        with suppress(ValueError, AssertionError):  # No valid placement, or one outside the map.
            find_expansions()

    patches = {"on_end": reraise_or_call_on_end, "_find_expansion_locations": try_find_expansions}
    instance_attributes = {name: vars(bot)[name] for name in patches if name in vars(bot)}
    vars(bot).update(patches)
    try:
        yield
    finally:
        for name in patches:
            del vars(bot)[name]
        vars(bot).update(instance_attributes)
