"""Compiling portable functions (see `hbot.encoders.portable`) with the simulator's compiler and cache."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba.extending import overload

from hbot.encoders import portable
from hbot.sim import jit

_REGISTERED_MODULES = (portable.__name__, "hbot.game.")  # Below, and by `hbot.sim.jit`.


@cache
def compile_function(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a kernel that runs `function` and the portable functions that it calls."""
    _register_callees(function)
    return jit.kernel(function)


def _register_callees(function: Callable[..., Any]) -> None:
    names = function.__code__.co_names
    values = [function.__globals__.get(name) for name in names]
    values += [vars(module).get(name) for module in filter(inspect.ismodule, values) for name in names]
    for callee in filter(inspect.isfunction, values):
        if callee.__module__.startswith("hbot.") and not callee.__module__.startswith(_REGISTERED_MODULES):
            _register_function(callee)


@cache
def _register_function(function: Callable[..., Any]) -> None:
    _register_callees(function)
    jit.jitable(function)


@overload(portable.vectorized_range, inline="always")
def _compile_vectorized_range(count):  # type: ignore[no-untyped-def]
    return lambda count: range(count)


@overload(portable.select)
def _compile_select(condition, if_true, if_false):  # type: ignore[no-untyped-def]
    return lambda condition, if_true, if_false: if_true if condition else if_false


@overload(portable.to_float64)
def _compile_to_float64(value):  # type: ignore[no-untyped-def]
    return lambda value: np.float64(value)
