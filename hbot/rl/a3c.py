"""A3C and APPO: workers that each step a vector environment and update shared weights without locks."""

import math
import pickle
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from hbot.errors import HbotError
from hbot.rl import ray_backend
from hbot.rl.a3c_settings import A3CSettings
from hbot.rl.actor_critic import build_rollout_batch, compute_log_probs, compute_loss, iter_minibatches
from hbot.rl.device import CPU
from hbot.rl.pickling import serialize
from hbot.rl.policy import Policy, TensorDict
from hbot.rl.rollout import RolloutCollector
from hbot.rl.score_window import DEFAULT_WINDOW_SIZE, ScoreWindow
from hbot.rl.shared_adam import ParameterServer, SharedAdam
from hbot.rl.vector_env import VectorEnv
from hbot.rl.workers import Workers

EnvFactory = Callable[[int, np.random.Generator], VectorEnv]
"""Creates a worker's environment from `num_envs` and the worker's RNG. It must be picklable."""


class TrainingProgress(NamedTuple):
    timesteps: int
    score: float  # Mean over recent training episodes, or NaN before the first ends.


class RolloutReport(NamedTuple):
    timesteps: int  # Over all workers, including this rollout.
    episode_scores: list[float]
    snapshot: np.ndarray | None  # The weights after this rollout, if it completed a `snapshot_interval`.


class A3C:
    """Trains `policy` in place: `with A3C(...) as a3c: for progress in a3c.iter_progress(): ...`."""

    def __init__(
        self,
        policy: Policy,
        env_factory: EnvFactory,
        settings: A3CSettings,
        *,
        seed: int,
        workers: int,
        state: TensorDict | None = None,
        on_ray: bool = False,
        snapshot_interval: float = math.inf,
        device: torch.device = CPU,
    ) -> None:
        """`state` is a previous run's state dict. `on_ray` requires an enclosing `connect_ray`.

        `iter_progress` yields the weights after the first rollout past each multiple of `snapshot_interval`.
        The workers' copies of the policy train on `device`, while `policy` stays on the CPU.
        """
        weights = parameters_to_vector(policy.parameters()).detach()
        lr_multipliers = parameters_to_vector(
            torch.full_like(parameter, settings.critic_lr_multiplier if "critic" in name.split(".") else 1)
            for name, parameter in policy.named_parameters()
        )
        self._policy, self._total_timesteps = policy, settings.total_timesteps
        self._server: ParameterServer = (
            ray_backend.RemoteAdam(weights, lr_multipliers, state)
            if on_ray
            else SharedAdam(weights, lr_multipliers, state, device)
        )
        self._initial_timesteps = self._server.get_timesteps()
        if on_ray:  # Ray's own pickler would store a user's classes by name.
            env_factory = partial(_call_serialized, serialize(env_factory))
        worker = Worker(
            serialize(policy), env_factory, settings, self._server, seed, snapshot_interval, device
        )
        self._workers = ray_backend.RayWorkers(worker, workers) if on_ray else Workers(worker, workers)
        self._recent_scores = ScoreWindow(max(DEFAULT_WINDOW_SIZE, settings.num_envs))

    def __enter__(self) -> Self:
        self._workers.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self._workers.__exit__(*exception)

    def iter_progress(self, interval: float = 0.1) -> Iterator[TrainingProgress]:
        """Copy the shared weights to the policy and yield, every `interval` seconds until training ends."""
        timesteps, is_finished = self._initial_timesteps, False
        while not is_finished:
            time.sleep(interval)
            server_timesteps = self._server.get_timesteps()
            reports = self._workers.receive_values(interval)
            for report in reports:
                self._recent_scores.extend(report.episode_scores)
                timesteps = max(timesteps, report.timesteps)
                if report.snapshot is not None and timesteps < self._total_timesteps:
                    yield self._load_weights(torch.tensor(report.snapshot), timesteps)
            if not reports and server_timesteps >= self._total_timesteps:  # A failed node loses its report.
                timesteps = server_timesteps
            is_finished = timesteps >= self._total_timesteps
            yield self._load_weights(self._server.get_weights(), timesteps)

    def _load_weights(self, weights: Tensor, timesteps: int) -> TrainingProgress:
        vector_to_parameters(weights.cpu(), self._policy.parameters())
        return TrainingProgress(timesteps, self._recent_scores.get_mean())

    def state_dict(self) -> TensorDict:
        return self._server.state_dict()


@dataclass
class Worker:
    """The training loop of one worker. It yields a report after each rollout."""

    serialized_policy: bytes  # Passed as a module, its tensors would be shared between the workers.
    env_factory: EnvFactory
    settings: A3CSettings
    server: ParameterServer
    seed: int
    snapshot_interval: float = math.inf  # In timesteps.
    device: torch.device = CPU

    def __call__(self, rank: int) -> Generator[RolloutReport, None, None]:
        settings, server, device = self.settings, self.server, self.device
        policy = pickle.loads(self.serialized_policy).to(device)
        rng = np.random.default_rng([self.seed, rank, server.get_timesteps()])
        env = self.env_factory(settings.num_envs, rng)
        getattr(env, "attach_policy", lambda policy: None)(policy)  # For self-play.
        collector = RolloutCollector(policy, env, settings.num_envs, rng)
        with ExitStack() as exit_stack:
            exit_stack.callback(getattr(env, "close", lambda: None))
            while (timesteps := server.get_timesteps()) < settings.total_timesteps:
                anneal_factor = 1 - settings.anneal_fraction * timesteps / settings.total_timesteps
                vector_to_parameters(behavior_weights := server.get_weights().to(device), policy.parameters())
                rollout = collector.collect_rollout(settings.num_steps, settings.gamma, settings.reward_scale)
                latest_weights = server.get_weights().to(device)
                is_on_policy = torch.equal(behavior_weights, latest_weights)
                behavior_log_probs = None if is_on_policy else compute_log_probs(policy, rollout)
                vector_to_parameters(latest_weights, policy.parameters())
                batch = build_rollout_batch(policy, rollout, behavior_log_probs, settings)
                for minibatch in iter_minibatches(batch, settings, policy.sequence_length, rng):
                    loss = compute_loss(policy, minibatch, settings, settings.ent_coef * anneal_factor)
                    gradient = compute_clipped_gradient(loss, policy, settings.max_grad_norm)
                    weights = server.apply_gradient(gradient, settings.learning_rate * anneal_factor)
                    vector_to_parameters(weights.to(device), policy.parameters())
                server.add_timesteps(rollout.rewards.size)
                yield self._build_report(rollout.rewards.size, rollout.episode_scores)

    def _build_report(self, rollout_size: int, episode_scores: list[float]) -> RolloutReport:
        timesteps, interval = self.server.get_timesteps(), self.snapshot_interval
        is_due = timesteps // interval > (timesteps - rollout_size) // interval
        snapshot = self.server.get_weights().numpy(force=True) if is_due else None
        return RolloutReport(timesteps, episode_scores, snapshot)


def _call_serialized(serialized_factory: bytes, num_envs: int, rng: np.random.Generator) -> VectorEnv:
    return pickle.loads(serialized_factory)(num_envs, rng)


def compute_clipped_gradient(loss: Tensor, policy: Policy, max_grad_norm: float) -> Tensor:
    gradients = torch.autograd.grad(loss, list(policy.parameters()), materialize_grads=True)
    gradient = torch.cat([tensor.reshape(-1) for tensor in gradients])
    if not math.isfinite(norm := float(gradient.norm())):
        raise HbotError(
            f"training diverged (the gradient norm is {norm}); lower learning_rate, reward_scale or vf_coef"
        )
    return gradient * (max_grad_norm / max(norm, max_grad_norm))
