"""The per-unit network's inputs, as int8 in units of 1 / `QUANTIZATION_SCALE`."""

from typing import Any

import numpy as np

from hbot.encoders.features import quantize_features
from hbot.encoders.micro.action_space import UnitGroup, get_positions
from hbot.game import ability_types, unit_types
from hbot.game.player_stats import PLAYABLE_AREA_FIELDS
from hbot.rl.vector_env import ArrayDict

QUANTIZATION_SCALE = 32
MAX_DISTANCE = np.float32(30)  # The distance to an absent unit.
UNIT_FEATURE_COUNT, VECTOR_COUNT, PAIR_FEATURE_COUNT, SUMMARY_FEATURE_COUNT = 20, 11, 14, 8
ATTACK_RANGE = unit_types.RANGE[unit_types.MARINE] + unit_types.RADIUS[unit_types.MARINE]


def encode_unit_group(group: UnitGroup, exploration_vectors: list[np.ndarray]) -> ArrayDict:
    """Return `units` [B, U, F], `vectors` [B, U, 2V], `pairs` [B, U, T, F], `summary` [B, F] and masks."""
    units, targets, unit_mask, target_mask = group.units, group.targets, group.unit_mask, group.target_mask
    positions, target_positions, stats = (
        get_positions(units),
        get_positions(targets),
        group.batch.player_stats,
    )
    unit_count, target_count = unit_mask.sum(1, keepdims=True), target_mask.sum(1, keepdims=True)
    centroid, target_centroid = (
        _compute_masked_mean(positions, unit_mask),
        _compute_masked_mean(target_positions, target_mask),
    )

    to_targets, pair_mask = (
        target_positions[:, None] - positions[..., None],
        unit_mask[..., None] & target_mask[:, None],
    )
    distances = np.where(pair_mask, np.abs(to_targets), MAX_DISTANCE)
    has_splash = (unit_types.SPLASH_RADIUS[targets["unit_type"]] > 0)[:, None]
    to_target, target_distance = _find_nearest(to_targets, distances)
    to_splash, splash_distance = _find_nearest(to_targets, np.where(has_splash, distances, MAX_DISTANCE))
    to_ally, ally_distance = _find_nearest(*_compute_pairwise_offsets(positions, unit_mask))
    to_target_centroid = _normalize(target_centroid - positions) * (target_count > 0)
    min_distances = distances.min(1, keepdims=True)
    is_nearest = (distances == min_distances) & pair_mask
    order_positions = get_positions(units, "order_x", "order_y")
    left, bottom, right, top = (stats[edge] for edge in PLAYABLE_AREA_FIELDS)
    center = (left + right) / 2 + 1j * (bottom + top) / 2
    edge_distances = [
        np.minimum(positions.real - left, right - positions.real),
        np.minimum(positions.imag - bottom, top - positions.imag),
    ]
    edge_proximity = [np.maximum(1 - distance / 4, 0) for distance in edge_distances]
    health, target_health = units["health"] / 45, targets["health"] / 100

    unit_features = [
        *(
            health,
            2 * (health - _compute_masked_mean(health, unit_mask)),
            units["cooldown"] / 8,
            units["cooldown"] > 8,
        ),
        *(
            _log_scale(target_distance),
            np.clip(target_distance - ATTACK_RANGE, -3, 3) / 2,
            _log_scale(splash_distance),
        ),
        np.minimum(target_distance - target_distance.min(1, keepdims=True), 3),
        *(np.minimum(is_nearest.sum(2), 6) / 2, (distances < ATTACK_RANGE).sum(2) / 4, target_count == 0),
        *(
            _log_scale(ally_distance),
            _log_scale(np.abs(centroid - positions)),
            _log_scale(unit_count),
            _log_scale(target_count),
        ),
        *(
            target_health.sum(1, keepdims=True) / 3,
            np.abs(((centroid - positions) * to_target_centroid.conj()).imag) / 3,
        ),
        *(
            units["order"] == ability_types.ATTACK,
            units["order"] == ability_types.MOVE,
            units["target"] != 0,
        ),
    ]
    vectors = [
        *(to_target, to_splash, to_target_centroid, to_ally, _normalize(centroid - positions)),
        _normalize(order_positions - positions) * (units["order"] != ability_types.NONE),
        (center - positions) / 10,
        edge_proximity[0] * np.sign(center.real - positions.real)
        + 1j * edge_proximity[1] * np.sign(center.imag - positions.imag),
        *exploration_vectors,
    ]
    vectors += [0j] * (VECTOR_COUNT - len(vectors))

    is_order_target = (order_positions[..., None] == target_positions[:, None]) & pair_mask
    # The nearest other unit is the nearest overall, or the second nearest for that unit itself.
    second_distances = np.where(is_nearest, MAX_DISTANCE, distances).min(1, keepdims=True)
    target_spacing = _compute_pairwise_offsets(target_positions, target_mask)[1]
    mean_distances = np.where(
        target_mask, _compute_masked_mean(distances, unit_mask[..., None])[:, 0], MAX_DISTANCE
    )
    min_target_health = np.where(target_mask, target_health, np.inf).min(1, keepdims=True)
    pair_features = [
        *(
            _log_scale(distances),
            np.minimum(distances - target_distance[..., None], 7) / 2,
            has_splash,
            is_order_target,
        ),
        distances < ATTACK_RANGE + unit_types.RADIUS[targets["unit_type"]].astype(np.float32)[:, None],
        (is_order_target.sum(1, keepdims=True) - is_order_target)
        / np.maximum(unit_count - 1, 1, dtype=np.float32)[..., None],
        _log_scale(np.where(is_nearest, second_distances, min_distances)),
        (_normalize(to_targets) * to_ally.conj()[..., None]).real,
        *(
            feature[:, None]
            for feature in (target_health, np.minimum(4 * (target_health - min_target_health), 2))
        ),
        np.minimum(mean_distances - mean_distances.min(1, keepdims=True), 7)[:, None] / 2,
        *(_log_scale(target_spacing.min(2))[:, None], np.exp(-target_spacing / 3).sum(2)[:, None] / 2),
        np.abs(target_positions - target_centroid)[:, None] / 4,
    ]

    loops_left = np.maximum(group.spec.max_game_loops - stats["loop"], 0)
    summary = [
        *(
            loops_left / group.spec.max_game_loops,
            np.minimum(loops_left / 400, 1),
            unit_count / 10,
            target_count / 10,
        ),
        *(health.sum(1, keepdims=True) / 10, target_health.sum(1, keepdims=True) / 3),
        *(has_splash.sum(2) / 4, _log_scale(target_distance.min(1, keepdims=True))),
    ]
    return {
        "units": _quantize(unit_features, unit_mask.shape),
        "vectors": _quantize(
            [part for vector in vectors for part in (np.real(vector), np.imag(vector))], unit_mask.shape
        ),
        "pairs": _quantize(pair_features, pair_mask.shape),
        "unit_mask": unit_mask,
        "target_mask": target_mask,
        "summary": np.concatenate(summary, 1, dtype=np.float32),
    }


def _compute_masked_mean(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return (values * mask).sum(1, keepdims=True) / np.maximum(mask.sum(1, keepdims=True), 1, dtype=np.float32)


def _normalize(vectors: np.ndarray) -> np.ndarray:
    return vectors * (1 / (np.abs(vectors) + np.float32(1e-3)))


def _log_scale(distances: np.ndarray) -> np.ndarray:
    """Has high resolution at short distances, and is about 0 at a marine's range."""
    return np.log1p(distances, dtype=np.float32) - 1.8


def _compute_pairwise_offsets(positions: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the offsets and distances [B, N, N] between the distinct members of a group."""
    offsets = positions[:, None] - positions[..., None]
    is_other = mask[:, None] & ~np.eye(positions.shape[1], dtype=bool)
    return offsets, np.where(is_other, np.abs(offsets), MAX_DISTANCE)


def _find_nearest(offsets: np.ndarray, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the direction and the distance of the nearest entry along the last axis."""
    indices = distances.argmin(2)[..., None]
    distance = np.take_along_axis(distances, indices, 2)[..., 0]
    return _normalize(np.take_along_axis(offsets, indices, 2)[..., 0]) * (distance < MAX_DISTANCE), distance


def _quantize(columns: list[Any], shape: tuple[int, ...]) -> np.ndarray:
    return quantize_features(columns, shape, QUANTIZATION_SCALE, signed=True)
