"""How a channel starts, steps and ends its options. These functions are portable.

`index` is (game, channel) in `channels` [num_envs, channels]. The executor passes arrays of games, and a
kernel one game.
"""

from typing import Any

import numpy as np

from hbot.encoders.controller_observation import WAIT
from hbot.encoders.portable import select
from hbot.game.observation import GAME_STEP

WAIT_STEPS = 2
MAX_STEPS = 100  # Any option is terminated after this many.
COOLDOWN_STEPS = 8  # The minimum, for an economy option that terminated without issuing an order.

CHANNEL = np.dtype(
    [
        *((name, np.int64) for name in ("running_action", "previous_action", "step_count")),
        ("due_loop", np.float64),  # When it next steps or decides.
        ("has_ordered", np.bool_),
    ],
    align=True,
)
type Index = tuple[Any, Any]


def is_free(channels: np.ndarray, index: Index, game_loop: Any) -> Any:
    """Whether the channel needs a decision."""
    return (channels["running_action"][index] == WAIT) & (channels["due_loop"][index] <= game_loop)


def get_steps_until(due_loop: Any, game_loop: Any) -> Any:
    return np.maximum(np.ceil((due_loop - game_loop) / GAME_STEP), 1.0)


def start_option(channels: np.ndarray, index: Index, action: Any, game_loop: Any) -> None:
    channels["running_action"][index] = channels["previous_action"][index] = action
    channels["step_count"][index], channels["has_ordered"][index] = 0, False
    channels["due_loop"][index] = game_loop + (action == WAIT) * WAIT_STEPS * GAME_STEP


def record_step(
    channels: np.ndarray, index: Index, game_loop: Any, has_ordered: Any, is_terminated: Any
) -> Any:
    """Return whether the option has ended without issuing any order."""
    channels["step_count"][index] += 1
    channels["has_ordered"][index] |= has_ordered
    channels["due_loop"][index] = game_loop + GAME_STEP
    has_ended = is_terminated | (channels["step_count"][index] >= MAX_STEPS)
    channels["running_action"][index] = select(has_ended, WAIT, channels["running_action"][index])
    return has_ended & ~channels["has_ordered"][index]


def start_cooldown(
    channels: np.ndarray, index: Index, game_loop: Any, has_cooldown: np.ndarray, end_loops: np.ndarray
) -> None:
    """Mask the channel's last option for a while, so that an ineffective one cannot starve the others."""
    action = channels["previous_action"][index]
    steps = np.maximum(channels["step_count"][index], COOLDOWN_STEPS) * has_cooldown[action]
    end_loops[index[0], action] = game_loop + GAME_STEP * steps


def is_timed_out(step_count: Any, has_ordered: Any, max_steps: int, ends_at_order: bool) -> Any:
    return (step_count >= max_steps) | (has_ordered & ends_at_order)
