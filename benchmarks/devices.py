"""Print each learner's training steps per second on the CPU and on the GPU."""

import tempfile
import time
from contextlib import suppress
from typing import Any

import click

import hbot
from hbot.training.command_args import Progress

BUDGET = 10**9  # No validation is due within a measurement.
WARM_UP_SECONDS = 2
_DQN = {"total_timesteps": BUDGET, "dqn.learning_starts": 500}
_LARGE_BATCH_DQN = _DQN | {"num_envs": 128, "dqn.batch_size": 512}
_A3C, _MICRO = {"a3c.total_timesteps": BUDGET}, {"micro.total_timesteps": BUDGET}
LEARNERS: dict[str, tuple[str, dict[str, Any], dict[str, Any]]] = {  # The task, flags and settings.
    "atari-dqn": ("Montezuma", {"agent": "dqn"}, _DQN),
    "atari-dqn-workers": ("Montezuma", {"agent": "dqn", "workers": 4}, _LARGE_BATCH_DQN),
    "atari-dqn-poster": ("Montezuma", {"agent": "dqn", "config": "poster"}, _DQN),
    "atari-hdqn": ("Montezuma", {"agent": "hdqn"}, _DQN),
    "atari-a3c": ("Montezuma", {"agent": "a3c", "workers": 1}, _A3C),
    "atari-a3c-poster": ("Montezuma", {"agent": "a3c", "config": "poster", "workers": 1}, _A3C),
    "convolutional": (
        "BuildSupply",
        {"workers": 1},
        {"convolutional": True, "options.learning_rate": 1e-4, "options.total_timesteps": BUDGET},
    ),
    "thesis": ("BuildSupply", {"config": "thesis", "workers": 1}, {"options.total_timesteps": BUDGET}),
    "hdqn": ("BuildMarines", {"agent": "hdqn"}, {"total_timesteps": BUDGET}),
    "micro": ("DefeatRoaches", {"workers": 1}, _MICRO),
    "team": ("3s5z", {"workers": 1}, _MICRO),
}


class MeasurementDoneError(Exception):
    """Ends a run from its progress callback."""


def measure_step_rate(learner: str, device: str, seconds: float) -> float:
    task, flags, settings = LEARNERS[learner]
    samples: list[tuple[float, int]] = []  # The time of each change of the step count, and the count.

    def record_progress(progress: Progress) -> None:
        if progress.step_count > (samples[-1][1] if samples else 0):
            samples.append((time.monotonic(), progress.step_count))
            if samples[-1][0] > samples[0][0] + WARM_UP_SECONDS + seconds and len(samples) > 3:
                raise MeasurementDoneError

    with tempfile.TemporaryDirectory() as directory, suppress(MeasurementDoneError):
        hbot.train(
            task,
            output_directory=directory,
            device=device,
            settings=settings,
            on_progress=record_progress,
            **flags,
        )
    start = next(
        (sample for sample in samples[:-1] if sample[0] >= samples[0][0] + WARM_UP_SECONDS), samples[0]
    )
    return (samples[-1][1] - start[1]) / (samples[-1][0] - start[0])


@click.command(help=__doc__)
@click.argument("learners", type=click.Choice(list(LEARNERS)), nargs=-1)
@click.option(
    "--device", "devices", type=click.Choice(["cpu", "cuda"]), multiple=True, default=["cpu", "cuda"]
)
@click.option("--seconds", type=click.FloatRange(0.1), default=8.0, help="The duration of each measurement.")
def main(learners: tuple[str, ...], devices: tuple[str, ...], seconds: float) -> None:
    for learner in learners or LEARNERS:
        for device in devices:
            click.echo(f"{learner:20} {device:5} {measure_step_rate(learner, device, seconds):8,.0f} steps/s")


if __name__ == "__main__":
    main()
