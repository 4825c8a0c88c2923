"""A grid of buckets with a doubly linked list of each owner's units. Only a ticking game maintains it.

The lists run through `game.index_nodes`, so that a query reads no unit's record.
"""

from hbot.sim.jit import jitable
from hbot.sim.map_data import MapData
from hbot.sim.primitives import count_trailing_zeros
from hbot.sim.state import BUCKET_COLUMNS, BUCKET_SIZE, INSIDE, NO_UNIT, GameState

NO_BUCKET = -1
BOTH_PLAYERS = 0b110  # An `owner_mask`.
MAX_RADIUS = 3.2  # Of any unit, so that a query by edge distance can widen its radius.


@jitable
def clear_index(game: GameState) -> None:
    for owner in range(3):
        game.max_radii[owner] = game.max_mobile_radii[owner] = 0.0
        for row in range(BUCKET_COLUMNS):
            game.occupied_buckets[owner, row] = 0


@jitable
def update_bucket(game: GameState, slot: int) -> None:
    """Call it after a unit's position changes."""
    unit, node = game.units[slot], game.index_nodes[slot]
    node.x, node.y = unit.x, unit.y
    if int(unit.y) // BUCKET_SIZE * BUCKET_COLUMNS + int(unit.x) // BUCKET_SIZE != node.bucket:
        reindex_unit(game, slot)


@jitable
def reindex_unit(game: GameState, slot: int) -> None:
    """Call it after a unit's type or owner changes, or its slot is freed."""
    unit, node = game.units[slot], game.index_nodes[slot]
    if node.bucket != NO_BUCKET:
        if node.next_slot != NO_UNIT:
            game.index_nodes[node.next_slot].previous_slot = node.previous_slot
        if node.previous_slot != NO_UNIT:
            game.index_nodes[node.previous_slot].next_slot = node.next_slot
        else:
            game.buckets[node.owner, node.bucket] = node.next_slot
            if node.next_slot == NO_UNIT:
                row, column = divmod(node.bucket + 0, BUCKET_COLUMNS)
                game.occupied_buckets[node.owner, row] &= ~(1 << column)
    node.bucket, node.owner, node.x, node.y = NO_BUCKET, unit.owner, unit.x, unit.y
    if not (game.flags[slot] and game.needs_tick):
        return
    row, column = int(unit.y) // BUCKET_SIZE, int(unit.x) // BUCKET_SIZE
    node.bucket, node.previous_slot, node.next_slot = row * BUCKET_COLUMNS + column, NO_UNIT, NO_UNIT
    if game.occupied_buckets[unit.owner, row] >> column & 1:
        node.next_slot = game.buckets[unit.owner, node.bucket]
        game.index_nodes[node.next_slot].previous_slot = slot
    game.buckets[unit.owner, node.bucket] = slot
    game.occupied_buckets[unit.owner, row] |= 1 << column


@jitable
def raise_max_radii(game: GameState, data: MapData, slot: int) -> None:
    """Queries by edge distance widen their radius by the largest that the owner has had."""
    unit = game.units[slot]
    game.max_radii[unit.owner] = max(game.max_radii[unit.owner], unit.radius)
    if not data.unit_types[game.unit_types[slot]].width:
        game.max_mobile_radii[unit.owner] = max(game.max_mobile_radii[unit.owner], unit.radius)


@jitable
def get_bucket_range(x: float, y: float, radius: float) -> tuple[int, int, int]:
    """Return the first row, the last row and the column bits of the buckets that a square overlaps."""
    limit, scale = BUCKET_COLUMNS - 1, 1 / BUCKET_SIZE
    left, right = min(max(int((x - radius) * scale), 0), limit), min(max(int((x + radius) * scale), 0), limit)
    bottom, top = max(int((y - radius) * scale), 0), min(int((y + radius) * scale), limit)
    return bottom, top, -1 << left & ~(-2 << right)


@jitable
def has_units_near(game: GameState, owner: int, x: float, y: float, radius: float) -> bool:
    """Whether any bucket of the square around (x, y) holds a unit of `owner`."""
    (bottom, top, column_bits), bits = get_bucket_range(x, y, radius), 0
    while bottom <= top:
        bits, bottom = bits | game.occupied_buckets[owner, bottom], bottom + 1
    return bits & column_bits != 0


@jitable
def find_units(
    game: GameState, data: MapData, depth: int, owner_mask: int, x: float, y: float, radius: float
) -> int:
    """Fill `data.neighbors[depth]` with the units centered within `radius`, and return their count.

    Bit i of `owner_mask` selects player i.
    """
    (bottom, top, column_bits), count = get_bucket_range(x, y, radius), 0
    while owner_mask:
        owner, owner_mask, row = count_trailing_zeros(owner_mask), owner_mask & owner_mask - 1, bottom
        while row <= top:
            bits = game.occupied_buckets[owner, row] & column_bits
            while bits:
                slot = game.buckets[owner, row * BUCKET_COLUMNS + count_trailing_zeros(bits)] + 0
                bits &= bits - 1
                while slot >= 0:
                    node = game.index_nodes[slot]
                    dx, dy = node.x - x, node.y - y
                    data.neighbors[depth, count] = slot  # Kept only if counted, which needs no branch.
                    count += (dx * dx + dy * dy <= radius * radius) & (game.flags[slot] & INSIDE == 0)
                    slot = node.next_slot + 0
            row += 1
    return count
