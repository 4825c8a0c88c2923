"""The option interface, and the learned and random options that issue one order per step."""

from abc import ABC, abstractmethod

import numpy as np
import torch

from hbot.encoders.action_masks import ActionCandidates, decode_actions, encode_candidates
from hbot.encoders.candidates import is_order_available
from hbot.encoders.economy_features import encode_economy
from hbot.encoders.observation_batch import ObservationBatch
from hbot.encoders.portable import Compiler, keep_plain
from hbot.game.maps import FLAT, OptionSpec
from hbot.policies.option_policy import OptionPolicy
from hbot.rl.policy import to_tensors
from hbot.rl.sampling import RandomSource, sample_valid_action
from hbot.rl.vector_env import ArrayDict


class OptionBase:
    """What a controller knows of an option, whether it is learned or scripted."""

    def __init__(self, spec: OptionSpec) -> None:
        self.spec = spec

    def get_initiation_mask(self, player_stats: np.ndarray) -> np.ndarray:
        if self.spec.name == FLAT or not self.spec.orders:
            return np.ones(len(player_stats), bool)
        mask = is_order_available(self.spec.orders[0].ability, player_stats, usable_only=True)
        if self.spec.initiation_any:
            mask &= sum(player_stats[name] for name in self.spec.initiation_any) > 0
        return mask

    def get_initial_state(self, num_envs: int) -> ArrayDict:
        return {}


class BatchedOption(OptionBase, ABC):
    @abstractmethod
    def select_actions(self, batch: ObservationBatch, state: ArrayDict, rng: RandomSource) -> np.ndarray:
        """Return one step's rows of `ACTION`, and update the rows `batch.env_indices` of `state` in place."""

    def predict_values(self, player_stats: np.ndarray) -> np.ndarray:
        """Return its critic's values on its own training map, or zeros if it has no such critic."""
        return np.zeros(len(player_stats))

    def get_candidates(self, batch: ObservationBatch) -> list[ActionCandidates]:
        return [ActionCandidates(batch, order, usable_only=True) for order in self.spec.orders]


class LearnedOption(BatchedOption):
    def __init__(self, spec: OptionSpec, policy: OptionPolicy) -> None:
        super().__init__(spec)
        self.policy = policy

    @torch.inference_mode()
    def select_actions(self, batch: ObservationBatch, state: ArrayDict, rng: RandomSource) -> np.ndarray:
        candidates = self.get_candidates(batch)
        obs = to_tensors(self.encode_observation(candidates))
        return decode_actions(
            candidates, self.policy.sample_actions(obs, rng if self.policy.is_stochastic else None)
        )

    @torch.inference_mode()
    def predict_values(self, player_stats: np.ndarray) -> np.ndarray:
        return self.policy.predict_values(
            to_tensors({"features": self._encode_economy(player_stats)})
        ).numpy()

    def encode_observation(self, candidates: list[ActionCandidates], for_critic: bool = False) -> ArrayDict:
        """Training sets `for_critic`: it needs the economy features, and the same keys at every step."""
        obs, batch = encode_candidates(candidates, skip_illegal=not for_critic), candidates[0].batch
        if for_critic or "features" in self.policy.extra_inputs:
            obs["features"] = self._encode_economy(batch.player_stats[:, 0], batch.compile_function)
        if "planes" in self.policy.extra_inputs:
            obs["planes"] = batch.encode_planes()
        return obs

    def _encode_economy(
        self, player_stats: np.ndarray, compile_function: Compiler = keep_plain
    ) -> np.ndarray:
        episode_length = self.spec.max_game_loops
        loops_left = episode_length - player_stats["loop"] % episode_length
        return encode_economy(player_stats, loops_left, compile_function)


class RandomOption(BatchedOption):
    """Samples a legal order, then an actor, then a target, each uniformly."""

    def select_actions(self, batch: ObservationBatch, state: ArrayDict, rng: RandomSource) -> np.ndarray:
        candidates = self.get_candidates(batch)
        order_mask = np.stack([order.actor_mask.any(1) for order in candidates], axis=1)
        actions, uniform_samples = np.zeros((len(batch), 3), np.int64), rng.random((len(batch), 3))
        actions[:, 0] = (1 + sample_valid_action(order_mask, uniform_samples[:, 0])) * order_mask.any(1)
        for order_action, order in enumerate(candidates, 1):
            rows = actions[:, 0] == order_action
            actions[rows, 1] = sample_valid_action(order.actor_mask[rows], uniform_samples[rows, 1])
            actions[rows, 2] = sample_valid_action(order.target_mask[rows], uniform_samples[rows, 2])
        return decode_actions(candidates, actions)
