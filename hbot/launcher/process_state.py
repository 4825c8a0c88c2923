"""The process-wide state that a game uses: the global random generators and the working directory."""

import importlib.machinery
import os
import random
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager, suppress
from contextvars import ContextVar
from types import ModuleType
from typing import Any

import numpy as np

from hbot.errors import HbotError

STALL_TIMEOUT_SECONDS = 20.0
POLL_SECONDS = 0.1


class GameLock:
    """Serializes games across threads. A game started from inside another shares its lock."""

    def __init__(self) -> None:
        self._is_held = ContextVar("holds_game_lock", default=False)
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self.bot_running_since: float | None = None  # None while hbot waits for the game.

    @contextmanager
    def acquire(self) -> Iterator[None]:
        if self._is_held.get():
            try:
                yield
            finally:
                self.bot_running_since = time.monotonic()
            return
        lock = self._lock
        while not lock.acquire(timeout=POLL_SECONDS):
            # A bot that waits for another thread to play a game would never release the lock.
            if (since := self.bot_running_since) and time.monotonic() - since > STALL_TIMEOUT_SECONDS:
                raise HbotError(
                    f"hbot.play runs one game at a time in a process, and another thread's bot has not "
                    f"returned for {STALL_TIMEOUT_SECONDS:g} s; use processes for concurrent games"
                )
        token, self.bot_running_since = self._is_held.set(True), time.monotonic()
        try:
            yield
        finally:
            self._is_held.reset(token)
            self.bot_running_since = None
            lock.release()


game_lock = GameLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=game_lock.reset)  # The owning thread does not exist in the child.


@contextmanager
def isolate_game(seed: int) -> Iterator[None]:
    """Seed `random`, numpy and torch; on exit, restore them and the working directory."""
    with game_lock.acquire(), _preserve_generators(), _seed_torch(seed), ExitStack() as stack:
        with suppress(FileNotFoundError):  # The working directory has been deleted.
            stack.enter_context(chdir(os.curdir))
        random.seed(seed)
        np.random.seed(seed)
        yield


@contextmanager
def _preserve_generators() -> Iterator[None]:
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


@contextmanager
def _seed_torch(seed: int) -> Iterator[None]:
    """Importing torch takes seconds, so it is seeded only if it is loaded, or once the bot imports it."""
    if torch := sys.modules.get("torch"):
        devices = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
        with torch.random.fork_rng(devices):
            torch.manual_seed(seed)
            yield
        return
    sys.meta_path.insert(0, finder := TorchSeedingFinder(seed))
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


class TorchSeedingFinder:
    def __init__(self, seed: int) -> None:
        self._seed = seed

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = importlib.machinery.PathFinder.find_spec(name) if name == "torch" else None
        if spec is None or spec.loader is None:
            return None
        exec_module = spec.loader.exec_module

        def exec_and_seed(torch: ModuleType) -> None:
            with _preserve_generators():  # Otherwise the first game would differ from later ones.
                exec_module(torch)
            torch.manual_seed(self._seed)

        spec.loader.exec_module = exec_and_seed
        return spec
