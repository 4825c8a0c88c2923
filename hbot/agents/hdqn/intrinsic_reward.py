"""The intrinsic reward of hDQN's Q-network, and the test of whether a command reaches its subgoal."""

import numpy as np

from hbot.encoders import action_builder, features
from hbot.encoders.action_builder import ABILITY, COVERED, DISTANCE, FIRST_FEATURE
from hbot.game import ability_types

FAILURE_REWARD = -0.2  # For a command that does not reach the subgoal. The no-op earns 0.
MIN_SUCCESS_REWARD = 0.1
DISTANCE_PENALTY = 0.3  # Per `features.DISTANCE_SCALE` cells between the actor and its target.
BLOCKED_PATH_PENALTY = 0.6  # For a structure that connects two obstacles, and so may enclose an area.
BUSY_ACTOR_PENALTY = 0.1


def compute_intrinsic_reward(
    builder: action_builder.AutoregressiveActionBuilder,
) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each game's command reaches its subgoal [B], and its reward [B].

    It must have the subgoal's ability, an available actor, and a target inside the goal mask.
    """
    _, actor, target = builder.selected_candidates / features.QUANTIZATION_SCALE
    has_feature = actor[:, FIRST_FEATURE:].T > 0
    is_idle, is_harvesting = has_feature[features.IS_IDLE], has_feature[features.IS_HARVESTING]
    is_surplus = has_feature[features.IS_MINING_AT_MAIN_BASE] & has_feature[features.HAS_SURPLUS_HARVESTERS]
    ability = np.array([candidates.order.ability for candidates in builder.order_candidates])[builder.goals]
    is_build, is_train = ability_types.IS_BUILD[ability], ability_types.IS_TRAIN[ability]

    is_in_mask = np.where(is_train, actor[:, COVERED], target[:, COVERED]) > 0
    is_actor_available = is_train | is_idle | np.where(is_build, is_harvesting, is_surplus)
    is_reached = (builder.actions[:, ABILITY] == builder.goals + 1) & is_in_mask & is_actor_available
    penalty = (
        DISTANCE_PENALTY * np.minimum(target[:, DISTANCE], np.where(is_build, 2, 1))
        + BLOCKED_PATH_PENALTY * is_build * target[:, FIRST_FEATURE + features.BLOCKS_PATH]
        + BUSY_ACTOR_PENALTY * ~(is_idle | is_train)
    )
    failure_reward = FAILURE_REWARD * (builder.actions[:, ABILITY] > 0)
    return is_reached, np.where(is_reached, np.maximum(1 - penalty, MIN_SUCCESS_REWARD), failure_reward)
