"""Builds an action in three stages, each a selection among candidates: ability, actor and target.

The game advances only after the last stage, and one Q-network scores the candidates of all three.
"""

from collections.abc import Sequence

import numpy as np

from hbot.encoders import features
from hbot.encoders.action_masks import ActionCandidates, decode_actions
from hbot.encoders.crop import CROP_AREA
from hbot.encoders.features import OFFSET_SCALE, QUANTIZATION_SCALE
from hbot.encoders.observation_batch import ObservationBatch
from hbot.game.maps import OrderSpec
from hbot.game.observation import CROP_SIZE
from hbot.rl.dqn import ACTION_MASK_KEY
from hbot.rl.vector_env import ArrayDict

ABILITY, ACTOR, TARGET = STAGES = range(3)
# A candidate's byte offsets: whether it exists, whether the goal mask covers it, its distance from the actor,
# and then its features, which are a one-hot vector for an ability.
PRESENT, COVERED, DISTANCE, FIRST_FEATURE = range(4)
CANDIDATE_SIZE = FIRST_FEATURE + features.ACTOR_FEATURE_COUNT
MAX_ORDERS = features.ACTOR_FEATURE_COUNT - 1


class AutoregressiveActionBuilder:
    """`goals` [B] index `orders`, because each subgoal has one order. `masks` are [B, H, W]."""

    def __init__(
        self, batch: ObservationBatch, orders: Sequence[OrderSpec], goals: np.ndarray, masks: np.ndarray
    ) -> None:
        self.batch, self.goals, self._masks = batch, goals, masks.reshape(-1)
        self.order_candidates = [ActionCandidates(batch, order, usable_only=True) for order in orders]
        self.actions = np.zeros((len(batch), len(STAGES)), np.int64)  # The input of `decode_actions`.
        self.selected_candidates = np.zeros((len(STAGES), len(batch), CANDIDATE_SIZE), np.uint8)
        self.stage = ABILITY
        self._candidates = self._encode_abilities()

    @staticmethod
    def get_context_size(order_count: int) -> int:
        return 2 * order_count + 1 + len(STAGES) + CANDIDATE_SIZE

    @property
    def done(self) -> bool:
        return self.stage == len(STAGES)

    def observe(self) -> ArrayDict:
        batch_size, order_count = len(self.batch), len(self.order_candidates)
        context = [
            np.eye(order_count)[self.goals],
            np.eye(order_count + 1)[self.actions[:, ABILITY]] * (self.stage > ABILITY),
            np.eye(len(STAGES))[np.full(batch_size, self.stage)],
            self.selected_candidates[ACTOR] / QUANTIZATION_SCALE,
        ]
        return {
            "context": np.concatenate(context, axis=1, dtype=np.float32),
            "candidates": self._candidates,
            ACTION_MASK_KEY: self._candidates[..., PRESENT] != 0,
        }

    def select_candidates(self, indices: np.ndarray) -> None:
        self.actions[:, self.stage] = indices
        self.selected_candidates[self.stage] = self._candidates[np.arange(len(indices)), indices]
        self.stage += 1
        if not self.done:
            self._candidates = self._encode_current_stage()

    def decode_actions(self) -> np.ndarray:
        return decode_actions(self.order_candidates, self.actions)

    def _encode_abilities(self) -> np.ndarray:
        is_legal = np.stack(
            [np.ones(len(self.batch), bool), *(order.actor_mask.any(1) for order in self.order_candidates)], 1
        )
        one_hot = np.broadcast_to(
            QUANTIZATION_SCALE * np.eye(is_legal.shape[1]), (*is_legal.shape, is_legal.shape[1])
        )
        return _create_candidates(is_legal, 0, 0, one_hot)

    def _encode_current_stage(self) -> np.ndarray:
        """A game with no candidate, such as for an untargeted ability, gets one empty candidate."""
        parts = []
        for order_action, order in enumerate(self.order_candidates, 1):
            if len(rows := np.flatnonzero(self.actions[:, ABILITY] == order_action)):
                if self.stage == ACTOR:
                    parts.append((rows, self._encode_actors(order)[rows]))
                elif order.has_target:
                    parts.append((rows, self._encode_targets(order, rows)))
        max_count = max((part.shape[1] for _, part in parts), default=1)
        candidates = np.zeros((len(self.batch), max_count, CANDIDATE_SIZE), np.uint8)
        candidates[:, 0, PRESENT] = QUANTIZATION_SCALE
        for rows, part in parts:
            candidates[rows, : part.shape[1]] = part
        return candidates

    def _encode_actors(self, order: ActionCandidates) -> np.ndarray:
        covered = self._is_in_goal_mask(order.actor_indices)
        return _create_candidates(order.actor_mask, covered, 0, order.encode_actors()[..., :-2])

    def _encode_targets(self, order: ActionCandidates, rows: np.ndarray) -> np.ndarray:
        candidate_features = order.encode_targets()[rows]
        if order.needs_placement:
            sides = np.arange(order.footprint_size)
            corners = order.target_indices + CROP_AREA * np.arange(len(self.batch))[:, None]
            covered = self._masks[np.add.outer(np.add.outer(sides * CROP_SIZE, sides).ravel(), corners)].all(
                0
            )
        else:
            covered = self._is_in_goal_mask(order.target_indices)
        actor_offset = order.encode_actors()[rows, self.actions[rows, ACTOR], None, -2:]
        distance = np.hypot(
            *np.moveaxis(candidate_features[..., -2:].astype(np.float32) - actor_offset, -1, 0)
        ) / (OFFSET_SCALE * features.DISTANCE_SCALE)
        return _create_candidates(
            order.target_mask[rows], covered[rows], distance, candidate_features[..., :-2]
        )

    def _is_in_goal_mask(self, unit_indices: np.ndarray) -> np.ndarray:
        x, y = (np.take_along_axis(self.batch.units[axis], unit_indices, 1) for axis in "xy")
        return self._masks[self.batch.get_cell_indices(x, y)]


def _create_candidates(
    is_legal: np.ndarray,
    covered: np.ndarray | int,
    distance: np.ndarray | int,
    candidate_features: np.ndarray,
) -> np.ndarray:
    rows = np.zeros((*is_legal.shape, CANDIDATE_SIZE), np.uint8)
    rows[..., PRESENT], rows[..., COVERED], rows[..., DISTANCE] = (
        QUANTIZATION_SCALE,
        QUANTIZATION_SCALE * covered,
        np.minimum(QUANTIZATION_SCALE * distance, 255),
    )
    rows[..., FIRST_FEATURE : FIRST_FEATURE + candidate_features.shape[-1]] = candidate_features
    return rows * is_legal[..., None]
