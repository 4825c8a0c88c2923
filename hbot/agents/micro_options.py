"""The learned and random options that command every unit at each step."""

import numpy as np
import torch

from hbot.agents.options import BatchedOption
from hbot.encoders.controller_observation import EncoderInput
from hbot.encoders.encoder import FeatureExtractor
from hbot.encoders.micro.action_space import UnitGroup, get_first_target_index
from hbot.encoders.micro.features import encode_unit_group
from hbot.encoders.micro.visibility_memory import create_visibility_memory, update_exploration_vectors
from hbot.encoders.observation_batch import ObservationBatch
from hbot.game.maps import OptionSpec
from hbot.policies.micro_policy import PerUnitPolicy
from hbot.rl.policy import to_tensors
from hbot.rl.sampling import RandomSource, sample_valid_action
from hbot.rl.vector_env import ArrayDict

TEMPERATURE = 0.25  # In play. At 0, a symmetric stalemate lasts for the rest of the game.


class LearnedMicroOption(BatchedOption):
    def __init__(
        self, spec: OptionSpec, policy: PerUnitPolicy, extractor: FeatureExtractor | None = None
    ) -> None:
        """`extractor` adds the features of a user's encoder to those of every unit."""
        super().__init__(spec)
        self.policy, self.extractor = policy, extractor
        self._state_key = f"{spec.name}.last_visible_loops"

    def get_initial_state(self, num_envs: int) -> ArrayDict:
        return {self._state_key: create_visibility_memory(num_envs)} if self.spec.has_fog else {}

    @torch.inference_mode()
    def select_actions(self, batch: ObservationBatch, state: ArrayDict, rng: RandomSource) -> np.ndarray:
        group = UnitGroup(batch, self.spec)
        obs = to_tensors(self.encode_observation(group, state))
        return group.decode_actions(self.policy.sample_actions(obs, rng, TEMPERATURE))

    def encode_observation(self, group: UnitGroup, state: ArrayDict) -> ArrayDict:
        vectors = update_exploration_vectors(group, state[self._state_key]) if self.spec.has_fog else []
        obs = encode_unit_group(group, vectors)
        if self.extractor:
            loops_left = np.maximum(self.spec.max_game_loops - group.batch.player_stats["loop"][:, 0], 0)
            obs["features"] = self.extractor.extract_features(EncoderInput(group.batch, loops_left))
        return obs


class RandomMicroOption(BatchedOption):
    """Samples one unit and one of its legal actions, each uniformly."""

    def select_actions(self, batch: ObservationBatch, state: ArrayDict, rng: RandomSource) -> np.ndarray:
        group, uniform_samples = UnitGroup(batch, self.spec), rng.random((len(batch), 2))
        direction_count = get_first_target_index(self.spec) - 1
        mask = np.pad(group.target_mask, ((0, 0), (direction_count, 0)), constant_values=True)
        actions = np.zeros(group.unit_mask.shape, np.int64)
        unit_indices = sample_valid_action(group.unit_mask, uniform_samples[:, 0])
        actions[np.arange(len(batch)), unit_indices] = (
            1 + sample_valid_action(mask, uniform_samples[:, 1])
        ) * mask.any(1)
        return group.decode_actions(actions)
