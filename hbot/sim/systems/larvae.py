"""A hatchery's larvae."""

from hbot.game.tables import flags, records
from hbot.sim.jit import jitable
from hbot.sim.map_data import MapData
from hbot.sim.primitives import sample_uniform
from hbot.sim.state import NO_UNIT, UPDATE_PERIOD, GameState
from hbot.sim.systems import grid, spatial_index, unit_lifecycle

SPAWN_LOOPS, NATURAL_LIMIT, MAX_LARVAE = 240, 3, 19
SEARCH_RADIUS = 8.0
QUERY_DEPTH = 2


@jitable
def count_larvae(game: GameState, data: MapData, slot: int) -> int:
    unit, count = game.units[slot], 0
    for index in range(
        spatial_index.find_units(game, data, QUERY_DEPTH, 1 << unit.owner, unit.x, unit.y, SEARCH_RADIUS)
    ):
        other = data.neighbors[QUERY_DEPTH, index]
        count += game.flags[other] & flags.LARVA != 0 and game.units[other].parent_slot == slot
    return count


@jitable
def spawn_larva(game: GameState, data: MapData, slot: int) -> None:
    hatchery = game.units[slot]
    if count_larvae(game, data, slot) >= MAX_LARVAE:
        return
    x, y = grid.find_pathable_position(game, hatchery.x + 3 * sample_uniform(game) - 1.5, hatchery.y - 2.9)
    larva = unit_lifecycle.create_unit(game, data, data.larva_type, hatchery.owner, x, y, 1.0)
    if larva != NO_UNIT:
        game.units[larva].parent_slot = slot


@jitable
def update_larvae(game: GameState, data: MapData, slot: int) -> None:
    hatchery = game.units[slot]
    if count_larvae(game, data, slot) < NATURAL_LIMIT:
        hatchery.larva_progress += UPDATE_PERIOD * hatchery.stats[records.PRODUCTION_RATE]
        if hatchery.larva_progress >= SPAWN_LOOPS:
            hatchery.larva_progress -= SPAWN_LOOPS
            spawn_larva(game, data, slot)
