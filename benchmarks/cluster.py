"""Estimate how many Ray workers saturate one parameter server: python -m benchmarks.cluster"""

import pickle
import timeit
from functools import partial

import numpy as np
import torch
from torch.nn.utils import parameters_to_vector

from benchmarks.learner_comparison.benchmark_env import BuildMarinesEnv, create_controller_policy
from hbot.rl import ray_backend
from hbot.rl.rollout import RolloutCollector
from hbot.training.training_settings import TrainingSettings

UPDATE_COUNT = 500
GIGABIT_BYTES_PER_SECOND = 125e6

if __name__ == "__main__":
    settings, policy, rng = (
        TrainingSettings().controller,
        create_controller_policy(),
        np.random.default_rng(0),
    )
    collector = RolloutCollector(policy, BuildMarinesEnv(settings.num_envs, rng), settings.num_envs, rng)
    collect_rollout = partial(
        collector.collect_rollout, settings.num_steps, settings.gamma, settings.reward_scale
    )
    rollout_seconds = timeit.timeit(collect_rollout, setup=collect_rollout, number=1)

    weights = parameters_to_vector(policy.parameters()).detach()
    with ray_backend.connect_ray("local"):
        server = ray_backend.RemoteAdam(weights, torch.ones_like(weights), None)
        apply_gradient = partial(server.apply_gradient, weights, 0)
        call_seconds = timeit.timeit(apply_gradient, setup=apply_gradient, number=UPDATE_COUNT) / UPDATE_COUNT
    message_bytes, calls_per_rollout = len(pickle.dumps(weights)), settings.epochs * settings.minibatches + 2
    call_interval = rollout_seconds / calls_per_rollout
    server_limit = call_interval / call_seconds
    link_limit = GIGABIT_BYTES_PER_SECOND * call_interval / message_bytes
    print(
        f"{message_bytes / 1000:.0f} KB per message, {calls_per_rollout} each way "
        f"per rollout of {rollout_seconds:.2f} s"
    )
    print(
        f"{1000 * call_seconds:.2f} ms per call: the server saturates at {server_limit:.0f} workers or more"
    )
    print(f"A gigabit link to it saturates at {link_limit:.0f} workers or more")
