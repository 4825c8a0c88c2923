"""The legal actors and targets of an order, and the decoding of a selection among them into actions."""

from collections.abc import Sequence
from dataclasses import astuple
from functools import cache, cached_property

import numpy as np

from hbot.encoders import candidates as candidate_rules
from hbot.encoders import features
from hbot.encoders.crop import CROP, CROP_AREA
from hbot.encoders.observation_batch import ObservationBatch
from hbot.game import ability_types, unit_types
from hbot.game.maps import OrderSpec
from hbot.game.observation import ACTION
from hbot.rl.vector_env import ArrayDict


class ActionCandidates:
    """The legal actors [B, K] and targets [B, T] of one order, left-aligned. See `encoders.candidates`."""

    def __init__(self, batch: ObservationBatch, order: OrderSpec, usable_only: bool = False) -> None:
        """With `usable_only`, no actor is legal for a purchase that `is_purchase_usable` rejects."""
        self.batch, self.order = batch, order
        self.needs_placement = bool(ability_types.NEEDS_PLACEMENT[order.ability])
        self.has_target = self.needs_placement or bool(order.target_type)
        self.footprint_size = int(unit_types.WIDTH[ability_types.PRODUCT[order.ability]])
        stats = batch.player_stats[:, 0]
        is_available = candidate_rules.is_order_available(order.ability, stats, usable_only)
        reads_crops = order.actor_type == unit_types.SCV and is_available.any()
        crops = batch.crops if reads_crops else np.empty(len(batch), CROP)
        self._arguments = create_order_table((order,))[0], batch.units, stats, crops
        self._actor_indices, self._actor_counts = self._create_list(batch.units.shape[1])
        batch.compile_function(candidate_rules.list_batch_actors)(
            *self._arguments,
            is_available,
            batch.reserves_gas_workers,
            self._actor_indices,
            self._actor_counts,
        )
        self.actor_mask = _create_mask(self._actor_counts)

    @cached_property
    def target_mask(self) -> np.ndarray:
        """A game with no legal actor has no target."""
        return _create_mask(self._target_list[1])

    @property
    def actor_indices(self) -> np.ndarray:
        """Rows of `batch.units`."""
        return self._actor_indices[:, : self.actor_mask.shape[1]]

    @property
    def target_indices(self) -> np.ndarray:
        """Rows of `batch.units`, or the bottom left cells of placements."""
        return self._target_list[0][:, : self.target_mask.shape[1]]

    def encode_actors(self) -> np.ndarray:
        return self._encode(False, self._actor_indices, self._actor_counts, features.ACTOR_FEATURE_COUNT)

    def encode_targets(self) -> np.ndarray:
        feature_count = (
            features.PLACEMENT_FEATURE_COUNT if self.needs_placement else features.TARGET_FEATURE_COUNT
        )
        return self._encode(True, *self._target_list, feature_count)

    def decode_actions(self, rows: np.ndarray, actors: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return one row of `ACTION` for each of the batch's `rows`, from columns of the two masks."""
        actions = np.empty(len(rows), ACTION)
        actions["env_index"] = self.batch.env_indices[rows]
        self.batch.compile_function(candidate_rules.write_batch_actions)(
            *self._arguments[:3],
            rows,
            self._actor_indices[rows, actors],
            self._target_list[0][rows, targets],
            actions,
        )
        return actions

    @cached_property
    def _target_list(self) -> tuple[np.ndarray, np.ndarray]:
        indices, counts = self._create_list(CROP_AREA if self.needs_placement else self.batch.units.shape[1])
        self.batch.compile_function(candidate_rules.list_batch_targets)(
            *self._arguments, self._actor_counts, indices, counts
        )
        return indices, counts

    def _create_list(self, capacity: int) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros((len(self.batch), capacity), np.int64), np.zeros(len(self.batch), np.int64)

    def _encode(
        self, is_target: bool, indices: np.ndarray, counts: np.ndarray, feature_count: int
    ) -> np.ndarray:
        rows = np.zeros((len(counts), counts.max(initial=1), feature_count + 2), np.uint8)
        self.batch.compile_function(features.write_batch_features)(
            *self._arguments, is_target, indices, counts, rows
        )
        return rows


@cache
def create_order_table(orders: tuple[OrderSpec, ...]) -> np.ndarray:
    return np.array([astuple(order) for order in orders], candidate_rules.ORDER)


def encode_candidates(candidates: Sequence[ActionCandidates], skip_illegal: bool = False) -> ArrayDict:
    """With `skip_illegal`, omit the targets of an order that is illegal in every game."""
    obs = {}
    for index, order in enumerate(candidates):
        obs[f"actors{index}"], obs[f"actors{index}_mask"] = order.encode_actors(), order.actor_mask
        if order.has_target and (not skip_illegal or order.actor_mask.any()):
            obs[f"targets{index}"], obs[f"targets{index}_mask"] = order.encode_targets(), order.target_mask
    return obs


def decode_actions(candidates: list[ActionCandidates], actions: np.ndarray) -> np.ndarray:
    """Return rows of `ACTION` from `actions` [B, 3]: the order (0 is the no-op), the actor and the target."""
    parts = []
    for order_action, order in enumerate(candidates, 1):
        if len(rows := (actions[:, 0] == order_action).nonzero()[0]):
            parts.append(order.decode_actions(rows, *actions[rows, 1:].T))
    return concatenate_actions(parts)


def concatenate_actions(parts: list[np.ndarray]) -> np.ndarray:
    """Joins raw bytes, because numpy's type promotion of structured arrays costs more than the copy."""
    if len(parts) == 1:
        return parts[0]
    return np.frombuffer(bytearray().join(part.tobytes() for part in parts), ACTION)


def _create_mask(counts: np.ndarray) -> np.ndarray:
    return np.arange(counts.max(initial=1)) < counts[:, None]
