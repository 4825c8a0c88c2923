"""Sample Factory's asynchronous PPO with two workers, hbot's action masks and its initial no-op bias."""

from typing import Any

import gymnasium
import numpy as np
import torch
from sample_factory.algo.utils.action_distributions import get_action_distribution
from sample_factory.algo.utils.context import global_model_factory
from sample_factory.algo.utils.tensor_dict import TensorDict
from sample_factory.cfg.parse_args import parse_full_cfg, parse_sf_args
from sample_factory.envs.env_utils import register_env
from sample_factory.model.actor_critic import ActorCritic
from sample_factory.train import run_rl

from benchmarks.learner_comparison.benchmark_env import (
    ACTION_COUNT,
    FEATURE_COUNT,
    WORKER_COUNT,
    Hyperparameters,
    ScoreLoggingEnv,
    get_score_log_path,
    parse_args,
)
from hbot.encoders.controller_observation import WAIT
from hbot.policies.controller_policy import NO_OP_LOGIT_BIAS
from hbot.rl.policy import build_mlp

TUNED_HYPERPARAMETERS = Hyperparameters(gamma=0.997, epochs=8, ent_coef=0.02)


class MultiAgentEnv(gymnasium.Env[Any, Any]):
    observation_space = gymnasium.spaces.Box(-3, 3, (FEATURE_COUNT + ACTION_COUNT,), np.float32)
    action_space = gymnasium.spaces.Discrete(ACTION_COUNT)
    is_multiagent = True

    def __init__(self, name: str, cfg: Any, env_config: Any, render_mode: str | None = None) -> None:
        self.num_agents = cfg.games_per_env
        self._env = ScoreLoggingEnv(
            cfg.games_per_env, np.random.default_rng([cfg.seed, env_config["env_id"] if env_config else 0])
        )

    def reset(self, **_: Any) -> Any:
        obs = self._env.observe()
        return np.hstack([obs["features"], obs["action_mask"]], dtype=np.float32), {}

    def step(self, actions: Any) -> Any:
        result = self._env.step(np.asarray(actions, np.int64))
        rewards = result.rewards.sum(0).astype(np.float32)
        truncated = np.zeros_like(result.done) if result.truncated is None else result.truncated
        return self.reset()[0], rewards, result.done & ~truncated, truncated, {}


class MaskedActorCritic(ActorCritic):
    def __init__(self, cfg: Any, observation_space: Any, action_space: Any) -> None:
        super().__init__(observation_space, action_space, cfg)
        self.actor, self.critic = (
            build_mlp(FEATURE_COUNT, 64, 64, ACTION_COUNT),
            build_mlp(FEATURE_COUNT, 64, 64, 1),
        )
        self.actor[-1].bias.data[WAIT] += NO_OP_LOGIT_BIAS

    def device_for_input_tensor(self, name: str) -> torch.device:
        return torch.device("cpu")

    def type_for_input_tensor(self, name: str) -> torch.dtype:
        return torch.float32

    def forward_head(self, obs: Any) -> Any:
        return obs["obs"]

    def forward_core(self, obs: Any, rnn_states: Any) -> Any:
        return obs, rnn_states

    def forward_tail(self, obs: Any, values_only: bool, sample_actions: bool) -> Any:
        features, action_mask = obs.split([FEATURE_COUNT, ACTION_COUNT], 1)
        result = TensorDict(values=self.critic(features)[:, 0])
        if not values_only:
            result["action_logits"] = self.actor(features).masked_fill(action_mask == 0, -30)
            self.last_action_distribution = get_action_distribution(
                self.action_space, result["action_logits"]
            )
            self._maybe_sample_actions(sample_actions, result)
        return result

    def forward(self, obs: Any, rnn_states: Any, values_only: bool = False) -> Any:
        result = self.forward_tail(obs["obs"], values_only, sample_actions=True)
        result["new_rnn_states"] = rnn_states
        return result


if __name__ == "__main__":
    seed, params = parse_args(TUNED_HYPERPARAMETERS)
    flags = {
        "games_per_env": params.num_envs,
        "rollout": params.num_steps,
        "batch_size": params.batch_size,
        "num_batches_per_epoch": params.minibatches,
        "num_epochs": params.epochs,
        "gamma": params.gamma,
        "gae_lambda": params.gae_lambda,
        "learning_rate": params.learning_rate,
        "exploration_loss_coeff": params.ent_coef,
    }
    flags |= {"env": "build_marines", "seed": seed, "device": "cpu", "train_dir": get_score_log_path().parent}
    flags |= {
        "num_workers": WORKER_COUNT,
        "batched_sampling": True,
        "num_envs_per_worker": 1,
        "worker_num_splits": 1,
    }
    flags |= {"use_rnn": False, "recurrence": 1, "normalize_input": False, "value_bootstrap": True}
    flags |= {"ppo_clip_ratio": 0.2, "shuffle_minibatches": True}
    register_env("build_marines", MultiAgentEnv)
    global_model_factory().register_actor_critic_factory(MaskedActorCritic)
    args = [f"--{key}={value}" for key, value in flags.items()]
    parser = parse_sf_args(args)[0]
    parser.add_argument("--games_per_env", type=int)
    run_rl(parse_full_cfg(parser, args))
