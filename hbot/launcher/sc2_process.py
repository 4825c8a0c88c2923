"""Starting and stopping the executable of an installation."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

from sc2.controller import Controller
from sc2.sc2process import SC2Process

from hbot.errors import HbotError


@asynccontextmanager
async def launch_games(process_count: int, flags: Sequence[str] = ()) -> AsyncIterator[list[Controller]]:
    """Start the processes one after the other, as python-sc2's `run_multiple_games` does on Linux."""
    async with AsyncExitStack() as stack:
        yield [await stack.enter_async_context(_launch_game(flags)) for _ in range(process_count)]


@asynccontextmanager
async def _launch_game(flags: Sequence[str]) -> AsyncIterator[Controller]:
    """Replace the context manager of `SC2Process`.

    That one installs a SIGINT handler, which raises outside the main thread. It also waits three minutes for
    an executable that has exited, and on exit kills every game that this process started.
    """
    process = SC2Process()
    process._arguments |= dict.fromkeys(flags, "1")  # `_arguments` holds only pairs. The value is unused.
    try:
        yield await _start_process(process)
    finally:
        try:
            await process._close_connection()
        finally:
            process._clean(verbose=False)


async def _start_process(process: SC2Process) -> Controller:
    try:
        child = process._process = process._launch()
        connect_task = asyncio.ensure_future(process._connect())
        try:
            while not connect_task.done():
                await asyncio.wait([connect_task], timeout=0.05)
                if status := child.poll():
                    raise HbotError(f"StarCraft II exited at startup with status {status}; try `hbot doctor`")
        finally:
            connect_task.cancel()
        websocket = process._ws = connect_task.result()  # type: ignore[assignment]
    except OSError as error:
        raise HbotError(f"could not start StarCraft II: {error}; try `hbot doctor`") from None
    return Controller(websocket, process)
