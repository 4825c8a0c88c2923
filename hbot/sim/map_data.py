"""`MAP_DATA`: what all games on one map share. It is `GAME_DATA`, the map's rules, and scratch buffers."""

from typing import Any

import numpy as np

from hbot.game.rules import PATHABLE, PLACEABLE
from hbot.game.spawns import MAX_UNITS, SPAWN
from hbot.game.tables.records import GAME_DATA, MAX_UNIT_TYPES, define_fields
from hbot.game.terrain import MAX_MAP_SIZE
from hbot.sim.state import ROW_WORDS

MapData = Any  # A record of `MAP_DATA`.

CELL_COUNT = MAX_MAP_SIZE * MAX_MAP_SIZE
LEVEL_COUNT = 4
HEAP_SIZE = 4 * CELL_COUNT

# A cell has its current PATHABLE and PLACEABLE flags, then those of the bare terrain, then these.
TERRAIN_SHIFT, LEVEL_SHIFT = 2, 6
CLIFF, CREEP = 16, 32
CURRENT_FLAGS = PATHABLE | PLACEABLE

NO_VICTORY, STRUCTURE_VICTORY, UNIT_VICTORY = range(3)

SCORE_TERM = np.dtype(define_fields(np.int64, "unit_type created_points destroyed_points"))

MAP_DATA = np.dtype(
    [
        *define_fields(np.int64, "width height time_limit has_fog victory end_when_none_left"),
        ("passive_player", np.int64),  # Its units attack only the targets of their orders. 0 is none.
        *define_fields(np.float64, "left bottom right top"),  # The playable area.
        ("initial_minerals", np.float64, (2,)),
        *define_fields(np.int64, "spawn_row_count score_term_count marine_type"),
        *define_fields(np.int64, "mineral_points vespene_points"),
        *define_fields(np.int64, "near_mineral_points path_blocking_points builder_distance_points"),
        ("score_terms", SCORE_TERM, (MAX_UNIT_TYPES,)),
        *[(name, field[0]) for name, field in (GAME_DATA.fields or {}).items()],
        ("spawns", SPAWN, (MAX_UNITS,)),
        ("terrain_cells", np.uint8, (CELL_COUNT,)),
        ("level_masks", np.int64, (LEVEL_COUNT, MAX_MAP_SIZE, ROW_WORDS)),  # The cells up to each level.
        # Rules allocate nothing, and the games of a batch run one at a time, so they share these buffers.
        ("neighbors", np.int64, (3, MAX_UNITS + 1)),  # A row for each depth of nested queries.
        ("spawn_counts", np.int64, (MAX_UNITS,)),
        ("spawn_rows", np.int64, (MAX_UNITS,)),
        *[
            (name, np.int64, (MAX_UNITS,))
            for name in ("assigned_harvesters", "ideal_harvesters", "field_townhalls")
        ],
        ("survivor_damage", np.float64, (MAX_UNITS,)),
        *define_fields(np.int64, "search_nearest search_cost_offset"),
        ("search_costs", np.int64, (CELL_COUNT,)),
        ("search_links", np.int32, (CELL_COUNT,)),
        ("search_heap", np.int64, (HEAP_SIZE,)),
    ]
)
