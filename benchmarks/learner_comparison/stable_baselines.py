"""Stable-Baselines3's masked PPO, with one batched environment per core and hbot's initial no-op bias."""

import multiprocessing
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from benchmarks.learner_comparison.benchmark_env import (
    ACTION_COUNT,
    FEATURE_COUNT,
    REWARD_SCALE,
    WORKER_COUNT,
    Hyperparameters,
    ScoreLoggingEnv,
    parse_args,
)
from hbot.encoders.controller_observation import WAIT
from hbot.policies.controller_policy import NO_OP_LOGIT_BIAS
from hbot.rl.vector_env import ArrayDict, StepResult

TUNED_HYPERPARAMETERS = Hyperparameters(
    num_envs=256, num_steps=32, batch_size=2048, gae_lambda=0.95, ent_coef=0.005
)


def run_worker(num_envs: int, seed: list[int], parent: Connection) -> None:
    """A message of None creates a new environment. Any other is an array of actions."""
    rng = np.random.default_rng(seed)
    while True:
        if (actions := parent.recv()) is None:
            env, result = ScoreLoggingEnv(num_envs, rng), None
        else:
            result = env.step(actions)
        parent.send((env.observe(), result))


class BatchedSubprocVecEnv(VecEnv):
    """Runs `envs_per_worker` games in each process, where `SubprocVecEnv` would run one."""

    render_mode = None

    def __init__(self, envs_per_worker: int, seed: int) -> None:
        self._connections, self._processes = [], []
        for rank in range(WORKER_COUNT):
            parent_end, child_end = multiprocessing.Pipe()
            args = (envs_per_worker, [seed, rank], child_end)
            process = multiprocessing.Process(target=run_worker, args=args, daemon=True)
            process.start()
            child_end.close()  # A worker's exit then raises EOFError instead of blocking `recv`.
            self._connections.append(parent_end)
            self._processes.append(process)
        observation_space = Box(-3, 3, (FEATURE_COUNT,), np.float32)
        super().__init__(WORKER_COUNT * envs_per_worker, observation_space, Discrete(ACTION_COUNT))

    def reset(self) -> np.ndarray:
        for connection in self._connections:
            connection.send(None)
        return self._receive_step()[0]

    def step_async(self, actions: np.ndarray) -> None:
        for connection, worker_actions in zip(
            self._connections, np.split(actions, WORKER_COUNT), strict=True
        ):
            connection.send(worker_actions)

    def step_wait(self) -> VecEnvStepReturn:
        features, results = self._receive_step()
        rewards = np.concatenate([result.rewards.sum(0) for result in results])
        dones = np.concatenate([result.done for result in results])
        infos = [info for result in results for info in _build_infos(result)]
        return features, REWARD_SCALE * rewards, dones, infos

    def close(self) -> None:
        for process in self._processes:
            process.terminate()
            process.join()

    def action_masks(self) -> np.ndarray:
        return np.concatenate([obs["action_mask"] for obs in self._observations])

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise NotImplementedError(f"cannot set {attr_name!r}: the games of a batch have no attributes")

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """`method_name` must return one row per game, as `action_masks` does."""
        return list(getattr(self, method_name)(*args, **kwargs)[list(self._get_indices(indices))])

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _receive_step(self) -> tuple[np.ndarray, tuple[StepResult, ...]]:
        self._observations: tuple[ArrayDict, ...]
        self._observations, results = zip(
            *(connection.recv() for connection in self._connections), strict=True
        )
        return np.concatenate([obs["features"] for obs in self._observations]), results


def _build_infos(result: StepResult) -> list[dict[str, Any]]:
    infos: list[dict[str, Any]] = [{} for _ in result.done]
    if result.truncated is not None and result.final_obs is not None:
        for index, features in zip(
            np.flatnonzero(result.truncated), result.final_obs["features"], strict=True
        ):
            infos[index] = {"TimeLimit.truncated": True, "terminal_observation": features}
    return infos


if __name__ == "__main__":
    seed, params = parse_args(TUNED_HYPERPARAMETERS)
    torch.distributions.Distribution.set_default_validate_args(False)
    model = MaskablePPO(
        "MlpPolicy",
        BatchedSubprocVecEnv(params.num_envs, seed),
        n_steps=params.num_steps,
        batch_size=params.batch_size,
        n_epochs=params.epochs,
        gamma=params.gamma,
        gae_lambda=params.gae_lambda,
        learning_rate=params.learning_rate,
        ent_coef=params.ent_coef,
        policy_kwargs={"net_arch": {"pi": [64, 64], "vf": [64, 64]}, "activation_fn": torch.nn.ReLU},
        seed=seed,
    )
    model.policy.action_net.bias.data[WAIT] += NO_OP_LOGIT_BIAS
    model.learn(10**9)
