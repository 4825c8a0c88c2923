"""Shaping rewards: functions of a transition that training adds to the map's score."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from hbot.encoders.controller_observation import WAIT
from hbot.game.maps import Map, OptionSpec
from hbot.game.unit_catalog import get_dense_id

_PENDING_STATS = {
    "Marine": "marines_queued",
    "SupplyDepot": "depots_coming",
    "Barracks": "barracks_coming",
}


class Transition(NamedTuple):
    """One decision in each of B games. The statistics are [B] of `PLAYER_STATS`."""

    stats: np.ndarray  # Before the decision.
    stats_after_action: np.ndarray  # Before any wait for the next decision.
    next_stats: np.ndarray  # At the next decision, or at the end of the game.
    terminated: np.ndarray
    actions: np.ndarray  # The selected order or option; 0 is the no-op.
    previous_actions: np.ndarray | int = WAIT
    target_distances: np.ndarray | float = 0  # From the main base to the order's target.


Reward = Callable[[Transition], np.ndarray]
"""Returns [B], in the map's points."""


def get_option_rewards(spec: OptionSpec) -> list[Reward]:
    """Return the penalties of an option's `[option]` table."""
    rewards: list[Reward] = [partial(compute_step_penalty, name, cost) for name, cost in spec.step_penalties]
    if not spec.is_per_unit:
        rewards += [
            partial(compute_no_op_penalty, spec.no_op_penalty),
            partial(compute_distance_penalty, spec.distance_penalty),
        ]
    return rewards


def compute_step_penalty(stat_name: str, cost: float, transition: Transition) -> np.ndarray:
    return -cost * transition.stats_after_action[stat_name]


def compute_no_op_penalty(cost: float, transition: Transition) -> np.ndarray:
    return -cost * (transition.actions == 0)


def compute_distance_penalty(cost: float, transition: Transition) -> np.ndarray:
    return -cost * np.broadcast_to(transition.target_distances, transition.actions.shape)


def compute_deliberation_cost(cost: float, transition: Transition) -> np.ndarray:
    """Charge `cost` for leaving an option."""
    return -cost * (
        (transition.previous_actions != WAIT) & (transition.actions != transition.previous_actions)
    )


def compute_order_reward(game_map: Map, transition: Transition) -> np.ndarray:
    """Pay a unit's points when it is ordered. The potential is 0 at the end, so the total stays the score."""

    points = {
        stat_name: game_map.points_per_created.get(get_dense_id(type_name), 0)
        for type_name, stat_name in _PENDING_STATS.items()
    }

    def compute_potential(stats: np.ndarray) -> np.ndarray:
        return np.sum([points[name] * stats[name] for name in points], 0)

    return compute_potential(transition.next_stats) * ~transition.terminated - compute_potential(
        transition.stats
    )
