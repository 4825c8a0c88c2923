"""What a controller and its encoder receive at a decision."""

from dataclasses import dataclass

import numpy as np

from hbot.encoders.observation_batch import ObservationBatch, select_rows
from hbot.errors import match_choice
from hbot.game.unit_types import UNIT_TYPE_BY_NAME

WAIT = 0  # The action that starts no option. Option i is action i + 1.


@dataclass(frozen=True)
class EncoderInput:
    """B games at one moment. Unit tables are built on first use, so read them before the games advance."""

    batch: ObservationBatch
    loops_left: np.ndarray  # [B]

    @property
    def player_stats(self) -> np.ndarray:
        """[B] of `PLAYER_STATS`."""
        return self.batch.player_stats[:, 0]

    def get_units(self, type_name: str) -> np.ndarray:
        """Return the visible units of one type, [B, U] of `UNIT`, padded with rows of zeros."""
        unit_type = UNIT_TYPE_BY_NAME[match_choice(type_name, UNIT_TYPE_BY_NAME, "unit type")]
        return select_rows(self.batch.all_units, self.batch.all_units["unit_type"] == unit_type)


@dataclass(frozen=True)
class ControllerObservation(EncoderInput):
    """Each game decides for one of its free channels."""

    option_names: tuple[str, ...]
    channel_names: tuple[str, ...]
    channels: np.ndarray  # [B]: the index of the deciding channel
    action_mask: np.ndarray  # [B, 1 + options]: `WAIT`, and that channel's available options
    previous_actions: np.ndarray  # [B]: the last action on that channel
    running_actions: np.ndarray  # [B, channels]: `WAIT` on a channel that runs no option
