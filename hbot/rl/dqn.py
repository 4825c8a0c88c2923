"""Double DQN with n-step returns and the Huber loss, for any network that outputs Q-values [B, A]."""

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hbot.config import MAX_CLIP_LIMIT, MAX_LEARNING_RATE, check_range
from hbot.errors import HbotError, match_choice
from hbot.rl.device import get_device
from hbot.rl.policy import TensorDict, to_tensors
from hbot.rl.replay_buffer import FieldStorage, ReplayBatch, ReplayBuffer
from hbot.rl.returns import compute_smdp_return
from hbot.rl.sampling import MASKED_LOGIT
from hbot.rl.vector_env import ArrayDict, StepResult, VectorEnv

ACTION_MASK_KEY = "legal"
"""The optional observation field that marks the valid actions: booleans [B, A]."""


@dataclass(frozen=True)
class DQNSettings:
    gamma: float = 0.99  # Discount per step of game time.
    n_step: int = 3  # Rewards summed in each target before bootstrapping.
    buffer_size: int = 100_000  # In transitions.
    learning_starts: int = 1_000  # Transitions collected before the first update.
    batch_size: int = 128
    replay_ratio: float = 8.0  # Transitions sampled per transition collected.
    optimizer: str = "adam"  # Or rmsprop.
    learning_rate: float = 1e-3
    target_update_interval: int = 100  # In updates.
    max_grad_norm: float = 10.0  # Gradients are clipped to this L2 norm.
    per_alpha: float = 0.0  # Prioritized replay: the priority is the TD error to this power.
    per_beta: float = 0.5  # Prioritized replay: the exponent of the importance weights.
    mc_return_weight: float = 0.0  # Weight of the Monte Carlo return in the target.
    max_action_repeat: int = 1  # Maximum number of consecutive steps of one random action.

    def __post_init__(self) -> None:
        check_range(self, 0, 1, "gamma", "per_alpha", "per_beta", "mc_return_weight")
        check_range(self, 1, 16_384, "n_step", "batch_size", "max_action_repeat")
        check_range(self, 1_024, 100_000_000, "buffer_size")
        check_range(self, 0, math.inf, "learning_starts")
        check_range(self, 0, 16_384, "replay_ratio")
        check_range(self, 0, MAX_LEARNING_RATE, "learning_rate")
        check_range(self, 1, math.inf, "target_update_interval")
        check_range(self, 1e-9, MAX_CLIP_LIMIT, "max_grad_norm")
        object.__setattr__(self, "optimizer", match_choice(self.optimizer, ["adam", "rmsprop"], "optimizer"))

    def get_unused_settings(self) -> dict[str, str]:
        return {} if self.per_alpha else {"per_beta": "it needs per_alpha above 0"}


def compute_q_values(network: nn.Module, obs: TensorDict) -> Tensor:
    """Return the Q-values [B, A], with `MASKED_LOGIT` for masked actions."""
    values: Tensor = network(obs)
    return values.masked_fill(~obs[ACTION_MASK_KEY], MASKED_LOGIT) if ACTION_MASK_KEY in obs else values


@torch.no_grad()
def select_greedy_actions(network: nn.Module, obs: ArrayDict) -> np.ndarray:
    return compute_q_values(network, to_tensors(obs, get_device(network))).numpy(force=True).argmax(-1)


def linear_schedule(start: float, end: float, step: float, duration: float) -> float:
    """Interpolate from `start` to `end` as `step` goes from 0 to `duration`, and return `end` afterward."""
    return end if step >= duration else start + (end - start) * step / duration


class DQN:
    """Trains `network` in place. Call `step`, or `select_actions`, `store_transition` and `train_step`."""

    def __init__(
        self,
        network: nn.Module,
        settings: DQNSettings,
        rng: np.random.Generator,
        storages: Mapping[str, FieldStorage] | None = None,
    ) -> None:
        """`network` takes a dict of tensors on its device. `storages` is passed to the `ReplayBuffer`."""
        self.network, self.settings, self._rng = network, settings, rng
        self._device = get_device(network)
        self.buffer = ReplayBuffer(settings.buffer_size, storages)
        self.learning_rate = settings.learning_rate  # The caller may anneal it.
        self.update_count = 0
        self._target_network = copy.deepcopy(network).requires_grad_(False)
        self._optimizer = (
            torch.optim.Adam(network.parameters(), fused=True)
            if settings.optimizer == "adam"
            else torch.optim.RMSprop(network.parameters(), alpha=0.95, eps=0.01)
        )
        self._sampled_count = 0
        # By environment index: a random action and its remaining repeat count.
        self._repeated_actions: dict[int, tuple[int, int]] = {}

    def step(self, env: VectorEnv, epsilon: float | np.ndarray) -> StepResult:
        """Step every environment once, store the transitions and train."""
        obs = env.observe()
        actions = self.select_actions(obs, epsilon)
        result = env.step(actions)
        self.store_transition(obs, actions, result)
        self.train_step()
        return result

    @torch.no_grad()
    def select_actions(
        self, obs: ArrayDict, epsilon: float | np.ndarray, env_indices: np.ndarray | None = None
    ) -> np.ndarray:
        """Select valid actions epsilon-greedily. `env_indices` identifies the rows of a partial batch."""
        values = compute_q_values(self.network, to_tensors(obs, self._device)).numpy(force=True)
        actions, action_mask = values.argmax(-1), obs.get(ACTION_MASK_KEY, np.ones(values.shape, bool))
        is_exploring = self._rng.random(len(values)) < epsilon
        for row, env_index in enumerate(range(len(values)) if env_indices is None else env_indices.tolist()):
            action, repeat_count = self._repeated_actions.pop(env_index, (0, 0))
            if not (repeat_count and action_mask[row, action]):
                if not (is_exploring[row] and action_mask[row].any()):
                    continue
                valid_actions = np.flatnonzero(action_mask[row])
                action = valid_actions[self._rng.integers(len(valid_actions))]
                repeat_count = min(self._rng.zipf(2), self.settings.max_action_repeat)
            actions[row], self._repeated_actions[env_index] = action, (action, repeat_count - 1)
        return actions

    def store_transition(self, obs: ArrayDict, actions: np.ndarray, result: StepResult) -> None:
        """`result.done` ends the learner's episode, which for a goal-conditioned network is one subgoal."""
        env_indices = np.arange(len(actions))
        rewards, discounts = compute_smdp_return(result.rewards, result.durations, self.settings.gamma)
        terminated = result.done if result.truncated is None else result.done & ~result.truncated
        self.buffer.add(env_indices, obs, actions, rewards, discounts * ~terminated, result.truncated)
        for env_index in env_indices[result.done].tolist():
            self._repeated_actions.pop(env_index, None)

    def train_step(self) -> None:
        """Run the updates that `replay_ratio` requires for the transitions stored since the last call."""
        settings = self.settings
        due_count = settings.replay_ratio * (self.buffer.added_count - settings.learning_starts)
        while self._sampled_count + settings.batch_size <= due_count:
            self._sampled_count += settings.batch_size
            if batch := self.buffer.sample(settings.batch_size, settings.n_step, self._rng):
                self._update_network(batch)

    @torch.no_grad()
    def compute_targets(self, batch: ReplayBatch) -> Tensor:
        """Return R + d Q_target(s', argmax_a Q(s', a)), mixed with the Monte Carlo return where known."""
        next_obs = to_tensors(batch.next_obs, self._device)
        next_actions = compute_q_values(self.network, next_obs).argmax(-1, keepdim=True)
        next_values = self._target_network(next_obs).gather(-1, next_actions)[:, 0].numpy(force=True)
        targets = batch.rewards + batch.discounts * next_values
        mc_errors = np.nan_to_num(batch.returns - targets)
        return torch.from_numpy(targets + self.settings.mc_return_weight * mc_errors).to(self._device)

    def state_dict(self) -> dict[str, Any]:
        """The replay buffer is omitted, so a resumed run collects `learning_starts` transitions again."""
        states = {name: component.state_dict() for name, component in self._get_components().items()}
        return {"updates": self.update_count} | states

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.update_count = int(state["updates"])
        for name, component in self._get_components().items():
            component.load_state_dict(state[name])

    def _get_components(self) -> dict[str, nn.Module | torch.optim.Optimizer]:
        """The names are checkpoint keys."""
        return {"network": self.network, "target": self._target_network, "optimiser": self._optimizer}

    def _update_network(self, batch: ReplayBatch) -> None:
        settings, targets = self.settings, self.compute_targets(batch)
        actions = torch.from_numpy(batch.actions).to(self._device)[:, None]
        values = self.network(to_tensors(batch.obs, self._device)).gather(-1, actions)[:, 0]
        weights = torch.from_numpy(batch.priorities**-settings.per_beta).to(self._device)
        losses = nn.functional.huber_loss(values, targets, reduction="none")
        self._optimizer.zero_grad()
        (losses @ weights / weights.sum()).backward()
        norm = float(nn.utils.clip_grad_norm_(self.network.parameters(), settings.max_grad_norm))
        if not math.isfinite(norm):
            raise HbotError(
                f"training diverged (the gradient norm is {norm} at update {self.update_count} with "
                f"learning_rate={self.learning_rate:g}); lower learning_rate"
            )
        td_errors = (values.detach() - targets).abs().numpy(force=True)  # Before `step`, not to wait for it.
        self._optimizer.param_groups[0]["lr"] = self.learning_rate
        self._optimizer.step()
        self.buffer.update_priorities(batch.step_ids, td_errors.clip(1e-3, 1) ** settings.per_alpha)
        self.update_count += 1
        if self.update_count % settings.target_update_interval == 0:
            self._target_network.load_state_dict(self.network.state_dict())
