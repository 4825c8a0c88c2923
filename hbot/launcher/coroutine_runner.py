"""Running a game's coroutine from synchronous code, with or without a running event loop."""

import asyncio
import contextvars
import signal
import threading
from collections.abc import Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

from hbot.launcher.guarded_connection import stop_event
from hbot.launcher.process_state import POLL_SECONDS


def run_coroutine[Value](coroutine: Coroutine[Any, Any, Value]) -> Value:
    """Like `asyncio.run`, but it works in a notebook, and Ctrl-C interrupts a coroutine that never yields."""
    if asyncio._get_running_loop():
        return _run_in_thread(coroutine)
    with asyncio.Runner() as runner:
        return runner.get_loop().run_until_complete(coroutine)


def _run_in_thread[Value](coroutine: Coroutine[Any, Any, Value]) -> Value:
    """SIGINT reaches only the main thread, which forwards it as a cancellation."""
    stop = stop_event.get() or threading.Event()  # A nested game stops with the outer game.

    async def run_until_stopped() -> Value:
        stop_event.set(stop)
        task = asyncio.ensure_future(coroutine)
        while not (task.done() or stop.is_set()):
            await asyncio.wait([task], timeout=POLL_SECONDS)
        task.cancel()
        return await task

    with _raise_on_sigint(), ThreadPoolExecutor(1) as executor:
        try:
            future = executor.submit(contextvars.copy_context().run, lambda: asyncio.run(run_until_stopped()))
            while not future.done():
                wait([future], POLL_SECONDS)  # A wait with no timeout is uninterruptible on Windows.
        except BaseException:
            stop.set()
            raise
        return future.result()


@contextmanager
def _raise_on_sigint() -> Iterator[None]:
    """The handlers of `asyncio.run` and Jupyter only notify their event loop, which the game blocks."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
