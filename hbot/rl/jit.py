"""Cached compilation of a standalone numba function, which also works on a read-only installation."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hbot.jit_cache import compile_cached, get_cache_directory


def compile_function[Function: Callable[..., Any]](function: Function) -> Function:
    """The cache key covers only the file of `function`, so its compiled callees must be in that file."""
    return compile_cached(function, get_cache_directory([Path(inspect.getfile(function))]))
