"""hbot's asynchronous PPO (`appo`), with one worker per core."""

import torch

from benchmarks.learner_comparison.benchmark_env import (
    REWARD_SCALE,
    WORKER_COUNT,
    Hyperparameters,
    ScoreLoggingEnv,
    create_controller_policy,
    parse_args,
)
from hbot.rl.a3c import A3C
from hbot.rl.a3c_settings import A3CSettings

TUNED_HYPERPARAMETERS = Hyperparameters()

if __name__ == "__main__":
    seed, params = parse_args(TUNED_HYPERPARAMETERS)
    settings = A3CSettings(
        total_timesteps=10**9,
        num_envs=params.num_envs,
        num_steps=params.num_steps,
        minibatches=params.minibatches,
        epochs=params.epochs,
        gamma=params.gamma,
        gae_lambda=params.gae_lambda,
        learning_rate=params.learning_rate,
        ent_coef=params.ent_coef,
        reward_scale=REWARD_SCALE,
    )
    torch.manual_seed(seed)
    with A3C(create_controller_policy(), ScoreLoggingEnv, settings, seed=seed, workers=WORKER_COUNT) as a3c:
        for _ in a3c.iter_progress():
            pass
