"""Random numbers, distances and searches that every system uses."""

import math
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import overload

from hbot.game.spawns import MAX_UNITS
from hbot.game.tables import flags, records
from hbot.sim.jit import jitable
from hbot.sim.state import NO_UNIT, GameState, Record

ANY_OWNER = -1


def count_trailing_zeros(bits: int) -> int:
    """`bits` must not be 0. In compiled code, this is one instruction."""
    return (int(bits) & -int(bits)).bit_length() - 1


@overload(count_trailing_zeros)
def _compile_count_trailing_zeros(bits: Any) -> Any:
    def count_with_intrinsic(bits: Any) -> Any:
        return trailing_zeros(bits)

    return count_with_intrinsic


@jitable
def sample_uniform(game: GameState) -> float:
    """Uniform in [0, 1), by SplitMix64. Each game has its own stream, so a batch changes no result."""
    game.random_state += np.uint64(0x9E3779B97F4A7C15)
    bits = game.random_state
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


@jitable
def get_distance(x: float, y: float, other_x: float, other_y: float) -> float:
    return math.sqrt((x - other_x) * (x - other_x) + (y - other_y) * (y - other_y))


@jitable
def is_within(x: float, y: float, other_x: float, other_y: float, radius: float) -> bool:
    return (x - other_x) * (x - other_x) + (y - other_y) * (y - other_y) <= radius * radius


@jitable
def get_slot(game: GameState, tag: int) -> int:
    slot = tag % MAX_UNITS
    return slot if slot < game.slot_limit and game.flags[slot] and game.units[slot].tag == tag else NO_UNIT


@jitable
def get_opponent(player: int) -> int:
    return 3 - player


@jitable
def find_nearest_unit(game: GameState, flag: int, owner: int, x: float, y: float, limit: float) -> int:
    """Return the slot of the nearest completed unit with `flag` within `limit`, or `NO_UNIT`."""
    best, slot, slot_limit = NO_UNIT, 0, game.slot_limit
    if flag & (flags.RESOURCE | flags.TOWNHALL):
        slot_limit = game.townhall_slot_limit if flag == flags.TOWNHALL else game.resource_slot_limit
    while slot < slot_limit:
        if flag == flags.TOWNHALL:  # Every harvest searches for one, so this skips the other slots.
            bits = game.townhall_bits[slot >> 6] >> (slot & 63)
            if not bits:
                slot = (slot | 63) + 1
                continue
            slot += count_trailing_zeros(bits)
        if game.flags[slot] & flag:
            unit = game.units[slot]
            is_near = is_within(x, y, unit.x, unit.y, limit)
            if is_near and unit.build_progress >= 1 and (owner == ANY_OWNER or unit.owner == owner):
                distance = get_distance(x, y, unit.x, unit.y)
                if distance < limit:
                    best, limit = slot, distance
        slot += 1
    return best


@jitable
def has_flags(unit_flags: int, unit_filter: Record) -> bool:
    return (
        unit_flags & unit_filter.required == unit_filter.required
        and unit_flags & unit_filter.excluded == 0
        and (unit_filter.any_of == 0 or unit_flags & unit_filter.any_of != 0)
    )


@jitable
def get_alliance(game: GameState, owner: int, actor: int, slot: int) -> int:
    """Return the `FILTER.alliances` bit of `slot`, relative to `actor`, which belongs to `owner`."""
    other_owner = game.units[slot].owner
    if slot == actor:
        return records.SELF
    return records.OWN if other_owner == owner else records.ENEMY if other_owner else records.NEUTRAL


@jitable
def passes_filter(game: GameState, unit_filter: Record, owner: int, actor: int, slot: int) -> bool:
    return has_flags(game.flags[slot], unit_filter) and (
        unit_filter.alliances == 0 or unit_filter.alliances & get_alliance(game, owner, actor, slot) != 0
    )
