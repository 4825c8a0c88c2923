"""A connection whose errors and interrupts neither python-sc2 nor a bot can discard."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar

from hbot.errors import HbotError
from hbot.launcher.connection_proxy import Connection
from hbot.launcher.process_state import game_lock

stop_event: ContextVar[threading.Event | None] = ContextVar("stop_event", default=None)
"""Set by the main thread on Ctrl-C, for a game that runs in a worker thread and never yields."""


class GuardedConnection:
    """After one `HbotError`, such as an unsupported action, every later request raises it again."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._stop_event = connection, stop_event.get()
        self._error: HbotError | None = None

    async def send_bytes(self, message: bytes) -> None:
        if self._stop_event and self._stop_event.is_set():
            raise asyncio.CancelledError
        await self._run_guarded(lambda: self._connection.send_bytes(message))

    async def receive_bytes(self) -> bytes:
        return await self._run_guarded(self._connection.receive_bytes)

    def raise_if_failed(self) -> None:
        if self._error:
            raise self._error from None

    async def _run_guarded[Value](self, operation: Callable[[], Awaitable[Value]]) -> Value:
        self.raise_if_failed()
        game_lock.bot_running_since = None
        try:
            return await operation()
        except HbotError as error:
            self._error = error
            raise
        finally:
            game_lock.bot_running_since = time.monotonic()
