"""The feature group that describes a Terran economy, from the player's statistics alone."""

from typing import Any

import numpy as np

from hbot.encoders.portable import Compiler, Record, keep_plain, vectorized_range
from hbot.game import unit_types
from hbot.game.player_stats import PLAYER_STATS

FEATURE_LIMIT = 3  # A host bot can leave the range that training covers, so features are clipped to it.
# Always 0 on a base that only makes marines.
RARE_FEATURE_NAMES = (
    *("expansion_townhalls", "pending_townhalls", "expansion_mineral_fields"),
    *("refineries", "open_gas_slots", "enemies"),
)


def encode_economy(
    player_stats: np.ndarray, loops_left: np.ndarray, compile_function: Compiler = keep_plain
) -> np.ndarray:
    """Return float32 [B, len(ECONOMY_FEATURE_NAMES)]."""
    rows = np.empty(len(player_stats), _FEATURES)
    values = np.ndarray((len(rows), len(ECONOMY_FEATURE_NAMES)), np.float32, rows)
    compile_function(_write_rows)(player_stats, np.asarray(loops_left, np.float32), rows, values)
    return values


def _write_rows(stats: np.ndarray, loops_left: np.ndarray, rows: np.ndarray, values: np.ndarray) -> None:
    """Portable. `values` is a view of `rows`."""
    for index in vectorized_range(len(stats)):
        _write_features(stats[index], loops_left[index], rows[index])
        for column in vectorized_range(values.shape[1]):
            value = np.maximum(values[index, column], np.float32(-FEATURE_LIMIT))
            values[index, column] = np.minimum(value, np.float32(FEATURE_LIMIT))


def _write_features(stats: Record, loops_left: Any, features: Record) -> None:
    supply_left = stats["supply_cap"] - stats["supply_used"]
    waiting_marines = stats["marines_queued"] - stats["barracks"] + stats["barracks_idle"]
    pending_supply = unit_types.FOOD_PROVIDED[unit_types.SUPPLY_DEPOT] * stats["depots_coming"]
    features["loops_left"] = loops_left / 8000
    features["loops_left_up_to_3000"] = np.minimum(loops_left, 3000) / 1500
    features["loops_left_up_to_1000"] = np.minimum(loops_left, 1000) / 500
    features["minerals_up_to_200"] = np.minimum(stats["minerals"], 200) / 100
    features["minerals"] = stats["minerals"] / 500
    features["supply_left"] = supply_left / 5
    features["projected_supply_left"] = (supply_left + pending_supply - waiting_marines) / 10
    features["is_supply_blocked"] = supply_left < 1
    features["supply_cap"] = stats["supply_cap"] / 100
    features["workers"] = (stats["workers"] - 20) / 8
    features["idle_workers"] = stats["idle_workers"] / 2
    features["has_idle_worker"] = stats["idle_workers"] > 0
    features["main_base_oversaturation"] = (stats["home_miners"] - 3 * stats["home_patches"]) / 8
    features["surplus_harvesters"] = stats["spare_miners"] / 4
    features["main_base_mineral_fields"] = (stats["home_patches"] - 8) / 3
    features["main_base_minerals"] = stats["home_minerals"] / 8000
    features["min_mineral_field_amount"] = stats["poorest_patch"] / 900
    features["has_distant_mineral_field"] = stats["far_patches"] > 0
    features["has_depot"] = stats["depots"] > 0
    features["pending_depots"] = stats["depots_coming"]
    features["depot_progress"] = stats["depots_progress"]
    features["barracks"] = stats["barracks"] / 4
    features["pending_barracks"] = stats["barracks_coming"] / 2
    features["barracks_progress"] = stats["barracks_progress"]
    features["total_barracks"] = (stats["barracks"] + stats["barracks_coming"] - 5) / 3
    features["idle_barracks"] = stats["barracks_idle"] / 2
    features["barracks_backlog"] = stats["barracks_backlog"]
    features["barracks_backlog_near_zero"] = np.minimum(stats["barracks_backlog"], 0.2) / 0.1
    features["has_idle_barracks"] = stats["barracks_idle"] > 0
    features["waiting_marines"] = waiting_marines / 3
    features["townhall_backlog"] = stats["halls_backlog"]
    features["townhall_backlog_near_zero"] = np.minimum(stats["halls_backlog"], 0.2) / 0.1
    features["has_townhall_backlog"] = stats["halls_backlog"] > 0
    features["other_workers"] = (stats["workers"] - stats["home_miners"]) / 6
    features["expansion_townhalls"] = np.maximum(stats["halls"] - 1, 0)
    features["pending_townhalls"] = stats["halls_coming"]
    features["expansion_mineral_fields"] = stats["outpost_patches"] / 8
    features["refineries"] = stats["refineries"] / 2
    features["open_gas_slots"] = stats["gas_places"] / 3
    features["enemies"] = stats["enemies"] / 4


_EMPTY_FEATURES: dict[str, np.ndarray] = {}
_write_features(np.zeros(0, PLAYER_STATS), np.zeros(0), _EMPTY_FEATURES)
ECONOMY_FEATURE_NAMES = tuple(_EMPTY_FEATURES)
_FEATURES = np.dtype([(name, np.float32) for name in ECONOMY_FEATURE_NAMES])
