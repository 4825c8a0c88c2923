"""A vector environment whose parts step in worker processes, while its learner trains."""

from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, Self

import numpy as np
import torch

from hbot.rl.processes import WorkerGroup
from hbot.rl.vector_env import ArrayDict, StepResult, VectorEnv

POLL_INTERVAL_SECONDS = 1


class ParallelEnv:
    """A context manager. Its parts must agree in the shapes of their observations and rewards."""

    def __init__(
        self,
        env_factory: Callable[[int, np.random.Generator], VectorEnv],
        num_envs: int,
        worker_count: int,
        rng: np.random.Generator,
    ) -> None:
        self._targets = [
            partial(_serve_env, env_factory, len(env_indices), worker_rng)
            for env_indices, worker_rng in zip(
                np.array_split(np.arange(num_envs), worker_count), rng.spawn(worker_count), strict=True
            )
        ]
        self._group = WorkerGroup()

    def __enter__(self) -> Self:
        try:
            for target in self._targets:
                self._group.start_worker(target)
            self._obs = _concatenate_arrays(self._receive_replies())
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self._group.__exit__()

    def observe(self) -> ArrayDict:
        return self._obs

    def step(self, actions: np.ndarray, while_waiting: Callable[[], None] = lambda: None) -> StepResult:
        """Call `while_waiting` in this process while the workers step."""
        workers = self._group.workers
        for worker, worker_actions in zip(workers, np.array_split(actions, len(workers)), strict=True):
            worker.send(worker_actions)
        while_waiting()
        results, observations = zip(*self._receive_replies(), strict=True)
        self._obs = _concatenate_arrays(list(observations))
        final_obs = [result.final_obs for result in results if result.final_obs is not None]
        truncated = [
            np.zeros_like(result.done) if result.truncated is None else result.truncated for result in results
        ]
        return StepResult(
            np.concatenate([result.rewards for result in results], axis=1),
            np.concatenate([result.durations for result in results]),
            np.concatenate([result.done for result in results]),
            [score for result in results for score in result.episode_scores],
            np.concatenate(truncated),
            _concatenate_arrays(final_obs) if final_obs else None,
        )

    def _receive_replies(self) -> list[Any]:
        replies = []
        for worker in self._group.workers:
            while not (messages := worker.receive_messages()):
                worker.connection.poll(POLL_INTERVAL_SECONDS)
            replies += messages
        return replies


def _concatenate_arrays(parts: list[ArrayDict]) -> ArrayDict:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _serve_env(
    env_factory: Callable[[int, np.random.Generator], VectorEnv],
    num_envs: int,
    rng: np.random.Generator,
    parent: Connection,
) -> None:
    torch.set_num_threads(1)
    env = env_factory(num_envs, rng)
    parent.send(env.observe())
    while True:
        try:
            actions = parent.recv()
        except EOFError:
            return
        parent.send((env.step(actions), env.observe()))
