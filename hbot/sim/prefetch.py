"""Software prefetching of the next game's state while a kernel processes the current one.

A large batch exceeds the CPU caches and the TLB, so a step would otherwise stall on memory most of the time.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from hbot.game.tables import flags
from hbot.sim.jit import jitable
from hbot.sim.state import CACHE_LINE_SIZE, GAME_STATE, ORDER, PLAYER_STATE, UNIT_STATE, GameState

MINERAL_LINE_ROWS = 6  # Grid rows on each side of the main base.

_OFFSETS = {
    name: field[1] for record in (GAME_STATE, UNIT_STATE) for name, field in (record.fields or {}).items()
}
_EVENT_SLOTS, _EVENT_TIMES, _CELLS = (_OFFSETS[name] for name in ("event_slots", "event_times", "cells"))
_UNIT_TYPES, _PATH = _OFFSETS["unit_types"], _OFFSETS["waypoint_count"]
_PLAYER_ONE = _OFFSETS["players"] + PLAYER_STATE.itemsize
_HOT_UNIT_SIZE = _OFFSETS["orders"] + ORDER.itemsize
_UPDATED_UNIT_SIZE = _OFFSETS["is_scheduled"]  # What the periodic update reads of every unit.
_OBSERVED_UNIT_SIZE = _OFFSETS["velocity_x"]  # For a unit with no order.


@jitable
def prefetch_for_advance(games: np.ndarray, env_indices: np.ndarray, index: int, loops: np.ndarray) -> None:
    """A game's event queue determines which units to prefetch, so it is prefetched two games earlier."""
    if index + 3 < len(env_indices):
        game = games[env_indices[index + 3]]
        _prefetch_range(game, 0, 5 * CACHE_LINE_SIZE)
        _prefetch_range(game, _EVENT_SLOTS, CACHE_LINE_SIZE)
        _prefetch_range(game, _EVENT_TIMES, 4 * CACHE_LINE_SIZE)
        _prefetch_range(game, _PLAYER_ONE, CACHE_LINE_SIZE)
    if index + 1 < len(env_indices):
        _prefetch_scheduled_units(games[env_indices[index + 1]], loops[index + 1])


@jitable
def prefetch_for_observation(games: np.ndarray, env_indices: np.ndarray, index: int) -> None:
    if index + 2 < len(env_indices):
        game = games[env_indices[index + 2]]
        _prefetch_range(game, 0, 4 * CACHE_LINE_SIZE)
        _prefetch_range(game, _UNIT_TYPES, 6 * CACHE_LINE_SIZE)
    if index + 1 < len(env_indices):
        game = games[env_indices[index + 1]]
        for slot in range(game.slot_limit):
            if game.flags[slot] & flags.WORKER:
                _prefetch_active_unit(game.units[slot])
            elif game.flags[slot] & flags.STRUCTURE:
                _prefetch_range(game.units[slot], 0, _OBSERVED_UNIT_SIZE)


@jitable
def _prefetch_scheduled_units(game: GameState, loops: int) -> None:
    index = game.event_count - 1
    while index >= 0 and game.event_times[index] <= game.loop + loops:
        _prefetch_active_unit(game.units[game.event_slots[index]])
        index -= 1
    if game.needs_tick:
        for slot in range(game.slot_limit if game.next_update <= game.loop + loops else 0):
            if game.index_nodes[slot].owner:
                _prefetch_range(game.units[slot], 0, _UPDATED_UNIT_SIZE)
        return
    for slot in range(max(game.resource_slot_limit, game.townhall_slot_limit)):
        _prefetch_range(game.units[slot], 0, 3 * CACHE_LINE_SIZE)
    for row in range(int(game.home_y) - MINERAL_LINE_ROWS, int(game.home_y) + MINERAL_LINE_ROWS + 1):
        _prefetch_line(game, _CELLS + row * game.width + int(game.home_x))


@jitable
def _prefetch_active_unit(unit: Any) -> None:
    _prefetch_range(unit, 0, _HOT_UNIT_SIZE)
    _prefetch_range(unit, _PATH, CACHE_LINE_SIZE)


@jitable
def _prefetch_range(record: Any, start: int, size: int) -> None:
    """`record` must be aligned to a cache line."""
    for offset in range(start - start % CACHE_LINE_SIZE, start + size, CACHE_LINE_SIZE):
        _prefetch_line(record, offset)


@intrinsic
def _prefetch_line(typing_context: Any, record: Any, offset: Any) -> Any:
    """Only a hint: it has no visible effect, and an invalid address does not fault."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.gep(builder.bitcast(arguments[0], cgutils.voidptr_t), [arguments[1]])
        int32 = ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [address.type], function_type)
        read_access, max_locality, data_cache = int32(0), int32(3), int32(1)
        builder.call(prefetch, [address, read_access, max_locality, data_cache])

    return types.void(record, types.int64), generate_code
