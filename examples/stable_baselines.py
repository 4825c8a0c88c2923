"""Trains Stable-Baselines3's MaskablePPO as the controller: python examples/stable_baselines.py [TIMESTEPS]

It needs `pip install sb3-contrib`. The score is the simulator's.
"""

import sys
from typing import Any

import gymnasium
import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecEnv, VecMonitor

import hbot.envs  # noqa: F401


class VecEnvAdapter(VecEnv):
    """Adapts hbot's native batch to `VecEnv`. Both reset an environment in the step that ends its episode."""

    def __init__(self, env_id: str, num_envs: int, reward_scale: float = 1) -> None:
        self.envs, self._reward_scale = gymnasium.make_vec(env_id, num_envs), reward_scale
        super().__init__(num_envs, self.envs.single_observation_space, self.envs.single_action_space)

    def reset(self) -> Any:
        return self.envs.reset()[0]

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        obs, rewards, terminated, truncated, info = self.envs.step(self._actions)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for index in np.flatnonzero(dones := terminated | truncated):
            infos[index]["terminal_observation"] = info["final_obs"][index]
            infos[index]["TimeLimit.truncated"] = not terminated[index]
        return obs, rewards * self._reward_scale, dones, infos

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.envs, attr_name)] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self.envs, attr_name, value)

    def env_method(self, method_name: str, *_: Any, **__: Any) -> Any:
        return getattr(self.envs, method_name)()  # For `action_masks`, which has a row per environment.

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def close(self) -> None:
        self.envs.close()


if __name__ == "__main__":
    envs = VecMonitor(VecEnvAdapter("hbot/BuildMarines-Options-v0", 64))
    model = MaskablePPO(
        "MlpPolicy", envs, n_steps=128, batch_size=1024, n_epochs=4, gamma=0.999, ent_coef=0.01
    )
    model.learn(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
    mean_return = np.mean([episode["r"] for episode in model.ep_info_buffer or ()])
    print(f"{mean_return:.0f} marines in its last games")
