"""Each player's vision, as a grid of bits that the periodic update redraws, and detection."""

import math

import numpy as np

from hbot.game.tables import flags, records
from hbot.sim.jit import jitable
from hbot.sim.map_data import LEVEL_COUNT, MapData
from hbot.sim.primitives import get_distance, get_opponent
from hbot.sim.state import INSIDE, LOADED, ROW_WORDS, GameState
from hbot.sim.systems import grid, path_following, spatial_index

UNFINISHED_SIGHT_RANGE = 4.0
REVEAL_RADIUS, REVEAL_LOOPS = 1.5, 32  # Of an attacker that its target's owner cannot see.
WATCHTOWER_CAPTURE_RANGE = 2.5
AIR_LEVEL = LEVEL_COUNT - 1
_BITS_FROM = np.array([*(-1 << index for index in range(64)), 0])  # A word with the bits from each index set.


@jitable
def is_point_visible(game: GameState, player: int, x: float, y: float) -> bool:
    if not game.has_fog:
        return True
    if not (0 <= x < game.width and 0 <= y < game.height):
        return False
    return game.visible_cells[player - 1, int(y), int(x) >> 6] >> (int(x) & 63) & 1 != 0


@jitable
def is_in_vision(game: GameState, data: MapData, player: int, slot: int) -> bool:
    """Whether the unit is outside the player's fog, even if cloaked. Any corner reveals a structure."""
    unit = game.units[slot]
    if unit.owner == player or not game.has_fog:
        return True
    x, y = path_following.get_position(game, data, slot)
    if is_point_visible(game, player, x, y):
        return True
    type_data = data.unit_types[game.unit_types[slot]]
    for corner in range(4 if type_data.width > 1 else 0):
        dx, dy = (type_data.width - 1) * (corner % 2 - 0.5), (type_data.height - 1) * (corner // 2 - 0.5)
        if is_point_visible(game, player, x + dx, y + dy):
            return True
    return False


@jitable
def is_targetable(game: GameState, data: MapData, player: int, slot: int) -> bool:
    unit, unit_flags = game.units[slot], game.flags[slot]
    if unit_flags & INSIDE or (unit_flags & flags.CLOAKED and unit.owner != player and not unit.is_detected):
        return False
    return is_in_vision(game, data, player, slot)


@jitable
def draw_vision(
    game: GameState, data: MapData, player: int, level: int, x: float, y: float, radius: float
) -> None:
    """Set the bits of the cells up to `level` whose centers are within `radius`."""
    cells, level_mask = game.visible_cells[player - 1], data.level_masks[level]
    bottom, top = max(int(y - radius + 0.5), 0), min(int(y + radius + 0.5), game.height)
    word, last_word = max(int(x - radius + 0.5), 0) >> 6, min(int(x + radius + 0.5), game.width - 1) >> 6
    while word <= last_word:
        center, row = x + 0.5 - 64 * word, bottom
        while row < top:
            dy = row + 0.5 - y
            half_width = math.sqrt(abs(radius * radius - dy * dy))
            first, end = min(max(int(center - half_width), 0), 64), min(max(int(center + half_width), 0), 64)
            cells[row, word] |= (_BITS_FROM[first] ^ _BITS_FROM[end]) & level_mask[row, word]
            row += 1
        word += 1


@jitable
def reveal_attacker(game: GameState, data: MapData, slot: int, player: int) -> None:
    unit = game.units[slot]
    if game.has_fog and player and player != unit.owner:
        unit.reveal_end_time = game.now + REVEAL_LOOPS
        if not is_point_visible(game, player, unit.x, unit.y):
            draw_vision(game, data, player, AIR_LEVEL, unit.x, unit.y, REVEAL_RADIUS)


@jitable
def update_vision(game: GameState, data: MapData) -> None:
    for index in range(2):
        for row in range(game.height):
            for word in range(ROW_WORDS):
                game.explored_cells[index, row, word] |= game.visible_cells[index, row, word]
                game.visible_cells[index, row, word] = 0
    for slot in range(game.slot_limit):
        unit, unit_flags = game.units[slot], game.flags[slot]
        if unit_flags & flags.WATCHTOWER:
            for player in range(1, 3):
                if is_watchtower_held(game, data, slot, player):
                    draw_vision(
                        game, data, player, AIR_LEVEL, unit.x, unit.y, unit.stats[records.SIGHT_RANGE]
                    )
        elif unit_flags and game.index_nodes[slot].owner and unit.state != LOADED:
            level = AIR_LEVEL if unit_flags & flags.AIR else grid.get_level(game, unit.x, unit.y)
            radius = unit.stats[records.SIGHT_RANGE] if unit.build_progress >= 1 else UNFINISHED_SIGHT_RANGE
            draw_vision(game, data, unit.owner, level, unit.x, unit.y, radius)
            if unit_flags & flags.REVEALED or unit.reveal_end_time > game.now:
                draw_vision(game, data, get_opponent(unit.owner), AIR_LEVEL, unit.x, unit.y, REVEAL_RADIUS)
    for index in range(game.effect_count):
        pending = game.effects[index]
        effect = data.effects[pending.effect]
        if effect.opcode == records.REVEAL and pending.owner:
            draw_vision(game, data, pending.owner, AIR_LEVEL, pending.x, pending.y, effect.radius)


@jitable
def is_watchtower_held(game: GameState, data: MapData, slot: int, player: int) -> bool:
    tower = game.units[slot]
    radius = WATCHTOWER_CAPTURE_RANGE + tower.radius
    for index in range(spatial_index.find_units(game, data, 0, 1 << player, tower.x, tower.y, radius)):
        if game.flags[data.neighbors[0, index]] & (flags.GROUND | flags.STRUCTURE) == flags.GROUND:
            return True
    return False


@jitable
def is_detected(game: GameState, data: MapData, slot: int) -> bool:
    """Whether the opponent of a cloaked unit's owner detects it."""
    unit = game.units[slot]
    if game.flags[slot] & flags.REVEALED:
        return True
    opponent = get_opponent(unit.owner)
    for index in range(game.effect_count):
        pending = game.effects[index]
        effect = data.effects[pending.effect]
        is_scan = effect.opcode == records.REVEAL and pending.owner == opponent
        if is_scan and get_distance(unit.x, unit.y, pending.x, pending.y) <= effect.radius:
            return True
    for index in range(spatial_index.find_units(game, data, 0, 1 << opponent, unit.x, unit.y, 15.0)):
        other = data.neighbors[0, index]
        detector, limit = game.units[other], data.unit_types[game.unit_types[other]].detection_range
        is_active = limit > 0 and detector.build_progress >= 1 and not game.flags[other] & flags.STUNNED
        if is_active and get_distance(unit.x, unit.y, detector.x, detector.y) <= limit + unit.radius:
            return True
    return False
