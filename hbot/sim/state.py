"""One game is one record, so compiled code passes it as a pointer and reads `game.units[slot].x`.

A unit is scheduled (it has at most one entry in the event queue, and costs nothing until then), ticked
(updated at every game loop) or asleep (ticked, but with no order and no enemy nearby).
"""

from typing import Any

import numpy as np

from hbot.game.spawns import MAX_UNITS
from hbot.game.tables.records import MAX_UNIT_TYPES, MAX_UPGRADES, STAT_COUNT, define_fields
from hbot.game.terrain import MAX_MAP_SIZE

GameState = Any  # A record of `GAME_STATE`.
UnitState = Any  # A record of `UNIT_STATE`.
Record = Any  # Any other record.
Point = tuple[float, float]

NO_UNIT = -1
NO_FAILURE = -1  # From a kernel that otherwise returns the index of a game with a failed spawn.
SCRATCH_SLOT = MAX_UNITS  # An extra slot for pathing queries.
MAX_ORDERS, MAX_WAYPOINTS, MAX_UNIT_BUFFS, MAX_ERRORS = 8, 12, 5, 64
MAX_MISSILES, MAX_PENDING_EFFECTS, MAX_REPORTED_DEATHS, CACHED_PATH_COUNT = 1024, 512, 512, 8
BUCKET_SIZE = 4  # Of the spatial index, in cells.
BUCKET_COLUMNS = MAX_MAP_SIZE // BUCKET_SIZE  # One 64-bit word has a bit for each.
ROW_WORDS = MAX_MAP_SIZE // 64  # A row of a bit grid has this many 64-bit words.
CACHE_LINE_SIZE = 64  # In bytes.
UPDATE_PERIOD = 8  # Game loops between two periodic updates: vision, regeneration, buffs and autocasts.

NEUTRAL_PLAYER, TIE = 0, 3  # The players are 1 and 2. `winner` is one of them, `TIE`, or 0 before the end.
NOT_RESEARCHED, RESEARCHING, RESEARCHED = range(3)
LIFE, SHIELDS, ENERGY = range(3)  # The indices of a player's damage and healing totals.
INSIDE = 1 << 62  # A flag of a unit that is in a transport or a gas structure.

# A unit's state. At its event, a `READY` unit starts its first order and an `ARRIVED` one executes it.
(
    IDLE,
    READY,
    WALKING,
    ARRIVED,
    WAITING,
    HARVESTING,
    BUILDING,
    UNDER_CONSTRUCTION,
    CANCELED,
    PRODUCING,
    LOADED,
    TICKED,
) = range(12)


def _pad_to_cache_line(fields: list[Any]) -> list[Any]:
    return [*fields, ("padding", np.uint8, (-np.dtype(fields).itemsize % CACHE_LINE_SIZE,))]


ORDER = np.dtype(
    [
        *define_fields(np.int64, "ability target"),
        *define_fields(np.float64, "x y progress reserved_supply"),  # Progress is in game loops.
        *define_fields(np.bool_, "is_paid is_started is_boarding"),
    ],
    align=True,
)
RALLY = np.dtype([*define_fields(np.int64, "is_set target"), *define_fields(np.float64, "x y")])
ACTIVE_BUFF = np.dtype(
    [
        *define_fields(np.int64, "buff caster_tag owner"),
        *define_fields(np.float64, "end_time next_period_time"),
        ("remainder", np.float64),  # The damage left to absorb, or the applications left in its queue.
    ]
)
MISSILE = np.dtype(
    [
        *define_fields(np.int64, "weapon owner attacker_tag target_tag"),
        *define_fields(np.float64, "origin_x origin_y damage bonus impact_time"),
    ]
)
PENDING_EFFECT = np.dtype(
    [
        *define_fields(np.int64, "effect owner caster_tag target_tag repeats_left"),
        *define_fields(np.float64, "x y origin_x origin_y time"),  # The target point, and the caster's.
    ]
)
_PATH_FIELDS = [
    *define_fields(np.int64, "waypoint_count path_status"),
    ("path_length", np.float64),
    ("path", np.float64, (MAX_WAYPOINTS, 2)),
]
CACHED_PATH = np.dtype([*define_fields(np.int64, "key grid_version"), *_PATH_FIELDS])

INDEX_NODE = np.dtype(
    [*define_fields(np.float32, "x y"), *define_fields(np.int16, "bucket owner next_slot previous_slot")]
)

# The fields are grouped into cache lines by their readers, in the order that `prefetch` expects.
_UNIT_FIELDS = [
    *define_fields(np.int64, "tag owner state order_count"),
    *define_fields(np.float64, "x y radius build_progress"),  # A walker's position is as of the last update.
    # The periodic update's.
    *define_fields(np.float64, "damage_taken shield_damage expiry_time"),
    *define_fields(np.int64, "buff_count transport_slot engaged_target has_enemy_nearby is_pushed"),
    # A harvester's.
    *define_fields(np.int64, "is_scheduled resource_amount cargo cargo_amount"),
    *define_fields(np.float64, "state_start_time release_time claim_end_time cooldown_end_time"),
    *define_fields(np.float64, "velocity_x velocity_y lead_distance walk_speed"),  # See `path_following`.
    *define_fields(
        np.int64, "brakes is_returning resource_slot townhall_slot route_from route_to route_version"
    ),
    ("stats", np.float64, (STAT_COUNT,)),
    ("orders", ORDER, (MAX_ORDERS,)),
    # A ticked unit's. See `steering`.
    *define_fields(np.float64, "damage_point_time blocked_end_time"),
    *define_fields(np.float64, "wait_end_time wait_radius"),  # See `unit_control.is_waiting_to_fire`.
    *define_fields(np.float64, "face_x face_y turn_cosine avoidance_direction avoidance_end_time"),
    *define_fields(np.float64, "replan_time goal_x goal_y"),
    *define_fields(np.int64, "waypoint_index movement_state"),
    *_PATH_FIELDS,
    ("partner_slot", np.int64),  # A structure's builder, or a builder's structure.
    ("parent_slot", np.int64),  # A larva's hatchery, a gas structure's geyser, or a spawned unit's caster.
    ("source_type", np.int64),  # What it morphed from, or the builder that it consumed.
    *define_fields(np.int64, "add_on_slot cargo_used is_powered is_supply_blocked is_detected"),
    *define_fields(np.float64, "construction_time production_time production_rate larva_progress"),
    *define_fields(np.float64, "creep_radius energy last_damage_time next_help_time"),
    *define_fields(np.float64, "reveal_end_time repair_progress"),
    *define_fields(np.float64, "anchor_x anchor_y"),  # An idle unit's post, a patrol's other end, or an aim.
    ("toggled_autocasts", np.int64),  # Bit i inverts the default of ability i.
    ("ability_ready_times", np.float64, (4,)),
    ("rallies", RALLY, (2,)),
    ("buffs", ACTIVE_BUFF, (MAX_UNIT_BUFFS,)),
]
UNIT_STATE = np.dtype(_pad_to_cache_line(_UNIT_FIELDS))

PLAYER_STATE = np.dtype(
    [
        *define_fields(np.int64, "minerals vespene collected_minerals collected_vespene"),
        *define_fields(np.float64, "supply_used supply_provided"),
        *define_fields(np.int64, "spent_minerals spent_vespene"),  # Less refunds.
        *define_fields(np.int64, "structure_count unit_count is_supply_blocked error_count death_count"),
        ("ability_ready_times", np.float64, (4,)),
        *[(name, np.float64, (3,)) for name in ("total_damage_dealt", "total_damage_taken", "total_healed")],
        ("upgrades", np.int8, (MAX_UPGRADES,)),
        ("tech_counts", np.int16, (MAX_UNIT_TYPES,)),  # Completed units, also under their aliases.
        ("created", np.int32, (MAX_UNIT_TYPES,)),  # Trained or constructed, not spawned by the map.
        ("lost", np.int32, (MAX_UNIT_TYPES,)),  # Killed, or collected for a pickup.
        (
            "errors",
            np.int64,
            (MAX_ERRORS, 3),
        ),  # The tag, API ability and result of accepted orders that failed.
        ("deaths", np.int64, (MAX_REPORTED_DEATHS,)),  # The tags of the removed units that this player saw.
    ]
)

_GAME_FIELDS = [
    *define_fields(np.float64, "now next_tick next_update last_progress_time home_x home_y"),
    ("random_state", np.uint64),
    *define_fields(np.int64, "data_index loop last_loop winner score width height grid_version"),
    *define_fields(np.int64, "slot_limit resource_slot_limit townhall_slot_limit"),  # Bounds for searches.
    *define_fields(np.int64, "spawn_count event_count missile_count effect_count cached_path_count"),
    *define_fields(np.int64, "failed_spawn_type failed_spawn_table"),  # Nonzero after a failed spawn.
    *define_fields(
        np.int64, "needs_tick has_fog has_pending_deaths has_stale_power has_stale_creep has_home"
    ),
    *define_fields(np.int64, "near_mineral_placements path_blocking_placements builder_distance"),
    ("townhall_bits", np.int64, (MAX_UNITS // 64,)),  # A bit for each slot that has held a townhall.
    ("event_slots", np.int16, (MAX_UNITS,)),  # The first `event_count` entries, latest first.
    ("event_times", np.float64, (MAX_UNITS,)),
    ("unit_types", np.int64, (MAX_UNITS,)),  # 0 for a free slot.
    ("flags", np.int64, (MAX_UNITS,)),  # 0 for a free slot. See `hbot.game.tables.flags`.
    ("is_awake", np.int8, (MAX_UNITS,)),
    ("players", PLAYER_STATE, (3,)),
    ("max_radii", np.float64, (3,)),  # This and the next four are `spatial_index`'s, by owner or by slot.
    ("max_mobile_radii", np.float64, (3,)),
    ("occupied_buckets", np.int64, (3, BUCKET_COLUMNS)),  # A bit grid.
    ("index_nodes", INDEX_NODE, (MAX_UNITS,)),
    ("buckets", np.int16, (3, BUCKET_COLUMNS**2)),  # The list heads, valid where a bucket is occupied.
    ("visible_cells", np.int64, (2, MAX_MAP_SIZE, ROW_WORDS)),  # Bit grids, indexed by player - 1.
    ("explored_cells", np.int64, (2, MAX_MAP_SIZE, ROW_WORDS)),
    ("cached_paths", CACHED_PATH, (CACHED_PATH_COUNT,)),
    ("missiles", MISSILE, (MAX_MISSILES + 1,)),
    ("effects", PENDING_EFFECT, (MAX_PENDING_EFFECTS,)),
    ("cells", np.uint8, (MAX_MAP_SIZE * MAX_MAP_SIZE,)),  # See `grid`.
]
GAME_STATE = np.dtype([*_pad_to_cache_line(_GAME_FIELDS), ("units", UNIT_STATE, (MAX_UNITS + 1,))])
