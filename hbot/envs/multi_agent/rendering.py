"""`render_mode="rgb_array"` for a game of two teams, with any unit types."""

import numpy as np

from hbot.envs.gym_rendering import CELL_SIZE
from hbot.game.terrain import format_terrain_rows
from hbot.replay import schema
from hbot.replay.renderer import MapRenderer
from hbot.replay.unit_styles import create_unit_style
from hbot.sim.simulator import Simulator
from hbot.sim.state import INSIDE


def render_game(simulator: Simulator) -> np.ndarray:
    """Draw the first game."""
    game, game_map = simulator.states[0], simulator.get_map(0)
    slots = np.flatnonzero((game["flags"] != 0) & (game["flags"] & INSIDE == 0))
    styles, units = {}, []
    for slot, unit_type in zip(slots.tolist(), game["unit_types"][slots].tolist(), strict=True):
        unit, type_data = game["units"][slot], game_map.game_data["unit_types"][0, unit_type]
        name = game_map.tables.unit_type_names[unit_type]
        radius, width, height = type_data[["radius", "width", "height"]].item()
        styles[str(unit_type)] = create_unit_style(name, radius, width, height, has_team_colors=True)
        x, y = (round(unit[axis] * schema.POSITION_SCALE) for axis in "xy")
        units.append(schema.Unit(id=slot + 1, x=x, y=y, unit_type=unit_type, owner=int(unit["owner"])))
    terrain = game_map.terrain
    renderer = MapRenderer(format_terrain_rows(terrain.cells), terrain.playable_area, styles, CELL_SIZE)
    return renderer.render_units(units)
