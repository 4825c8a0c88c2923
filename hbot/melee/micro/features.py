"""The micro network's input. A unit's type enters through its properties, so types share the weights."""

import numpy as np

from hbot.melee import unit_properties as properties
from hbot.melee.flat_tables import sum_by_row
from hbot.melee.micro import abilities
from hbot.melee.micro.engagement import Engagement
from hbot.melee.unit_properties import get_vitality
from hbot.rl.vector_env import ArrayDict

_TYPE_FEATURES = np.column_stack(
    [
        properties.WEAPON_RANGE.max(1) / 5,
        properties.SPEED * 5,
        np.log(properties.MAX_VITALITY / 100),
        properties.MAX_DAMAGE_RATE,
        properties.IS_ARMED,
        properties.IS_FLYING,
        np.eye(abilities.KIND_COUNT)[abilities.ABILITY_KIND, 1:],
    ]
).astype(np.float32)
UNIT_FEATURE_COUNT, PAIR_FEATURE_COUNT = _TYPE_FEATURES.shape[1] + 18, 12


def encode_engagement(engagement: Engagement) -> ArrayDict:
    """Return `units` [N, UNIT_FEATURE_COUNT], `pairs` [N, TARGET_COUNT, PAIR_FEATURE_COUNT] and the mask."""
    return {
        "units": _encode_units(engagement),
        "pairs": _encode_pairs(engagement),
        "action_mask": engagement.action_mask,
    }


def _encode_units(engagement: Engagement) -> np.ndarray:
    units, types, rows, threat = (
        engagement.units,
        engagement.types,
        engagement.rows,
        engagement.nearest_threats,
    )
    row_count, enemies = len(engagement.players), engagement.enemies
    own_strength = sum_by_row(rows, properties.STRENGTH[types], row_count)
    enemy_strength = sum_by_row(enemies["row"], properties.STRENGTH[enemies["unit_type"]], row_count)
    incoming_rates = (engagement.threat_rates * (engagement.threat_gaps < 0.5)).sum(1)
    threat_gaps, range_gaps = engagement.threat_gaps[threat], engagement.range_gaps.min(1)
    ability_gaps = engagement.ability_distances - abilities.SPECIAL_ABILITY["range"][types]
    columns = [
        engagement.vitality_fractions * 2 - 1,
        engagement.relative_vitality * 3,
        units["shields"] / properties.MAX_SHIELDS[types].clip(1),
        (units["weapon_cooldown"] / 10).clip(max=3),
        units["weapon_cooldown"] >= 14,
        units["buffs"] != 0,
        (range_gaps / 2).clip(-2, 3),
        range_gaps <= 0,
        (threat_gaps / 2).clip(-2, 3),
        threat_gaps <= 0,
        ((engagement.ranges[threat] - engagement.threat_ranges[threat]) / 2).clip(-1.5, 1.5),
        (properties.SPEED[types] - properties.SPEED[engagement.target_types[threat]]) * 10,
        (incoming_rates * 16 / get_vitality(units).clip(1)).clip(max=3),
        (ability_gaps / 2).clip(-2, 2) * (abilities.ABILITY_KIND[types] != abilities.NONE),
        engagement.ability_distances / 5,
        properties.IS_ARMED[engagement.target_types[:, 0]],
        np.log((own_strength + 200) / (enemy_strength + 200))[rows].clip(-1, 1),
        np.log(np.bincount(rows)[rows] / 10).clip(max=1.2),
    ]
    return np.concatenate([_TYPE_FEATURES[types], np.array(columns, np.float32).T], 1)


def _encode_pairs(engagement: Engagement) -> np.ndarray:
    types, vitality, indices = engagement.target_types, engagement.target_vitality, engagement.target_indices
    damage = properties.ATTACK_DAMAGE[engagement.types[:, None], types]
    is_current = engagement.is_current_target & engagement.is_listed
    assigned_damage = np.bincount(indices[is_current], damage[is_current], len(engagement.enemies))[indices]
    danger = np.log(properties.MAX_DAMAGE_RATE[types] + 0.01)
    log_priorities = danger + np.log(engagement.damage_rates + 0.01) - np.log(vitality)
    is_in_range = engagement.range_gaps <= 0
    reference = np.where(is_in_range | ~is_in_range.any(1, keepdims=True), log_priorities, -99).max(1)
    columns = [
        (engagement.range_gaps / 2).clip(-2, 3),
        is_in_range,
        (engagement.threat_gaps / 2).clip(-2, 3),
        ((log_priorities - reference[:, None]) * 3).clip(-4, 2),
        danger / 2,
        np.log(vitality / damage.clip(1)) / 2,
        vitality / properties.MAX_VITALITY[types],
        is_current,
        ((assigned_damage - damage * is_current) / vitality).clip(max=2),
        properties.IS_ARMY[types],
        properties.IS_STRUCTURE[types],
        properties.COST[types].clip(max=400) / 200,
    ]
    return np.stack(columns, -1, dtype=np.float32)
