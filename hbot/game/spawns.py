"""The spawn table: a map's `[[units]]` tables as a structured array that compiled code can read."""

import numpy as np

MAX_UNITS = 2048  # In one game at a time, resources included.
NEUTRAL_OWNER = 0

AT_POINT, IN_AREA, AROUND_HOME = range(3)
IDLE, MINES_AT_POINT, MINES_AT_HOME = range(3)
NO_ATTACK, ATTACKS_AREA, ATTACKS_NEAREST = range(3)
SCATTERED, COLUMN, CLUSTER, ROTATED_CLUSTER = range(4)
AT_START, IN_WAVES = 1, 2  # Bit flags.

FORMATIONS = {
    "scattered": SCATTERED,
    "column": COLUMN,
    "cluster": CLUSTER,
    "rotated_cluster": ROTATED_CLUSTER,
}
SCHEDULES = {"start": AT_START, "waves": IN_WAVES, "always": AT_START | IN_WAVES}

# A pair is a [minimum, maximum] range to sample from, unless noted.
SPAWN = np.dtype(
    [
        ("unit_type", np.int64),  # A dense id.
        ("owner", np.int64),
        ("table_number", np.int64),  # 1-based index of the `[[units]]` table, for error messages.
        ("count", np.float64, 2),
        ("probability", np.float64),
        ("placement", np.int64),
        ("x", np.float64, 2),
        ("y", np.float64, 2),
        ("mirror_x", np.float64),
        ("distance", np.float64, 2),
        ("angle", np.float64, 2),
        ("resource_amount", np.float64, 2),  # [0, 0] is the type's default. Samples are rounded down.
        ("build_progress", np.float64, 2),
        ("has_builder", np.int64),
        ("gather", np.int64),
        ("gather_position", np.float64, 2),  # (x, y)
        ("attack", np.int64),
        ("attack_x", np.float64, 2),
        ("attack_y", np.float64, 2),
        ("when", np.int64),
        ("formation", np.int64),
        ("use_previous_anchor", np.int64),
        ("respawn_survivors", np.int64),
        ("min_type_distance", np.float64),
        ("min_player_distance", np.float64),
        ("min_base_distance", np.float64),
    ]
)
