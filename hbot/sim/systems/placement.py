"""Where a structure may be placed, and where a unit may be warped in."""

from hbot.game import rules, unit_types
from hbot.game.rules import PLACEABLE
from hbot.game.tables import flags
from hbot.sim import action_results
from hbot.sim.jit import jitable
from hbot.sim.map_data import CREEP, TERRAIN_SHIFT, MapData
from hbot.sim.primitives import ANY_OWNER, find_nearest_unit, get_distance, get_opponent
from hbot.sim.state import NO_UNIT, GameState
from hbot.sim.systems import grid, visibility

ADD_ON_OFFSET_X, ADD_ON_OFFSET_Y = 2.5, -0.5
ACCELERATOR_RANGE = 6.5  # A pylon this near to a nexus or a warp gate warps units in quickly.
UNPOWERED, POWERED, ACCELERATED = range(3)


@jitable
def check_placement(game: GameState, data: MapData, owner: int, unit_type: int, x: float, y: float) -> int:
    """Return the action result of placing a structure at (x, y)."""
    return check_cells(game, data, owner, unit_type, x, y, False)


@jitable
def check_ordered_placement(
    game: GameState, data: MapData, owner: int, unit_type: int, x: float, y: float
) -> int:
    """As `check_placement`, but ignoring what `owner` cannot see, which stops the builder on arrival."""
    result = check_cells(game, data, owner, unit_type, x, y, True)
    if result == action_results.INVALID_PLACEMENT and game.has_fog:
        draw_hidden_structures(game, data, owner, False)
        result = check_cells(game, data, owner, unit_type, x, y, True)
        draw_hidden_structures(game, data, owner, True)
    return result


@jitable
def draw_hidden_structures(game: GameState, data: MapData, player: int, is_present: bool) -> None:
    for slot in range(game.slot_limit):
        unit, unit_type = game.units[slot], game.unit_types[slot]
        is_enemy = grid.has_own_footprint(data, unit_type) and unit.owner == get_opponent(player)
        if is_enemy and not visibility.is_targetable(game, data, player, slot):
            grid.draw_footprint(game, data, unit_type, unit.x, unit.y, is_present)


@jitable
def check_cells(
    game: GameState, data: MapData, owner: int, unit_type: int, x: float, y: float, uses_fog: bool
) -> int:
    """With `uses_fog`, the creep and the gas structures that `owner` cannot see do not block."""
    type_flags = data.unit_types[unit_type].flags
    x, y = grid.snap_position(data, unit_type, x, y)
    if type_flags & flags.GAS_STRUCTURE:
        geyser = find_nearest_unit(game, flags.GEYSER, ANY_OWNER, x, y, 0.1)
        is_hidden = uses_fog and geyser != NO_UNIT and not visibility.is_in_vision(game, data, owner, geyser)
        is_free = is_hidden or find_free_geyser(game, x, y, 0.1) != NO_UNIT
        return action_results.SUCCESS if is_free else action_results.INVALID_PLACEMENT
    left, bottom, right, top = grid.get_footprint(data, unit_type, x, y)
    if left < 0 or bottom < 0 or right > game.width or top > game.height:
        return action_results.INVALID_PLACEMENT
    common_bits, any_bits = 255, 0
    for row in range(bottom, top):
        for column in range(left, right):
            common_bits &= game.cells[row * game.width + column]
            if not uses_fog or visibility.is_point_visible(game, owner, column + 0.5, row + 0.5):
                any_bits |= game.cells[row * game.width + column]
    if not common_bits & PLACEABLE:
        return action_results.INVALID_PLACEMENT
    if type_flags & flags.NEEDS_CREEP and not common_bits & CREEP:
        return action_results.NO_CREEP
    if any_bits & CREEP and not type_flags & (flags.NEEDS_CREEP | flags.TOLERATES_CREEP):
        return action_results.INVALID_PLACEMENT
    if type_flags & flags.NEEDS_POWER and get_power(game, data, owner, x, y) == UNPOWERED:
        return action_results.NO_POWER
    if type_flags & flags.TOWNHALL and is_too_close_to_resources(game, x, y):
        return action_results.TOO_CLOSE_TO_RESOURCES
    return action_results.SUCCESS


@jitable
def is_too_close_to_resources(game: GameState, x: float, y: float) -> bool:
    for slot in range(game.resource_slot_limit):
        if game.flags[slot] & flags.RESOURCE:
            shape = unit_types.GEYSER if game.flags[slot] & flags.GEYSER else unit_types.MINERAL_FIELD
            if rules.is_too_close_to_resource(shape, game.units[slot].x - x, game.units[slot].y - y):
                return True
    return False


@jitable
def check_warp_in(game: GameState, data: MapData, owner: int, x: float, y: float) -> int:
    if not grid.is_pathable(game, x, y):
        return action_results.INVALID_PLACEMENT
    if get_power(game, data, owner, x, y) == UNPOWERED:
        return action_results.NO_POWER
    for slot in range(game.slot_limit):
        unit = game.units[slot]
        is_warping = game.flags[slot] and unit.build_progress < 1 and not game.flags[slot] & flags.STRUCTURE
        if is_warping and get_distance(x, y, unit.x, unit.y) < unit.radius:
            return action_results.INVALID_PLACEMENT
    return action_results.SUCCESS


@jitable
def is_blocked_by_enemy(
    game: GameState, data: MapData, owner: int, unit_type: int, x: float, y: float, uses_fog: bool
) -> bool:
    """The owner's units move out of a new footprint, and the enemy's do not."""
    left, bottom, right, top = grid.get_footprint(data, unit_type, x, y)
    for slot in range(game.slot_limit if game.needs_tick else 0):
        unit = game.units[slot]
        is_enemy = game.flags[slot] & flags.GROUND and unit.owner and unit.owner != owner
        is_inside = is_enemy and left <= unit.x < right and bottom <= unit.y < top
        if is_inside and (not uses_fog or visibility.is_targetable(game, data, owner, slot)):
            return True
    return False


@jitable
def find_free_geyser(game: GameState, x: float, y: float, limit: float) -> int:
    geyser = find_nearest_unit(game, flags.GEYSER, ANY_OWNER, x, y, limit)
    for slot in range(game.slot_limit):
        if game.flags[slot] & flags.GAS_STRUCTURE and game.units[slot].parent_slot == geyser:
            return NO_UNIT
    return geyser


@jitable
def get_power(game: GameState, data: MapData, owner: int, x: float, y: float) -> int:
    """Return the best power at (x, y). A pylon does not power higher ground."""
    power, level = UNPOWERED, grid.get_level(game, x, y)
    for slot in range(game.slot_limit):
        radius, source = data.unit_types[game.unit_types[slot]].power_radius, game.units[slot]
        if not radius or source.owner != owner or source.build_progress < 1:
            continue
        is_high_enough = game.flags[slot] & flags.FLYING or grid.get_level(game, source.x, source.y) >= level
        if is_high_enough and get_distance(x, y, source.x, source.y) <= radius:
            limit = ACCELERATOR_RANGE + 2.75  # To the edge of a nexus.
            if (
                find_nearest_unit(game, flags.ACCELERATES_WARP_IN, owner, source.x, source.y, limit)
                != NO_UNIT
            ):
                return ACCELERATED
            power = POWERED
    return power


@jitable
def has_terrain(game: GameState, x: float, y: float) -> bool:
    """Whether (x, y) would be pathable with no structure on it."""
    return grid.get_cell(game, x, y) >> TERRAIN_SHIFT & rules.PATHABLE != 0
