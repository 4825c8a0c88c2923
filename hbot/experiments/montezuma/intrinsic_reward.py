"""hDQN's critic: the status of a subgoal, and the controller's intrinsic reward."""

import math
from enum import Enum, auto

import numpy as np

from hbot.envs.montezuma.view import View
from hbot.experiments.montezuma.settings import IntrinsicRewardSettings

SUBGOALS = ("reach", "collect", "leave")
CONTACT_RADIUS = 14  # The player touches a mask within this many pixels of its center.


class SubgoalStatus(Enum):
    RUNNING = auto()
    REACHED = auto()
    FAILED = auto()  # The player died or left the mask's room.
    TIMED_OUT = auto()


class IntrinsicReward:
    """Evaluates one attempt at one subgoal.

    reach: the player's center is in the mask, and `view.has_footing` is true.
    collect: the score increases while the player touches the mask.
    leave: the player exits the room while touching the mask.
    """

    def __init__(self, subgoal: str, mask: np.ndarray, view: View, settings: IntrinsicRewardSettings) -> None:
        self._subgoal, self._mask, self._previous_view, self._settings = subgoal, mask, view, settings
        self._mask_center = np.argwhere(mask).mean(axis=0).tolist() if mask.any() else None
        self._step_count = 0

    def evaluate_step(self, view: View, died: bool) -> tuple[SubgoalStatus, float]:
        """Return the status and the intrinsic reward. `view` is the state after a step."""
        previous_view, self._previous_view = self._previous_view, view
        self._step_count += 1
        if not died and self._is_reached(previous_view, view):
            return SubgoalStatus.REACHED, 1.0
        if died or view.room != previous_view.room:
            return SubgoalStatus.FAILED, -self._settings.penalty
        status = (
            SubgoalStatus.TIMED_OUT
            if self._step_count >= self._settings.subgoal_timeout
            else SubgoalStatus.RUNNING
        )
        distance_decrease = self._get_distance_to_mask(previous_view) - self._get_distance_to_mask(view)
        return status, self._settings.distance_reward_coef * distance_decrease

    def _is_reached(self, previous_view: View, view: View) -> bool:
        if view.room != previous_view.room:
            return self._subgoal == "leave" and self._is_touching_mask(previous_view)
        if self._subgoal == "collect":
            return view.score > previous_view.score and self._is_touching_mask(view)
        return self._subgoal == "reach" and view.has_footing and self._mask[view.center]

    def _is_touching_mask(self, view: View) -> bool:
        rows, columns = (slice(max(0, i - CONTACT_RADIUS), i + CONTACT_RADIUS) for i in view.center)
        return bool(self._mask[rows, columns].any())

    def _get_distance_to_mask(self, view: View) -> float:
        return math.dist(view.center, self._mask_center) if self._mask_center else 0.0
