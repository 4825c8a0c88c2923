"""The summary of a game from which every controller decides. Enemy figures come from scouting alone."""

import numpy as np

from hbot.game.duel import RACES
from hbot.game.tables.records import define_fields
from hbot.melee import unit_properties as properties
from hbot.melee.tactical_state import LOCAL_RADIUS, TacticalState
from hbot.melee.unit_properties import STRENGTH, SUPPLY, TABLES
from hbot.replay.format import LADDER_LOOPS_PER_SECOND

WORKERS_PER_BASE, GAS_WORKERS_PER_BASE = 22, 6
BASE_RADIUS = 4.0  # A townhall this near to a base's position is at that base.

# A strength is the resource cost of army units. docs/melee.md describes each field.
GAME_SUMMARY = np.dtype(
    [
        *define_fields(np.int64, "env_index seed game_loop"),
        *define_fields(np.int64, "investment composition option"),  # The previous decision.
        ("enemy_race", np.int64),  # An index into `RACES`, or its length while unknown.
        *define_fields(np.float64, "seconds option_seconds seconds_since_scout minerals vespene supply_used"),
        *define_fields(np.float64, "workers worker_capacity bases producers upgrades missing_cost"),
        *define_fields(np.float64, "army_supply strength local_strength anti_air_strength progress threat"),
        *define_fields(np.float64, "enemy_strength local_enemy_strength enemy_defense_strength"),
        *define_fields(np.float64, "enemy_air_strength enemy_armored_strength enemy_melee_strength"),
        *define_fields(np.float64, "enemy_workers enemy_bases enemy_structures enemy_producers"),
        *define_fields(np.float64, "has_enemy_air_tech has_scouted"),
    ]
)

_IS_PRODUCER = properties.select_types(
    "Barracks", "Factory", "Starport", "Gateway", "WarpGate", "RoboticsFacility", "Stargate", "SpawningPool",
    "RoachWarren", "BanelingNest",
)  # fmt: skip
_IS_AIR_FORCE = properties.IS_FLYING & properties.IS_ARMY & properties.IS_ARMED
_IS_AIR_TECH = _IS_AIR_FORCE | properties.select_types(
    "FusionCore", "StarportTechLab", "Stargate", "FleetBeacon", "Spire", "GreaterSpire"
)
_IS_MELEE = properties.IS_ARMED & (properties.WEAPON_RANGE.max(1) < 2)
_TYPES_BY_RACE = np.array(
    [[False, *(unit.get("race") == race for unit in TABLES.units.values())] for race in RACES]
)
_ARMY_STRENGTH = STRENGTH * properties.IS_ARMY
_OWN_VALUES = {
    "producers": _IS_PRODUCER,
    "army_supply": SUPPLY * properties.IS_ARMY,
    "strength": _ARMY_STRENGTH,
    "anti_air_strength": _ARMY_STRENGTH * properties.HITS_AIR,
}
_ENEMY_VALUES = {
    "enemy_strength": _ARMY_STRENGTH,
    "enemy_defense_strength": STRENGTH * properties.IS_STRUCTURE,
    "enemy_air_strength": _ARMY_STRENGTH * _IS_AIR_FORCE,
    "enemy_armored_strength": _ARMY_STRENGTH * properties.IS_ARMORED * ~properties.IS_FLYING,
    "enemy_melee_strength": _ARMY_STRENGTH * _IS_MELEE,
    "enemy_workers": properties.IS_WORKER,
    "enemy_bases": properties.IS_TOWNHALL,
    "enemy_structures": properties.PREVENTS_DEFEAT,
    "enemy_producers": _IS_PRODUCER,
}


def summarize_games(state: TacticalState, has_observed_type: np.ndarray) -> np.ndarray:
    """Return [B] of `GAME_SUMMARY`, without the fields that describe the player's own decisions."""
    summary, players, layouts = np.zeros(state.row_count, GAME_SUMMARY), state.view.players, state.layouts
    for name in ("env_index", "game_loop", "minerals", "vespene", "supply_used"):
        summary[name] = players[name]
    summary["seconds"], summary["workers"] = (
        players["game_loop"] / LADDER_LOOPS_PER_SECOND,
        players["worker_count"],
    )
    summary["upgrades"] = players["upgrades"].sum(1)
    for name, values in _OWN_VALUES.items():
        summary[name] = state.sum_units(values[state.types])
    for name, values in _ENEMY_VALUES.items():
        summary[name] = state.sum_sightings(values[state.sightings["unit_type"]])
    summary["bases"], summary["worker_capacity"] = _count_bases(state)

    is_local = abs(state.positions - state.army_positions[state.rows]) < LOCAL_RADIUS
    summary["local_strength"] = state.sum_units(_ARMY_STRENGTH[state.types] * is_local)
    summary["local_enemy_strength"] = state.local_enemy_strengths
    summary["threat"] = state.sum_sightings(state.threats)
    army_distances, rally_distances = (
        layouts.get_enemy_distances(state.env_indices, points)
        for points in (state.army_positions, state.rally_points)
    )
    summary["progress"] = (1 - army_distances / rally_distances.clip(1)).clip(0, 1)

    has_observed_race = has_observed_type[state.env_indices] @ _TYPES_BY_RACE.T
    summary["enemy_race"] = np.where(has_observed_race.any(1), has_observed_race.argmax(1), len(RACES))
    summary["has_enemy_air_tech"] = has_observed_type[state.env_indices] @ _IS_AIR_TECH
    summary["has_scouted"] = summary["enemy_structures"] > 0
    return summary


def _count_bases(state: TacticalState) -> tuple[np.ndarray, np.ndarray]:
    """Return the number of bases that have minerals, and of the workers that they can employ."""
    townhalls = np.flatnonzero(properties.IS_TOWNHALL[state.types])
    rows, units = state.rows[townhalls], state.units.take(townhalls)
    distances = abs(state.layouts.bases[state.env_indices[rows]] - state.positions[townhalls, None]).min(1)
    capacities = np.where(
        units["build_progress"] < 1, WORKERS_PER_BASE - GAS_WORKERS_PER_BASE, units["ideal_harvesters"]
    )
    is_base = (distances < BASE_RADIUS) & (capacities > 0)
    return (
        np.bincount(rows, is_base, state.row_count),
        np.bincount(rows, is_base * (capacities + GAS_WORKERS_PER_BASE), state.row_count),
    )
