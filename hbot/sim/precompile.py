"""Compiles a game's kernels on two cores: a second process compiles the event loop into the shared cache."""

from typing import Any

import numba
import numpy as np

from hbot.game.observation import create_actions
from hbot.rl.processes import run_concurrently
from hbot.sim import jit
from hbot.sim.kernels import queries, snapshots
from hbot.sim.kernels.actions import apply_actions
from hbot.sim.kernels.advance import advance_games
from hbot.sim.kernels.player_view import PLAYER_VIEW, write_view
from hbot.sim.kernels.reset import reset_games
from hbot.sim.map_data import MAP_DATA
from hbot.sim.state import GAME_STATE

_INDICES, _SNAPSHOTS = np.zeros(0, np.int64), np.zeros(0, snapshots.SNAPSHOT_TABLE)


def warm_up_cache() -> None:
    """Compile the kernels of `jit.GAME_KERNEL_MODULES`. Any other is compiled on first use."""
    if not jit.is_cache_empty():
        return
    with run_concurrently(_compile_event_loop):
        _compile_kernel(reset_games, _INDICES, _INDICES)
        _compile_kernel(apply_actions, 1, create_actions(0), _INDICES)
        _compile_kernel(write_view, np.zeros(0, PLAYER_VIEW), _SNAPSHOTS)
        _compile_kernel(snapshots.update_snapshots, _SNAPSHOTS, True)
        _compile_kernel(snapshots.draw_known_structures, _SNAPSHOTS)
        _compile_kernel(queries.list_abilities, _INDICES, True, np.zeros((0, 0), np.int64))
        _compile_kernel(queries.check_placements, 1, True, np.zeros(0, queries.PLACEMENT_QUERY))
        _compile_kernel(queries.measure_path, 0, 0.0, 0.0, 0.0, 0.0)


def _compile_event_loop() -> None:
    _compile_kernel(advance_games, _INDICES, _INDICES, np.zeros((0, 0)))


def _compile_kernel(kernel: Any, *arguments: object) -> None:
    """`arguments` are examples of those after the games and the maps."""
    kernel.compile(tuple(map(numba.typeof, (np.zeros(0, GAME_STATE), np.zeros(0, MAP_DATA), *arguments))))
