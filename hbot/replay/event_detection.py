"""Shots, morphs and respawns, which the protocol does not report, inferred from successive observations."""

import math
from collections.abc import Collection, Iterable, Mapping
from itertools import accumulate
from typing import Any

import numpy as np
from s2clientprotocol import sc2api_pb2

from hbot.replay.schema import POSITION_SCALE, UNIT_COLUMNS, Unit

MIN_SCAN_INTERVAL_LOOPS = 4  # Shorter than nearly every weapon's period.
MIN_COOLDOWN_RATE = 0.5  # Per loop. The rate is 1 unless the unit is slowed.
MAX_MORPH_DISTANCE = 3.5  # In cells, beyond the product's radius: how far a unit moves between two frames.
RANGE_TOLERANCE = 1.5  # In cells: the target's radius, and movement between two frames.
MORPH_SOURCE_NAMES = frozenset({"Drone", "Egg", "HighTemplar", "DarkTemplar"})


class ShotDetector:
    """For one player's units: an observation has no weapon cooldowns for the enemy's."""

    def __init__(self) -> None:
        self._previous_loop = -MIN_SCAN_INTERVAL_LOOPS
        self._previous_weapons: dict[int, tuple[float, int]] = {}  # The cooldown and target tag, by tag.

    def detect_shots(
        self, observation: sc2api_pb2.Observation, dead_tags: Collection[int]
    ) -> list[tuple[int, int, int]]:
        """Return the loop, attacker tag and target tag (0 if unknown) of each shot since the last scan."""
        loop = observation.game_loop
        if (elapsed_loops := loop - self._previous_loop) < MIN_SCAN_INTERVAL_LOOPS:
            return []
        shots, weapons = [], {}
        for unit in [unit for unit in observation.raw_data.units if unit.weapon_cooldown > 0]:
            tag, cooldown, target_tag = unit.tag, unit.weapon_cooldown, unit.engaged_target_tag
            previous_cooldown, previous_target_tag = self._previous_weapons.get(tag, (0, 0))
            if cooldown > previous_cooldown - MIN_COOLDOWN_RATE * elapsed_loops:
                if not target_tag and previous_target_tag in dead_tags:  # The shot killed its target.
                    shots.append((loop, tag, previous_target_tag))
                else:
                    shots.append(
                        (loop, tag, target_tag or (unit.orders[0].target_unit_tag if unit.orders else 0))
                    )
            weapons[tag] = cooldown, target_tag
        self._previous_loop, self._previous_weapons = loop, weapons
        return shots


def infer_targets(
    attacker_rows: np.ndarray, damaged_rows: np.ndarray, attack_ranges: Mapping[int, float]
) -> list[tuple[int, int]]:
    """Pair the id of each attacker with that of the nearest damaged unit, if it is within range.

    The rows are of `Unit`. `attack_ranges` is by unit type, in cells from the center, and 0 without a weapon.
    """
    columns = [UNIT_COLUMNS["x"], UNIT_COLUMNS["y"]]
    offsets = attacker_rows[:, None, columns] - damaged_rows[:, columns]
    distances = np.linalg.norm(offsets, axis=2) / POSITION_SCALE
    return [
        (attacker_id, target_id)
        for (attacker_id, unit_type), target_id, distance in zip(
            attacker_rows[:, [0, UNIT_COLUMNS["unit_type"]]].tolist(),
            damaged_rows[distances.argmin(axis=1), 0].tolist(),
            distances.min(axis=1).tolist(),
            strict=True,
        )
        if attack_ranges[unit_type] and distance <= attack_ranges[unit_type] + RANGE_TOLERANCE
    ]


def find_respawned_ids(
    dead_units: Mapping[Unit, int], lost_value: float, unit_types: Mapping[int, dict[str, Any]]
) -> set[int]:
    """Return the ids of the survivors that a mini-game replaced between rounds. The game lists them as dead.

    `dead_units` has each death's loop. The earliest and weakest are real, up to a total cost of `lost_value`.
    """
    units = sorted(dead_units, key=lambda unit: (dead_units[unit], unit.health))
    total_costs = accumulate(unit_types[unit.unit_type].get("cost", 0) for unit in units)
    return {unit.id for unit, total_cost in zip(units, total_costs, strict=True) if total_cost > lost_value}


def find_morphed_ids(
    removed_units: Iterable[Unit], new_units: Iterable[Unit], unit_types: Mapping[int, dict[str, Any]]
) -> set[int]:
    """Return the ids of `removed_units` that became one of `new_units`. The game lists them as dead."""
    sources = [unit for unit in removed_units if unit_types[unit.unit_type]["name"] in MORPH_SOURCE_NAMES]
    morphed_ids: set[int] = set()
    for product in new_units if sources else ():
        product_type = unit_types[product.unit_type]
        if product_type["is_structure"]:
            source_names, source_count = {"Drone"}, 1
        elif product_type["name"] == "Archon":
            source_names, source_count = {"HighTemplar", "DarkTemplar"}, 2
        elif product_type["name"] not in ("Larva", "Egg"):
            source_names, source_count = {"Egg"}, 1
        else:
            continue
        distances = sorted(
            (math.dist((unit.x, unit.y), (product.x, product.y)) / POSITION_SCALE, unit.id)
            for unit in sources
            if unit.owner == product.owner
            and unit.id not in morphed_ids
            and unit_types[unit.unit_type]["name"] in source_names
        )
        max_distance = product_type["radius"] + MAX_MORPH_DISTANCE
        morphed_ids.update(
            unit_id for distance, unit_id in distances[:source_count] if distance <= max_distance
        )
    return morphed_ids
