"""The row types and size limits of a replay. The plug-in imports this module, so it must not need msgspec."""

from typing import Any, NamedTuple

MAX_GRID_SIZE = 256  # The width or height of a map or a mask, in cells.
MAX_FOOTPRINT_SIZE = 32
MAX_FRAMES = 50_000
MAX_DECISIONS = 100_000  # Of one player.
MAX_OPTIONS = 512
MAX_CHANNELS = 64
MAX_UNITS = 5_000  # In one frame, unchanged units included.
MAX_UNIT_ID = 600_000
MAX_MAGNITUDE = 2**32

POSITION_SCALE = 10  # Stored positions are integers, in tenths of a cell.
VISIBILITY_CELL_SIZE = 2  # The side of a visibility grid's cell, in map cells.
NEUTRAL = 0  # The other owners are the player ids, 1 and 2.

# The bits of `Unit.flags`.
FLYING, CLOAKED, BURROWED, HALLUCINATION = 1, 2, 4, 8
HEALTH_IS_PERCENT = 16  # The absolute health is unknown, and `max_health` is 100.
VISIBLE_TO = {1: 32, 2: 64}  # By player id.
KNOWN_TO = {1: 128, 2: 256}  # In the player's observation, if only as a snapshot or an undetected unit.

Frame = dict[str, Any]  # docs/replays.md lists the keys.


class FrameStats(NamedTuple):
    """A player's entry in a frame's `stats`."""

    minerals: int
    gas: int
    supply_used: int
    supply_cap: int
    workers: int
    score: float
    mineral_income: int = 0  # Per game minute, as is the next.
    gas_income: int = 0
    army_value: int = 0  # Minerals plus gas, as is the next.
    lost_value: int = 0


class Unit(NamedTuple):
    """A row of the unit table. Fields that change often come first, so that change masks are small."""

    id: int  # From 1.
    x: int
    y: int
    health: int = 0
    shields: int = 0
    energy: int = 0
    ability: int = 0  # Of the first order, or 0.
    target_id: int = 0  # The unit that the order targets, or 0.
    buff_set: int = 0  # An index into `Replay.buff_sets`.
    target_x: int = 0  # Both are 0 unless the order targets a point.
    target_y: int = 0
    order_count: int = 0
    build_progress: int = 100  # In percent.
    resource_amount: int = 0
    flags: int = 0
    unit_type: int = 0
    owner: int = NEUTRAL
    max_health: int = 0  # 0 if unknown, as for a snapshot.
    max_shields: int = 0
    max_energy: int = 0


UNIT_COLUMNS = {name: index for index, name in enumerate(Unit._fields)}


class SchemaError(Exception):
    """The message names the invalid key, and never quotes the file."""
