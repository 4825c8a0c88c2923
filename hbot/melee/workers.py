"""The workers that army options borrow from the macro: a scout, and the defenders of a base."""

import numpy as np

from hbot.game.tables import records
from hbot.melee import unit_properties as properties
from hbot.melee.flat_tables import compute_distances, find_minimum_by_row, get_columns
from hbot.melee.orders import ATTACK, MOVE, STOP, Orders
from hbot.melee.tactical_state import TacticalState
from hbot.melee.unit_properties import ABILITY_CATEGORY

SCOUT_LOOPS, REVISIT_LOOPS = 1700, 400
SCOUTED_BASE_COUNT = 2  # The bases nearest to the enemy's start location.
BASE_RADIUS, PROXY_RADIUS = 10.0, 24.0  # From a townhall: workers fight units and structures this near.
MAX_PULL_DISTANCE = 28.0
COST_PER_WORKER = 30.0  # An army unit of this cost fights like one worker.
MAX_DISADVANTAGE = 1.5  # Workers stay at work if the threat needs this many times their number.

# How many workers it takes to defeat each type. They cannot catch a fast ranged unit.
_REQUIRED_WORKERS = np.select(
    [
        properties.IS_FLYING | properties.select_types("Reaper", "Hellion"),
        properties.IS_WORKER,
        properties.IS_STATIC_DEFENSE,
        properties.select_types("Pylon"),
    ],
    [0, 1.5, 4, 2],
    (properties.STRENGTH + 20 * properties.IS_ARMY) / COST_PER_WORKER,
)


def _find_borrowable_workers(state: TacticalState) -> np.ndarray:
    categories = ABILITY_CATEGORY[state.units["abilities"][:, 0]]
    is_building = (
        (categories == records.BUILD) | (categories == records.MOVE) | (state.units["order_count"] > 1)
    )
    is_on_gas = properties.IS_GAS_STRUCTURE[state.units["order_target_type"]]  # It may have no row next time.
    return properties.IS_WORKER[state.types] & state.is_free & ~is_building & ~is_on_gas


class Scouts:
    """A scout patrols the enemy's start location and nearest base, even after the option has ended."""

    def __init__(self, num_envs: int) -> None:
        self.tags, self.start_loops = np.zeros((2, num_envs), np.int64)  # A tag of 0 is no scout.

    def reset(self, env_index: int) -> None:
        self.tags[env_index] = self.start_loops[env_index] = 0

    def assign_orders(self, state: TacticalState, is_requested: np.ndarray, orders: Orders) -> np.ndarray:
        """Return which of the view's units are scouts."""
        env_indices, loops, layouts = state.env_indices, state.view.players["game_loop"], state.layouts
        if (is_starting := is_requested & (self.tags[env_indices] == 0)).any():
            is_candidate = _find_borrowable_workers(state) & is_starting[state.rows]
            selected = find_minimum_by_row(state.rows, np.where(is_candidate, state.units["cargo"], np.inf))
            rows = state.rows[selected]
            self.tags[env_indices[rows]], self.start_loops[env_indices[rows]] = (
                state.units["tag"][selected],
                loops[rows],
            )
        is_scout = (state.units["tag"] == self.tags[env_indices][state.rows]) & state.is_free
        self.tags[env_indices] = 0
        if not len(scouts := np.flatnonzero(is_scout)):
            return is_scout
        env_indices, loops = env_indices[state.rows[scouts]], loops[state.rows[scouts]]
        layouts.record_visits(env_indices, state.positions[scouts], loops)
        ranks = layouts.base_enemy_distances[env_indices].argsort(1).argsort(1)
        is_pending = (ranks < SCOUTED_BASE_COUNT) | layouts.is_enemy_start[env_indices]
        is_pending &= layouts.visit_loops[env_indices] < (loops[:, None] - REVISIT_LOOPS).clip(0)
        distances = np.where(
            is_pending, abs(layouts.bases[env_indices] - state.positions[scouts, None]), np.inf
        )
        is_active = loops < self.start_loops[env_indices] + SCOUT_LOOPS
        points = layouts.mineral_lines[env_indices, distances.argmin(1)]
        orders.assign(scouts, MOVE * is_pending.any(1), points)
        orders.assign(scouts[~is_active], STOP)
        self.tags[env_indices] = state.units["tag"][scouts] * is_active
        return is_scout


def assign_worker_defense(
    state: TacticalState, is_defending: np.ndarray, is_eligible: np.ndarray, orders: Orders
) -> np.ndarray:
    """Send workers against the part of a threat that the army cannot handle, and return which they are.

    A defender in excess of the threat stops, and the macro then returns it to work.
    """
    is_worker = properties.IS_WORKER[state.types] & state.is_free & is_eligible
    is_attacking = is_worker & (ABILITY_CATEGORY[state.units["abilities"][:, 0]] == records.ATTACK)
    orders.assign(is_attacking, STOP)
    if not is_defending.any():
        return is_attacking
    sightings, is_townhall = state.sightings, properties.IS_TOWNHALL[state.types] & state.is_free
    types = sightings["unit_type"]
    distances = compute_distances(
        sightings["row"],
        sightings["position"],
        state.rows[is_townhall],
        state.positions[is_townhall],
        state.row_count,
    ).min(1)
    is_structure = properties.IS_STRUCTURE[types]
    is_firing = properties.IS_STATIC_DEFENSE[types] & (sightings["build_progress"] >= 1)
    is_intruder = (state.threats > 0) & (distances < np.where(is_structure, PROXY_RADIUS, BASE_RADIUS))
    requirements = is_intruder * _REQUIRED_WORKERS[types] * np.where(is_firing, 3, 1)
    points = state.find_sighting(
        np.where(requirements > 0, distances - 20 * properties.IS_STATIC_DEFENSE[types], np.inf)
    )

    distances = abs(state.positions - points[state.rows])
    support = state.sum_units(properties.STRENGTH[state.types] * state.is_free * (distances < BASE_RADIUS))
    deficits = state.sum_sightings(requirements) - support / COST_PER_WORKER
    is_candidate = _find_borrowable_workers(state) & is_eligible & (distances < MAX_PULL_DISTANCE)
    deficits *= is_defending & (deficits < MAX_DISADVANTAGE * state.sum_units(is_candidate))
    candidates = np.flatnonzero(is_candidate)
    candidates = candidates[
        np.lexsort((distances[candidates], ~is_attacking[candidates], state.rows[candidates]))
    ]
    defenders = candidates[get_columns(state.rows[candidates]) < deficits[state.rows[candidates]]]
    orders.assign(defenders, ATTACK, points[state.rows[defenders]])
    is_attacking[defenders] = True
    return is_attacking
