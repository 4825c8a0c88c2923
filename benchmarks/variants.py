"""Trains and scores each of SC2OPT's variants: python -m benchmarks.variants DIRECTORY [VARIANT...]

Each run goes into DIRECTORY/VARIANT, for `hbot report`. The scores are the simulator's.
"""

import subprocess
import sys
from pathlib import Path

import click

from benchmarks.common import BUILD_MARINES, evaluate_held_out, play_games

CONTROLLER = "--only controller --set from_scratch=true"
# An option that runs for ten steps leaves a tenth as many decisions in a game.
SHORT = f"{CONTROLLER} --set controller.total_timesteps=2000000"
HIGH_RATE = f"{CONTROLLER} --set controller.learning_rate=0.002"
LONG = f"{HIGH_RATE} --set controller.total_timesteps=300000 --set controller.num_steps=32"
# A batch waits for its longest option, so those that may run for a hundred steps need a large one.
OPEN_ENDED = (
    f"{HIGH_RATE} --set controller.total_timesteps=200000 --set controller.num_steps=16"
    " --set controller.num_envs=512 --set num_evals=2"
)
VARIANTS = {
    "timeout10": f"{LONG} --set termination=timeout10",
    "timeout20": f"{LONG} --set termination=timeout20",
    "trend": f"{OPEN_ENDED} --set termination=trend",
    "subtask": f"{OPEN_ENDED} --set termination=subtask",
    "random-options": f"{LONG} --set termination=timeout10 --set random_options=true",
    "order": SHORT,
    "learned": f"{SHORT} --set termination=learned",
    "lstm": f"{SHORT} --set lstm=true",
    "reward-on-order": f"{SHORT} --set reward_on_order=true",
    "flat": "--agent flat",
    "thesis": "--config thesis --set options.total_timesteps=2000 --set controller.total_timesteps=2000",
}
CONTROLS = {  # which need no training
    "random-controller": ("options", {"controller": "random", "termination": "timeout10"}),
    "random": ("random", {}),
}


@click.command(help=__doc__)
@click.argument("directory", type=click.Path(path_type=Path))
@click.argument("names", metavar="[VARIANT...]", nargs=-1, type=click.Choice([*VARIANTS, *CONTROLS]))
@click.option("--seed", default=0, help="Of the training.")
def main(directory: Path, names: tuple[str, ...], seed: int) -> None:
    for name in names or [*VARIANTS, *CONTROLS]:
        if name in CONTROLS:
            scores = play_games(*CONTROLS[name])
        else:
            flags = f"--workers 1 --seed {seed} {VARIANTS[name]}".split()
            train = [sys.executable, "-m", "hbot.cli", "train", BUILD_MARINES.name]
            subprocess.run([*train, *flags, "--out", directory / name], check=True)
            scores = evaluate_held_out(directory / name)
        print(f"{name}: mean {scores.mean():.1f}, best {scores.max()}", flush=True)


if __name__ == "__main__":
    main()
