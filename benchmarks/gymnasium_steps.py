"""Steps per second of the Gymnasium environments on one core, with uniformly random legal actions.

    python -m benchmarks.gymnasium_steps [ID...]

An ID is a map, or MAP-Options. A figure is of whole episodes, in process time, without sampling the actions.
"""

import sys
import time

import gymnasium
import numpy as np

import hbot.envs  # noqa: F401
from benchmarks.common import BUILD_MARINES, MINI_GAMES

BATCH_SIZES = (64, 256)
MIN_SINGLE_STEPS = 2000


def sample_actions(masks: np.ndarray, space: gymnasium.Space, rng: np.random.Generator) -> np.ndarray:
    """Return one action for each row of the flat `masks`."""
    sizes = space.nvec if isinstance(space, gymnasium.spaces.MultiDiscrete) else np.array([space.n])
    counts = np.add.reduceat(masks, sizes.cumsum() - sizes, 1, dtype=np.int32)
    actions = (rng.random(counts.shape) * counts).astype(np.int64)
    # Only in the first component can a legal value follow an illegal one.
    actions[:, 0] = (masks[:, : sizes[0]].cumsum(1) <= actions[:, :1]).sum(1)
    return actions.reshape(len(masks), *space.shape)


def measure_batch(env_id: str, num_envs: int) -> tuple[float, float]:
    """Return the calls' steps per second, and the game steps of 8 loops per second."""
    envs, rng = gymnasium.make_vec(env_id, num_envs), np.random.default_rng(0)
    for _ in range(2):  # The first steps load the kernels.
        masks, has_ended = envs.reset(seed=0)[1]["action_mask"], np.zeros(num_envs, bool)
        envs.step(np.ones_like(envs.action_space.sample()))
    masks, cpu_seconds, step_count, game_step_count = envs.unwrapped.action_masks(), 0.0, 0, 0
    while has_ended.mean() < 0.5:
        actions, start_time = sample_actions(masks, envs.single_action_space, rng), time.process_time()
        _, _, terminated, _, info = envs.step(actions)
        cpu_seconds += time.process_time() - start_time
        masks, has_ended, step_count = info["action_mask"], has_ended | terminated, step_count + num_envs
        game_step_count += info["duration"].sum() if "duration" in info else num_envs
    return step_count / cpu_seconds, game_step_count / cpu_seconds


def measure_single(env_id: str) -> tuple[float, float]:
    """The same for `gymnasium.make`, with its default wrappers."""
    env, rng = gymnasium.make(env_id), np.random.default_rng(0)
    env.reset(seed=0)
    terminated = env.step(np.ones_like(env.action_space.sample()))[2]
    cpu_seconds, step_count, game_step_count = 0.0, 0, 0
    while step_count < MIN_SINGLE_STEPS or not terminated:
        if terminated:
            env.reset()
        [action] = sample_actions(env.unwrapped.action_masks()[None], env.action_space, rng)
        start_time = time.process_time()
        _, _, terminated, _, info = env.step(action)
        cpu_seconds += time.process_time() - start_time
        step_count, game_step_count = step_count + 1, game_step_count + info.get("duration", 1)
    return step_count / cpu_seconds, game_step_count / cpu_seconds


if __name__ == "__main__":
    print(f"{'':46}{'single':>10}", *(f"{num_envs:9}" for num_envs in BATCH_SIZES))
    for name in sys.argv[1:] or (*MINI_GAMES, BUILD_MARINES.name, f"{BUILD_MARINES.name}-Options"):
        env_id = f"hbot/{name}-v0"
        rates = np.array([measure_single(env_id), *(measure_batch(env_id, size) for size in BATCH_SIZES)]).T
        for label, row in zip(
            (name, f"{name}, in game steps"), rates[: 1 + ("Options" in name)], strict=False
        ):
            print(f"{label:46}", *(f"{rate:9,.0f}" for rate in row), flush=True)
