"""The named feature groups that describe a map: its economy, its unit types and its channels."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hbot.encoders.controller_observation import ControllerObservation, EncoderInput
from hbot.encoders.economy_features import ECONOMY_FEATURE_NAMES, FEATURE_LIMIT, encode_economy
from hbot.game import unit_types
from hbot.game.maps import Map

DISTANCE_SCALE = 8  # Cells per unit of a distance feature.
MAX_DISTANCE = FEATURE_LIMIT * DISTANCE_SCALE  # Also the distance to a unit type that is absent.
_UNIT_FEATURES = (
    "is_present",
    "count",
    "mean_health",
    "min_health",
    "min_distance",
    "mean_distance",
    "spread",
)


class FeatureGroup(NamedTuple):
    names: tuple[str, ...]
    encode: Callable[[Any], np.ndarray]  # From an `EncoderInput` to [B, len(names)].


def select_feature_groups(game_map: Map, required_names: Collection[str] | None) -> list[FeatureGroup]:
    """Return the groups that describe `game_map`, or else those that hold any of `required_names`."""
    has_economy = not all(spec.is_per_unit for spec in game_map.options)
    channels = tuple(dict.fromkeys(spec.channel for spec in game_map.options))
    option_names = tuple(spec.name for spec in game_map.options)
    is_relevant = {
        FeatureGroup(ECONOMY_FEATURE_NAMES, _encode_economy): has_economy,
        FeatureGroup(
            ("time_fraction_left",), partial(_encode_time, game_map.max_game_loops)
        ): not has_economy,
        FeatureGroup(
            (*(f"channel.{name}" for name in channels), *(f"running.{name}" for name in option_names)),
            partial(_encode_channels, channels, option_names),
        ): len(channels) > 1,
    }
    army_types = _get_army_types(game_map)
    for type_name, unit_type in unit_types.UNIT_TYPE_BY_NAME.items():
        if unit_types.IS_MICRO_UNIT[unit_type]:
            names = tuple(f"{type_name}.{feature}" for feature in _UNIT_FEATURES)
            is_relevant[FeatureGroup(names, partial(_encode_unit_type, type_name))] = unit_type in army_types
    if required_names is None:
        return [group for group, relevant in is_relevant.items() if relevant]
    return [group for group in is_relevant if not set(group.names).isdisjoint(required_names)]


def _get_army_types(game_map: Map) -> set[int]:
    """Return the map's enemies and pickups, with marines if there are any or an option commands marines."""
    map_types = {*game_map.observed_spawns["unit_type"].tolist()}
    map_types |= {order.target_type for spec in game_map.options for order in spec.orders}
    objectives = {unit_type for unit_type in map_types if unit_types.IS_OBJECTIVE[unit_type]}
    has_army = objectives or any(spec.is_per_unit for spec in game_map.options)
    return objectives | {unit_types.MARINE} if has_army else set()


def _encode_economy(obs: EncoderInput) -> np.ndarray:
    return encode_economy(obs.player_stats, obs.loops_left, obs.batch.compile_function)


def _encode_time(max_game_loops: int, obs: EncoderInput) -> np.ndarray:
    return obs.loops_left[:, None] / max_game_loops


def _encode_channels(
    channels: tuple[str, ...], option_names: tuple[str, ...], obs: ControllerObservation
) -> np.ndarray:
    is_deciding = np.array(obs.channel_names)[obs.channels, None] == channels
    is_running = np.array(("", *obs.option_names))[obs.running_actions, None] == option_names
    return np.concatenate([is_deciding, is_running.any(1)], 1)


def _encode_unit_type(type_name: str, obs: EncoderInput) -> np.ndarray:
    """Distances are to the player's nearest marine; for marines, to the nearest enemy."""
    units, all_units = obs.get_units(type_name), obs.batch.all_units
    unit_type, is_present = unit_types.UNIT_TYPE_BY_NAME[type_name], units["unit_type"] != unit_types.NONE
    count = is_present.sum(1)
    if unit_type == unit_types.MARINE:
        is_reference = unit_types.ALLIANCE[all_units["unit_type"]] == unit_types.ENEMY
    else:
        is_reference = all_units["unit_type"] == unit_types.MARINE

    def compute_mean(values: np.ndarray) -> np.ndarray:
        return (values * is_present).sum(1) / np.maximum(count, 1)

    positions = units["x"] + 1j * units["y"]
    offsets = positions[..., None] - (all_units["x"] + 1j * all_units["y"])[:, None]
    distances = np.abs(offsets).min(2, where=is_reference[:, None], initial=MAX_DISTANCE)
    health = units["health"] / unit_types.HEALTH[unit_type]
    columns = [
        count > 0,
        np.log1p(count),
        compute_mean(health),
        health.min(1, where=is_present, initial=1) * (count > 0),
        distances.min(1, where=is_present, initial=MAX_DISTANCE) / DISTANCE_SCALE,
        np.where(count > 0, compute_mean(distances), MAX_DISTANCE) / DISTANCE_SCALE,
        compute_mean(np.abs(positions - compute_mean(positions)[:, None])) / DISTANCE_SCALE,
    ]
    return np.minimum(np.stack(columns, 1), FEATURE_LIMIT)
