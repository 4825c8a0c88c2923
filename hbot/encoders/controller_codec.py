"""The translation between a controller's observation and its policy's inputs and outputs."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from hbot.encoders.controller_observation import WAIT, ControllerObservation
from hbot.encoders.encoder import FeatureExtractor
from hbot.rl.vector_env import ArrayDict


class ControllerCodec:
    """Matches options by name, so a policy's outputs need not have the agent's order or all its options."""

    def __init__(self, extractor: FeatureExtractor, option_names: Sequence[str]) -> None:
        self.extractor, self.option_names = extractor, tuple(option_names)

    def encode_observation(self, obs: ControllerObservation) -> ArrayDict:
        return {
            "features": self.extractor.extract_features(obs),
            "action_mask": _reorder_columns(obs.action_mask, obs.option_names, self.option_names),
            "previous_action": _map_actions(obs.option_names, self.option_names)[obs.previous_actions],
        }

    def decode_actions(self, policy_actions: np.ndarray, agent_option_names: tuple[str, ...]) -> np.ndarray:
        return _map_actions(self.option_names, agent_option_names)[policy_actions]

    def decode_probabilities(
        self, probabilities: np.ndarray, agent_option_names: tuple[str, ...]
    ) -> np.ndarray:
        return _reorder_columns(probabilities, self.option_names, agent_option_names)


def _reorder_columns(
    values: np.ndarray, source_names: tuple[str, ...], target_names: tuple[str, ...]
) -> np.ndarray:
    """Turn [B, source actions] into [B, target actions], with 0 for an option that the source lacks."""
    if source_names == target_names:
        return values
    source_actions = _map_actions(target_names, source_names)
    is_shared = (source_actions != WAIT) | (np.arange(len(source_actions)) == WAIT)
    return values.take(source_actions, 1) * is_shared


@cache
def _map_actions(source_names: tuple[str, ...], target_names: tuple[str, ...]) -> np.ndarray:
    """Return the target action of each source action, or `WAIT` for an option that the target lacks."""
    target_actions = {name: action for action, name in enumerate(target_names, 1)}
    return np.array([WAIT, *(target_actions.get(name, WAIT) for name in source_names)])
