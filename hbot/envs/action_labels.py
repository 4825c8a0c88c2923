"""The inverse of the raw command views: from rows of `ACTION` to the actions of their Gymnasium spaces."""

import numpy as np

from hbot.encoders.crop import CROP_AREA
from hbot.encoders.micro import action_space
from hbot.encoders.observation_batch import ObservationBatch
from hbot.errors import HbotError
from hbot.game.maps import OptionSpec
from hbot.game.observation import create_actions


def encode_actions(batch: ObservationBatch, spec: OptionSpec, actions: np.ndarray, size: int) -> np.ndarray:
    """Return [B, size]. `batch` has every game, and `spec` is the map's `flat_option`."""
    labels = np.zeros((len(batch), size), np.int64)
    if len(actions):
        (_write_marine_labels if spec.is_per_unit else _write_economy_labels)(batch, spec, actions, labels)
    if np.count_nonzero(labels if spec.is_per_unit else labels[:, 0]) != len(actions):
        raise HbotError(
            "the agent's commands in one step are not one action of the map's raw command view; "
            "record them with --record-view options"
        )
    return labels


def _write_economy_labels(
    batch: ObservationBatch, spec: OptionSpec, actions: np.ndarray, labels: np.ndarray
) -> None:
    rows, has_target = actions["env_index"], actions["target"] != 0
    actors, targets = (
        batch.units[rows, _find_tags(batch.units, actions, field)] for field in ("unit", "target")
    )
    for label, order in enumerate(spec.orders, 1):
        is_match = (actions["ability"] == order.ability) & (
            targets["unit_type"] * has_target == order.target_type
        )
        labels[rows[is_match], 0] = label
    x, y = np.zeros((2, len(batch), 2))
    for axis, coordinates in (("x", x), ("y", y)):
        coordinates[rows, 0] = actors[axis]
        coordinates[rows, 1] = np.where(has_target, targets[axis], np.nan_to_num(actions[axis], nan=-1000))
    labels[rows, 1:] = batch.get_cell_indices(x, y)[rows] % CROP_AREA


def _write_marine_labels(
    batch: ObservationBatch, spec: OptionSpec, actions: np.ndarray, labels: np.ndarray
) -> None:
    """Decode every action of each commanded marine, and keep the first that gives its command."""
    group, rows = action_space.UnitGroup(batch, spec), actions["env_index"]
    unit_indices, first_target_index = (
        _find_tags(group.units, actions, "unit"),
        action_space.get_first_target_index(spec),
    )
    units, stats = group.units[rows, unit_indices], batch.player_stats.take(rows)
    abilities, decoded = action_space.create_ability_table(spec), create_actions(len(actions))
    for label in reversed(range(1, first_target_index + group.targets.shape[1])):
        targets = group.targets[rows, max(label - first_target_index, 0)]
        action_space.write_unit_action(abilities, units, targets, stats, np.full(len(rows), label), decoded)
        is_match = np.all([decoded[field] == actions[field] for field in ("ability", "unit", "target")], 0)
        is_match &= np.isnan(actions["x"]) | ((decoded["x"] == actions["x"]) & (decoded["y"] == actions["y"]))
        labels[rows[is_match], unit_indices[is_match]] = label


def _find_tags(table: np.ndarray, actions: np.ndarray, field: str) -> np.ndarray:
    return (table["tag"][actions["env_index"]] == actions[field][:, None]).argmax(1)
