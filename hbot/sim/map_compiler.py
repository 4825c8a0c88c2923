"""Writes a `Map` into a record of `MAP_DATA`."""

import numpy as np

from hbot.game.maps import Map
from hbot.game.rules import PATHABLE
from hbot.game.tables.records import GAME_DATA
from hbot.game.terrain import MAX_MAP_SIZE, Terrain
from hbot.sim import map_data
from hbot.sim.map_data import CLIFF, CREEP, LEVEL_COUNT, LEVEL_SHIFT, TERRAIN_SHIFT, MapData

LEVEL_HEIGHT = 16  # In the API's height bytes.
RAMP_TOP_HEIGHT = 4  # This much of a ramp counts as its upper level.
MAX_CLIFF_WIDTH = 3
VICTORY_CONDITIONS = {
    "none": map_data.NO_VICTORY,
    "structures": map_data.STRUCTURE_VICTORY,
    "units": map_data.UNIT_VICTORY,
}


def compile_map(game_map: Map, data: MapData) -> None:
    for name in GAME_DATA.names or ():
        data[name] = game_map.game_data[name][0]
    terrain, points = game_map.terrain, game_map.points_per_rule
    data["height"], data["width"] = terrain.cells.shape
    data["left"], data["bottom"], data["right"], data["top"] = terrain.playable_area
    data["time_limit"], data["has_fog"] = game_map.max_game_loops, game_map.fog
    data["passive_player"] = 0 if game_map.auto_acquire else 1
    data["victory"] = VICTORY_CONDITIONS[game_map.victory]
    data["end_when_none_left"], data["initial_minerals"] = game_map.end_when_none_left, game_map.minerals
    data["spawn_row_count"] = len(game_map.spawns)
    data["marine_type"] = game_map.tables.unit_type_by_name["Marine"]
    data["spawns"][: len(game_map.spawns)] = game_map.spawns

    data["mineral_points"], data["vespene_points"] = points["collected_minerals"], points["collected_vespene"]
    data["near_mineral_points"], data["path_blocking_points"] = points["near_minerals"], points["blocks_path"]
    data["builder_distance_points"] = points["builder_distance"]
    created, destroyed = game_map.points_per_created, game_map.points_per_destroyed
    terms = [(key, created.get(key, 0), destroyed.get(key, 0)) for key in created | destroyed]
    terms = [term for term in terms if any(term[1:])]
    data["score_term_count"], data["score_terms"][: len(terms)] = len(terms), terms

    levels = compute_levels(terrain)
    cells = terrain.cells << TERRAIN_SHIFT | terrain.cells | levels << LEVEL_SHIFT | CREEP * game_map.creep
    data["terrain_cells"][: cells.size] = (cells | CLIFF * find_cliffs(terrain, levels)).ravel()
    is_visible = np.zeros((LEVEL_COUNT, MAX_MAP_SIZE, MAX_MAP_SIZE), bool)
    is_visible[:, : data["height"], : data["width"]] = levels <= np.arange(LEVEL_COUNT)[:, None, None]
    data["level_masks"] = np.packbits(is_visible, axis=-1, bitorder="little").view("<i8")


def compute_levels(terrain: Terrain) -> np.ndarray:
    """Return each cell's cliff level, where 0 is that of the lowest pathable cell."""
    lowest = terrain.heights[terrain.cells & PATHABLE != 0].min(initial=255)
    levels = (terrain.heights.astype(int) - lowest + RAMP_TOP_HEIGHT) // LEVEL_HEIGHT
    return levels.clip(0, LEVEL_COUNT - 1).astype(np.uint8)


def find_cliffs(terrain: Terrain, levels: np.ndarray) -> np.ndarray:
    """Return the unpathable cells that lie, along one axis, between pathable cells one level apart."""
    is_pathable, is_cliff = terrain.cells & PATHABLE != 0, np.zeros(levels.shape, bool)
    for pathable, level, cliff in ((is_pathable, levels, is_cliff), (is_pathable.T, levels.T, is_cliff.T)):
        for span in range(2, MAX_CLIFF_WIDTH + 2):
            is_step = np.abs(level[span:].astype(int) - level[:-span]) == 1
            for offset in range(1, span):
                cliff[offset : offset - span] |= pathable[span:] & pathable[:-span] & is_step
    return is_cliff & ~is_pathable
