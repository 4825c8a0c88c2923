"""Giving each of two bots in one event loop its own copy of the process-wide state."""

import asyncio
import os
import random
import sys
from collections.abc import Coroutine, Generator, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np

from hbot.launcher.process_state import TorchSeedingFinder
from hbot.user_imports import ImportState

OPPONENT_SEED_MASK = 0x5BD1E995  # Decorrelates the two bots' random samples.

_current_scope: ContextVar["BotScope | None"] = ContextVar("bot_scope", default=None)


class BotScope:
    """The global random generators, the working directory and, optionally, the user's modules."""

    def __init__(self, seed: int, imports: ImportState | None) -> None:
        self.seed, self.imports = seed, imports
        self._python_state = random.Random(seed).getstate()
        self._numpy_state: Any = np.random.RandomState(seed).get_state()
        self._torch_state: Any = None  # None until torch is loaded.
        self._torch_finder = TorchSeedingFinder(seed)
        self._directory = _get_working_directory()

    def save(self) -> None:
        """Move the process's state into this scope."""
        self._python_state, self._numpy_state = random.getstate(), np.random.get_state()
        self._directory = _get_working_directory()
        if torch := sys.modules.get("torch"):
            self._torch_state = torch.get_rng_state()
        self.remove_torch_finder()
        if self.imports:
            self.imports.save()

    def restore(self) -> None:
        random.setstate(self._python_state)
        np.random.set_state(self._numpy_state)
        with suppress(FileNotFoundError):
            os.chdir(self._directory)
        if not (torch := sys.modules.get("torch")):
            sys.meta_path.insert(0, self._torch_finder)
        elif self._torch_state is None:
            torch.default_generator.manual_seed(self.seed)
        else:
            torch.set_rng_state(self._torch_state)
        if self.imports:
            self.imports.restore()

    def remove_torch_finder(self) -> None:
        if self._torch_finder in sys.meta_path:
            sys.meta_path.remove(self._torch_finder)

    @contextmanager
    def activate_temporarily(self) -> Iterator[None]:
        with ScopeSwitcher(self) as switcher:
            switcher.activate(self)
            yield


def create_opponent_scope(game_seed: int, has_private_modules: bool) -> BotScope:
    return BotScope(game_seed ^ OPPONENT_SEED_MASK, ImportState() if has_private_modules else None)


class ScopeSwitcher:
    """Switches between the opponent's scope and `main_scope`, which is the state on entry and on exit."""

    def __init__(self, opponent_scope: BotScope) -> None:
        imports = ImportState() if opponent_scope.imports else None
        self.main_scope = self._active_scope = BotScope(opponent_scope.seed ^ OPPONENT_SEED_MASK, imports)

    def __enter__(self) -> "ScopeSwitcher":
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.activate(self.main_scope)
        self.main_scope.remove_torch_finder()

    def activate(self, scope: BotScope) -> None:
        if scope is not self._active_scope:
            self._active_scope.save()
            scope.restore()
            self._active_scope = scope

    def create_task[Value](
        self, coroutine: Coroutine[Any, Any, Value], scope: BotScope
    ) -> asyncio.Task[Value]:
        """Run `coroutine`, and every task that it creates, in `scope`. This sets the loop's task factory."""
        loop = asyncio.get_running_loop()
        loop.set_task_factory(self._create_scoped_task)
        token = _current_scope.set(scope)
        try:
            return loop.create_task(coroutine)
        finally:
            _current_scope.reset(token)

    def _create_scoped_task(self, loop: Any, coroutine: Any, /, **arguments: Any) -> asyncio.Task[Any]:
        scope = _current_scope.get() or self.main_scope
        return asyncio.Task(_ScopedCoroutine(coroutine, self, scope), loop=loop, **arguments)


class _ScopedCoroutine(Coroutine[Any, Any, Any]):
    """Activates `scope` whenever the event loop resumes `coroutine`."""

    def __init__(self, coroutine: Coroutine[Any, Any, Any], switcher: ScopeSwitcher, scope: BotScope) -> None:
        self._coroutine, self._switcher, self._scope = coroutine, switcher, scope

    def send(self, value: Any) -> Any:
        self._switcher.activate(self._scope)
        return self._coroutine.send(value)

    def throw(self, *exception_info: Any) -> Any:
        self._switcher.activate(self._scope)
        return self._coroutine.throw(*exception_info)

    def close(self) -> None:
        self._coroutine.close()

    def __await__(self) -> Generator[Any, Any, Any]:
        return self._coroutine.__await__()


def _get_working_directory() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:  # It has been deleted.
        return Path()
