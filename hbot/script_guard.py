"""Stopping a script that hbot is loading at the point where it would start its own game."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

SC2_ENTRY_POINTS = (
    "run_game",
    "run_replay",
    "run_multiple_games",
    "a_run_multiple_games",
    "play_from_websocket",
    "_host_game",
    "_host_game_iter",
)

_is_loading = ContextVar("is_loading", default=False)


class GameIntercepted(BaseException):
    """Carries the bots that the script passed. A script's `except Exception` does not catch it."""

    def __init__(self, arguments: list[Any]) -> None:
        super().__init__()
        self.bots = list(_iter_bots(arguments))


def intercept_if_loading(*arguments: Any) -> None:
    if _is_loading.get():
        raise GameIntercepted(list(arguments))


@contextmanager
def intercept_games(script: Path) -> Iterator[None]:
    """In this context, starting a game raises `GameIntercepted`, and `sys.argv` holds only `script`."""
    patches: list[tuple[Any, str, Any]] = [(sys, "argv", [str(script)])]
    if main := sys.modules.get("sc2.main"):  # Importing it would reset a host bot's logging.
        maps = sys.modules["sc2.maps"]
        # The real `maps.get` exits when StarCraft II is not installed.
        patches.append(
            (maps, "get", _substitute_while_loading(maps.get, lambda name: maps.Map(Path(f"{name}.SC2Map"))))
        )
        for name in filter(vars(main).__contains__, SC2_ENTRY_POINTS):
            patches.append((main, name, _substitute_while_loading(getattr(main, name), _intercept_call)))
    originals = [(module, name, getattr(module, name)) for module, name, _ in patches]
    token = _is_loading.set(True)
    try:
        for patch in patches:
            setattr(*patch)
        yield
    finally:
        _is_loading.reset(token)
        for original in originals:
            setattr(*original)


def _intercept_call(*args: Any, **kwargs: Any) -> None:
    intercept_if_loading(*args, *kwargs.values())


def _substitute_while_loading(
    original: Callable[..., Any], substitute: Callable[..., Any]
) -> Callable[..., Any]:
    """A script keeps the names that it imported, so they must call `original` once it is loaded."""
    return lambda *args, **kwargs: (substitute if _is_loading.get() else original)(*args, **kwargs)


def _iter_bots(value: Any) -> Iterator[Any]:
    """Unwrap lists, python-sc2's `GameMatch.players` and its `Bot.ai`."""
    value = getattr(value, "players", value)
    if isinstance(value, list | tuple):
        for item in value:
            yield from _iter_bots(item)
    else:
        yield getattr(value, "ai", value)
