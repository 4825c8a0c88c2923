"""The main loop of a worker process of the scheduler."""

from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import torch
from sc2.bot_ai import BotAI

from hbot.evaluation.matches.episode_runner import Heartbeat
from hbot.launcher import game_runner


class _IdleBot(BotAI):
    async def on_step(self, iteration: int) -> None:
        pass


def warm_up_simulator() -> None:
    """Load or compile the simulator and fill its caches, so that forked workers inherit them."""
    game_runner.play(_IdleBot(), "BuildSCV", backend="sim")


def serve_games(
    play_game: Callable[..., object], setup: Any, heartbeat: Heartbeat, parent: Connection
) -> None:
    """Reply to each seed with its game. An HbotError, such as a full disk, ends the run."""
    torch.set_num_threads(1)
    if setup.backend.name == "sim":
        _pause_timeout_during_jit(heartbeat)
    while True:
        seed = parent.recv()
        heartbeat.is_timeout_paused = False
        parent.send(play_game(setup, seed, heartbeat))


def _pause_timeout_during_jit(heartbeat: Heartbeat) -> None:
    """Some kernels are compiled only when a bot first needs them."""
    from numba.core import event

    class CompilerLockListener(event.Listener):
        lock_depth = 0

        def on_start(self, _: object) -> None:
            self.lock_depth += 1
            heartbeat.is_timeout_paused = True

        def on_end(self, _: object) -> None:
            self.lock_depth -= 1
            heartbeat.is_timeout_paused = self.lock_depth > 0

    event.register("numba:compiler_lock", CompilerLockListener())
