"""A scenario as the learners see it, and complete episodes for validation and evaluation."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from hbot.envs.multi_agent.scenario_batch import BatchStep, ScenarioBatch
from hbot.envs.option_vector_env import sample_training_seeds
from hbot.game.maps import Map
from hbot.game.scenario import NO_OP, UNDECIDED
from hbot.policies.team_policy import TeamPolicy
from hbot.rl.policy import to_tensors
from hbot.rl.vector_env import ArrayDict, StepResult

type ActionSelector = Callable[[ScenarioBatch, BatchStep], np.ndarray]


class TeamEnv:
    """An episode's score is 100 for a victory, so that a mean is the win rate in percent."""

    def __init__(
        self, game_map: Map, ally_loss_penalty: float, num_envs: int, rng: np.random.Generator
    ) -> None:
        self._ally_loss_penalty = ally_loss_penalty
        self._batch = ScenarioBatch(game_map, num_envs)
        self._step = self._batch.reset(sample_training_seeds(num_envs, rng).tolist())

    def observe(self) -> ArrayDict:
        return {name: array.copy() for name, array in get_policy_inputs(self._batch, self._step).items()}

    def step(self, actions: np.ndarray) -> StepResult:
        """A timeout is a loss, and the critic sees the time, so no value is bootstrapped."""
        step = self._step = self._batch.step(actions)
        rewards = step.rewards - self._ally_loss_penalty * step.ally_losses
        done = step.terminated | step.truncated
        return StepResult(rewards[None], np.ones(len(done), int), done, (100.0 * step.won[done]).tolist())


def get_policy_inputs(batch: ScenarioBatch, step: BatchStep) -> ArrayDict:
    return {
        "observations": step.observations,
        "action_masks": step.action_masks,
        "unit_mask": ~step.action_masks[..., NO_OP],
        "last_actions": batch.last_actions,
        "unit_states": step.states[:, : sum(batch.layout.state_sizes[:2])],
        "time_fractions": (batch.simulator.game_loops / batch.map.max_game_loops).astype(np.float32),
    }


@torch.no_grad()
def select_greedy_actions(policy: TeamPolicy, batch: ScenarioBatch, step: BatchStep) -> np.ndarray:
    inputs = get_policy_inputs(batch, step)
    inputs["unit_mask"] &= batch.episodes["outcome"][:, None] == UNDECIDED
    return policy.sample_actions(to_tensors(inputs), None)


def play_episodes(
    game_map: Map, seeds: Sequence[int], select_actions: ActionSelector
) -> tuple[np.ndarray, np.ndarray]:
    """Play one episode for each seed, and return their returns and their outcomes."""
    batch = ScenarioBatch(game_map, len(seeds), autoreset=False)
    step, returns = batch.reset(seeds), np.zeros(len(seeds))
    while (batch.episodes["outcome"] == UNDECIDED).any():
        step = batch.step(select_actions(batch, step))
        returns += step.rewards
    return returns, batch.episodes["outcome"]
