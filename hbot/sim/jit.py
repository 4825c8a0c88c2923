"""The decorators that compile the simulator, and the directory of its cached machine code."""

import inspect
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

from numba.extending import register_jitable

from hbot import jit_cache
from hbot.game import observation, player_stats, rules
from hbot.jit_linking import KernelCompiler, LinkOnlyCompiler

GAME_KERNEL_MODULES = ("advance", "reset", "actions", "player_view", "snapshots", "queries")
_ROOT = Path(__file__).parents[2]
_IMPORT_PATTERN = re.compile(r"^from (hbot[.\w]*) import (\([^)]*\)|.*)", re.MULTILINE)


def _list_sources(path: Path, sources: set[Path]) -> set[Path]:
    """Add `path` and every module of hbot that it imports to `sources`."""
    if path.is_file() and path not in sources:
        sources.add(path)
        for module, names in _IMPORT_PATTERN.findall(path.read_text(encoding="utf-8")):
            for name in (module, *(f"{module}.{name}" for name in re.findall(r"\w+", names))):
                _list_sources(_ROOT / f"{name.replace('.', '/')}.py", sources)
    return sources


@cache
def _get_cache_directory(path: Path) -> Path:
    """numba's own cache key covers only the kernel's file, and not its callees."""
    return jit_cache.get_cache_directory(sorted(_list_sources(path, set())))


def is_cache_empty() -> bool:
    """Whether the first game will have to wait for the compiler."""
    paths = [Path(__file__).parent / "kernels" / f"{name}.py" for name in GAME_KERNEL_MODULES]
    return not all(any(_get_cache_directory(path).glob("*.nbc")) for path in paths)


def jitable[Function: Callable[..., Any]](function: Function) -> Function:
    """Make `function` callable from compiled code."""
    options = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, register_jitable(pipeline_class=LinkOnlyCompiler, **options)(function))


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` as a cached entry point that Python calls."""
    cache_directory = _get_cache_directory(Path(inspect.getfile(function)))
    return jit_cache.compile_cached(function, cache_directory, pipeline_class=KernelCompiler)


for _module in (observation, rules, player_stats):
    for _, _function in inspect.getmembers(_module, inspect.isfunction):
        if _function.__module__ == _module.__name__:
            jitable(_function)
