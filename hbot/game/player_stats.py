"""A player's statistics. The simulator compiles `compute_player_stats`, and the plug-in calls it."""

from typing import Any

import numpy as np

from hbot.game import ability_types, rules, unit_types
from hbot.game.observation import GAS

MAIN_BASE_RADIUS = 10.0  # Mineral fields within this distance belong to the main base.
FAR_RADIUS = 45.0  # The limit for long-distance mining.
MAX_HARVESTERS_PER_FIELD = 3  # Further harvesters add no income.
IDEAL_HARVESTERS_PER_FIELD = 2  # Further harvesters add less income.
MAX_GAS_HARVESTERS = 3

PLAYABLE_AREA_FIELDS = ("arena_left", "arena_bottom", "arena_right", "arena_top")
PLAYER_STATS = np.dtype(
    [
        (name, np.float32)
        for name in (
            # Reported by the game.
            *("loop", "home_x", "home_y", "minerals", "supply_used", "supply_cap", "marines", "enemies"),
            *PLAYABLE_AREA_FIELDS,
            # Counted from units. Free workers are idle or mining; spare miners would earn more elsewhere.
            *("workers", "idle_workers", "free_workers", "home_miners", "home_carriers", "spare_miners"),
            *("home_patches", "home_minerals", "poorest_patch", "far_patches"),
            *("depots", "depots_coming", "depots_progress"),
            *("barracks", "barracks_coming", "barracks_progress", "barracks_idle"),
            # An open structure has queue space. A backlog is the remaining work of the shortest queue.
            *("barracks_open", "barracks_backlog", "marines_queued", "halls_open", "halls_backlog"),
            # A free structure has at most one order.
            *("barracks_free", "halls_free"),
            # Outpost patches are the mineral fields of completed expansion townhalls.
            *("halls", "halls_coming", "halls_idle", "away_miners", "outpost_patches"),
            *("refineries", "free_geysers", "gas_places"),
        )
    ]
)


def compute_player_stats(table: Any, stats: Any) -> None:
    """Accumulate a unit table into `stats`, a `PLAYER_STATS` row with only the reported fields set."""
    stats["barracks_backlog"] = stats["halls_backlog"] = rules.MAX_QUEUE_LENGTH
    stats["poorest_patch"] = unit_types.RESOURCE_AMOUNT[unit_types.MINERAL_FIELD]
    for unit in table:
        unit_type = unit["unit_type"]
        if unit_type == unit_types.SCV:
            count_worker(unit, stats)
        elif unit_type == unit_types.MINERAL_FIELD:
            count_mineral_field(unit, stats)
        else:
            count_structure(unit, stats)
    # About one worker per field is returning cargo. The excess is returning from distant fields.
    stats["home_miners"] -= max(0, stats["home_carriers"] - stats["home_patches"])
    if stats["halls"] > 1:
        count_expansion_mineral_fields(table, stats)
    if stats["far_patches"] > 0:
        surplus = stats["home_miners"] - MAX_HARVESTERS_PER_FIELD * stats["home_patches"]
        transfer_count = min(
            stats["home_miners"] - IDEAL_HARVESTERS_PER_FIELD * stats["home_patches"],
            IDEAL_HARVESTERS_PER_FIELD * stats["outpost_patches"] - stats["away_miners"],
        )
        stats["spare_miners"] = max(0, min(max(surplus, transfer_count), stats["free_workers"]))
    stats["free_geysers"] = max(0, stats["free_geysers"] - stats["refineries"])


def count_expansion_mineral_fields(table: Any, stats: Any) -> None:
    for mineral_field in table:
        distance = get_main_base_distance(mineral_field["x"], mineral_field["y"], stats)
        if (
            mineral_field["unit_type"] == unit_types.MINERAL_FIELD
            and MAIN_BASE_RADIUS <= distance < FAR_RADIUS
        ):
            for townhall in table:
                is_near = (townhall["x"] - mineral_field["x"]) ** 2 + (
                    townhall["y"] - mineral_field["y"]
                ) ** 2 < MAIN_BASE_RADIUS**2
                if (
                    is_near
                    and townhall["unit_type"] == unit_types.COMMAND_CENTER
                    and townhall["build_progress"] >= 1
                ):
                    stats["outpost_patches"] += 1
                    break


def get_main_base_distance(x: Any, y: Any, stats: Any) -> Any:
    return ((x - stats["home_x"]) ** 2 + (y - stats["home_y"]) ** 2) ** 0.5


def is_mining_at_main_base(unit: Any, stats: Any) -> Any:
    """A return order does not name the mineral field, so the worker's position and townhall decide."""
    order, target_distance = unit["order"], get_main_base_distance(unit["order_x"], unit["order_y"], stats)
    is_outbound = (
        (order == ability_types.GATHER)
        & (target_distance < MAIN_BASE_RADIUS)
        & (unit["target_unit_type"] != unit_types.REFINERY)
    )
    is_returning = (order == ability_types.RETURN) & (unit["cargo"] != GAS)
    is_near_main_base = (get_main_base_distance(unit["x"], unit["y"], stats) < MAIN_BASE_RADIUS) & (
        (target_distance < 1) | (unit["target"] == 0)
    )
    return is_outbound | (is_returning & is_near_main_base)


def is_harvesting_gas(unit: Any) -> Any:
    is_outbound = (unit["order"] == ability_types.GATHER) & (unit["target_unit_type"] == unit_types.REFINERY)
    return is_outbound | ((unit["order"] == ability_types.RETURN) & (unit["cargo"] == GAS))


def count_worker(unit: Any, stats: Any) -> None:
    order = unit["order"]
    is_mining = (order == ability_types.GATHER or order == ability_types.RETURN) and not is_harvesting_gas(
        unit
    )
    is_at_main_base = is_mining and is_mining_at_main_base(unit, stats)
    stats["home_miners"] += is_at_main_base
    stats["away_miners"] += is_mining and not is_at_main_base
    stats["home_carriers"] += is_at_main_base and order == ability_types.RETURN
    stats["workers"] += is_at_main_base or not unit["is_reserved"]
    if order == ability_types.BUILD_DEPOT:
        stats["depots_coming"] += 1
    elif order == ability_types.BUILD_BARRACKS:
        stats["barracks_coming"] += 1
    elif order == ability_types.BUILD_COMMAND_CENTER:
        stats["halls_coming"] += 1
    elif order == ability_types.BUILD_REFINERY:
        stats["refineries"] += 1
    if not unit["is_reserved"]:
        stats["idle_workers"] += order == ability_types.NONE
        stats["free_workers"] += is_mining or order == ability_types.NONE


def count_mineral_field(unit: Any, stats: Any) -> None:
    distance = get_main_base_distance(unit["x"], unit["y"], stats)
    if distance < MAIN_BASE_RADIUS:
        stats["home_patches"] += 1
        stats["home_minerals"] += unit["resource_amount"]
        stats["poorest_patch"] = min(stats["poorest_patch"], unit["resource_amount"])
    elif distance < FAR_RADIUS:
        stats["far_patches"] += 1


def count_structure(unit: Any, stats: Any) -> None:
    unit_type, is_ready = unit["unit_type"], unit["build_progress"] >= 1
    backlog = unit["order_count"] - unit["order_progress"]
    if unit_type == unit_types.SUPPLY_DEPOT or unit_type == unit_types.LOWERED_DEPOT:
        stats["depots"] += is_ready
        stats["depots_progress"] += unit["build_progress"] - is_ready
    elif unit_type == unit_types.BARRACKS and not is_ready:
        stats["barracks_progress"] += unit["build_progress"]
    elif unit_type == unit_types.BARRACKS:
        stats["barracks"] += 1
        stats["barracks_idle"] += unit["order_count"] == 0
        stats["barracks_free"] += unit["order_count"] <= 1
        stats["marines_queued"] += unit["order_count"]
        stats["barracks_open"] += rules.has_queue_space(ability_types.TRAIN_MARINE, unit["order_count"])
        stats["barracks_backlog"] = min(stats["barracks_backlog"], backlog)
    elif unit_type == unit_types.COMMAND_CENTER and is_ready:
        stats["halls"] += 1
        stats["halls_idle"] += unit["order_count"] == 0
        stats["halls_free"] += unit["order_count"] <= 1
        stats["halls_open"] += rules.has_queue_space(ability_types.TRAIN_SCV, unit["order_count"])
        stats["halls_backlog"] = min(stats["halls_backlog"], backlog)
    elif unit_type == unit_types.GEYSER:
        stats["free_geysers"] += get_main_base_distance(unit["x"], unit["y"], stats) < FAR_RADIUS
    elif unit_type == unit_types.REFINERY and is_ready:
        stats["refineries"] += 1
        stats["gas_places"] += max(0, MAX_GAS_HARVESTERS - unit["harvesters"]) * (unit["resource_amount"] > 0)
