"""Creep, which spreads from its sources over pathable terrain that is no higher than they are."""

from hbot.game.rules import PATHABLE
from hbot.sim.jit import jitable
from hbot.sim.map_data import CREEP, LEVEL_SHIFT, TERRAIN_SHIFT, MapData
from hbot.sim.state import GameState
from hbot.sim.systems import grid
from hbot.sim.systems.unit_lifecycle import CREEP_GROWS, CREEP_RECEDES

GROWTH_PERIOD = 32  # Game loops per cell of radius.
INITIAL_RADIUS = 3.0


@jitable
def update_creep(game: GameState, data: MapData) -> None:
    """The creep of a dead source disappears at once."""
    recedes, game.has_stale_creep = game.has_stale_creep & CREEP_RECEDES, 0
    for cell in range(game.width * game.height if recedes else 0):
        game.cells[cell] &= 255 - CREEP | data.terrain_cells[cell]
    for slot in range(game.slot_limit):
        unit, max_radius = game.units[slot], data.unit_types[game.unit_types[slot]].creep_radius
        if not max_radius or unit.build_progress < 1:
            continue
        grows = unit.creep_radius < max_radius
        if grows:
            unit.creep_radius = min(max(unit.creep_radius + 1, INITIAL_RADIUS), max_radius)
            game.has_stale_creep |= CREEP_GROWS
        if grows or recedes:
            draw_creep(game, unit.x, unit.y, unit.creep_radius)


@jitable
def draw_creep(game: GameState, x: float, y: float, radius: float) -> None:
    level = grid.get_level(game, x, y)
    for row in range(max(int(y - radius), 0), min(int(y + radius) + 1, game.height)):
        for column in range(max(int(x - radius), 0), min(int(x + radius) + 1, game.width)):
            dx, dy, cell = column + 0.5 - x, row + 0.5 - y, game.cells[row * game.width + column]
            if (
                dx * dx + dy * dy < radius * radius
                and cell >> TERRAIN_SHIFT & PATHABLE
                and cell >> LEVEL_SHIFT <= level
            ):
                game.cells[row * game.width + column] = cell | CREEP
