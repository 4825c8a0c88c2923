"""`render_mode="rgb_array"`: the simulator's unit tables, drawn by the replay renderer."""

import numpy as np

from hbot.game import unit_types
from hbot.game.terrain import Terrain, format_terrain_rows
from hbot.replay import schema
from hbot.replay.renderer import MapRenderer
from hbot.replay.unit_styles import create_unit_style

CELL_SIZE = 8  # Pixels.
OWNERS_BY_ALLIANCE = {unit_types.SELF: 1, unit_types.ENEMY: 2, unit_types.NEUTRAL: schema.NEUTRAL}


def create_renderer(terrain: Terrain) -> MapRenderer:
    styles = {
        str(unit_type): create_unit_style(data.name, data.radius, data.width, data.height)
        for unit_type, data in unit_types.UNIT_TYPE_DATA.items()
    }
    return MapRenderer(format_terrain_rows(terrain.cells), terrain.playable_area, styles, CELL_SIZE)


def to_replay_units(unit_table: np.ndarray) -> list[schema.Unit]:
    """Convert one game's rows of `UNIT`. Order targets are omitted, so that the image shows only units."""
    rows = unit_table[["unit_type", "x", "y", "build_progress"]].tolist()
    return [
        schema.Unit(
            id=index + 1,
            unit_type=unit_type,
            owner=OWNERS_BY_ALLIANCE[unit_types.ALLIANCE[unit_type]],
            x=round(x * schema.POSITION_SCALE),
            y=round(y * schema.POSITION_SCALE),
            build_progress=int(100 * build_progress),
        )
        for index, (unit_type, x, y, build_progress) in enumerate(rows)
        if unit_type != unit_types.NONE
    ]
