"""Fill a million-step replay buffer with frames of Montezuma's Revenge, and print the peak memory."""

import itertools
import resource

import click
import numpy as np

from hbot.envs.montezuma.ale_env import MINIMAL_ACTIONS, AtariEnv
from hbot.envs.montezuma.settings import EmulatorSettings, NetworkSettings
from hbot.rl.frame_storage import DeduplicatedStorage, FrameStorage
from hbot.rl.replay_buffer import FieldStorage, ReplayBuffer

BUFFER_SIZE, NUM_ENVS = 1_000_000, 100


@click.command(help=__doc__)
@click.argument("network", type=click.Choice(["patch", "nature"]))
def main(network: str) -> None:
    rng = np.random.default_rng(0)
    env, stacks = AtariEnv(EmulatorSettings(), NetworkSettings(network), rng), []
    for action in rng.integers(len(MINIMAL_ACTIONS), size=NUM_ENVS):
        env.step(action)
        stacks.append(env.frames.copy())
    frames = np.stack(stacks)
    obs = {"frames": frames, "background": frames[[0] * NUM_ENVS, 0], "mask": frames[[0] * NUM_ENVS, 0] > 0}
    storages: dict[str, FieldStorage] = {
        name: DeduplicatedStorage(BUFFER_SIZE) for name in ("background", "mask")
    }
    buffer = ReplayBuffer(BUFFER_SIZE, storages | {"frames": FrameStorage(BUFFER_SIZE, env.frames.shape)})
    zeros = np.zeros(NUM_ENVS, np.int64)
    for discount in itertools.islice(itertools.cycle([1] * 49 + [0]), BUFFER_SIZE // NUM_ENVS):
        buffer.add(np.arange(NUM_ENVS), obs, zeros, zeros, zeros + discount)
    kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # The unit on Linux.
    click.echo(f"{len(buffer):,} steps; the whole process peaked at {kilobytes * 1024 / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
