"""Primitives for functions that run both as plain Python, in a bot, and compiled, over the simulator.

`hbot.envs.compilation` compiles such a function, and gives each primitive its scalar form. A portable
function allocates nothing, and computes in float64, since numba and numpy promote float32 differently.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

Record = Any  # A row of a structured array. Inside `vectorized_range`, it may be several rows.
type Compiler = Callable[[Callable[..., Any]], Callable[..., Any]]


def keep_plain(function: Callable[..., Any]) -> Callable[..., Any]:
    """The `Compiler` of a machine without numba."""
    return function


def vectorized_range(count: int) -> Iterable[Any]:
    """Compiled, it is `range(count)`. Plain, it yields one slice, so that numpy runs the loop's body once."""
    return (slice(count),)


def select(condition: Any, if_true: Any, if_false: Any) -> Any:
    return np.where(condition, if_true, if_false)


def to_float64(value: Any) -> Any:
    return np.asarray(value, np.float64)
