"""Records what a player's hierarchy reports: its options, goals, decisions and subgoal masks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hbot.replay.format import Player
from hbot.replay.formatting import sanitize_text

MAX_DENSE_ACTION_COUNT = 16  # With more actions, a decision stores only its highest probabilities.
TOP_ACTION_COUNT = 4
DECIMAL_COUNT = 3


class DecisionRecorder:
    """`channel` is an index into the `channels` of `record_options`. `loop` never decreases."""

    def __init__(self, player: Player) -> None:
        self.player = player
        self._mask_indices: dict[bytes, int] = {}
        self._goal_texts: dict[int | None, str] = {}  # By channel.

    def record_options(self, options: Sequence[tuple[str, bool]], channels: Sequence[str] = ()) -> None:
        """`options` has the name of each option of every channel, and whether it is scripted."""
        self.player.options = [{"name": name, "scripted": is_scripted} for name, is_scripted in options]
        self.player.channels = list(channels)

    def record_goal(self, loop: int, text: str, channel: int | None = None) -> None:
        """Set the goal of `channel`, or of the whole player. An unchanged `text` is not stored again."""
        if text != self._goal_texts.get(channel, ""):
            self._goal_texts[channel] = text
            goal = {"loop": loop, "text": sanitize_text(text)}
            self.player.goals.append(goal if channel is None else goal | {"channel": channel})

    def record_decision(
        self,
        loop: int,
        action: int,
        channel: int = 0,
        *,
        probabilities: Sequence[float] | np.ndarray | None = None,
        value: float | None = None,
        win_probability: float | None = None,
        state: str | None = None,
    ) -> None:
        """`action` 0 waits, and 1 is the first option. `probabilities` is indexed like `action`."""
        decision: dict[str, Any] = {"loop": loop, "choice": action}
        if channel:
            decision["channel"] = channel
        if probabilities is not None:
            decision |= _encode_probabilities(np.asarray(probabilities, float), action)
        if value is not None:
            decision["value"] = round(float(value), DECIMAL_COUNT)
        if win_probability is not None:
            decision["win_probability"] = round(float(np.clip(win_probability, 0, 1)), DECIMAL_COUNT)
        if state is not None:
            decision["state"] = state
        self.player.decisions.append(decision)

    def record_mask(self, mask: np.ndarray, left: int, bottom: int, channel: int = 0) -> None:
        """Attach a subgoal's mask to the latest decision on `channel`. Identical masks are stored once."""
        if (key := mask.tobytes()) not in self._mask_indices:
            self._mask_indices[key] = len(self.player.masks)
            rows = ["".join(map(str, row)) for row in mask[::-1].astype(int).tolist()]
            self.player.masks.append({"left": left, "bottom": bottom, "rows": rows})
        decision = next(
            entry for entry in reversed(self.player.decisions) if entry.get("channel", 0) == channel
        )
        decision["mask"] = self._mask_indices[key]


def _encode_probabilities(probabilities: np.ndarray, action: int) -> dict[str, Any]:
    """Return a decision's `probabilities`, with `actions` if only the top ones and `action` are stored."""
    rounded = probabilities.round(DECIMAL_COUNT)
    if len(rounded) <= MAX_DENSE_ACTION_COUNT:
        return {"probabilities": rounded.tolist()}
    top_actions = np.argsort(-rounded, kind="stable")[:TOP_ACTION_COUNT]
    actions = sorted({action, *top_actions[rounded[top_actions] > 0].tolist()})
    return {"actions": actions, "probabilities": rounded[actions].tolist()}
