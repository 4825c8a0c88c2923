"""Time each learner to 130 marines on two cores: python -m benchmarks.learner_comparison [LEARNER...]

Each trains the BuildMarines controller over the bundled options, with a 64x64 actor and a 64x64 critic.
The time runs from its first step until its last 256 training episodes average 130.
Sample Factory needs old versions of numpy and gymnasium, so use a separate Python 3.12 environment with
hbot's dependencies and `pip install sb3-contrib "sample-factory>=2.1"`.
"""

import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np

LEARNERS = ("hbot_appo", "stable_baselines", "sample_factory")
TARGET_SCORE, WINDOW_SIZE = 130, 256


def run_learner(learner: str, seed: int, timeout: float, overrides: tuple[str, ...]) -> tuple[float, float]:
    """Return the seconds to `TARGET_SCORE`, or infinity, and the best mean score."""
    with tempfile.TemporaryDirectory() as directory:
        (log_path := Path(directory, "scores")).touch()
        command = [sys.executable, "-m", f"benchmarks.learner_comparison.{learner}", str(seed), *overrides]
        with Path(directory, "output").open("w+") as output:
            process = subprocess.Popen(
                command,
                env=os.environ | {"HBOT_SCORE_LOG": str(log_path)},
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            try:
                return _wait_for_target_score(process, log_path, timeout)
            finally:
                if process.poll():
                    output.seek(0)
                    print(output.read()[-2000:], file=sys.stderr)
                elif process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
                    process.wait()


def _wait_for_target_score(
    process: subprocess.Popen[bytes], log_path: Path, timeout: float
) -> tuple[float, float]:
    scores, start_time, best_mean = list[float](), np.inf, 0.0
    with log_path.open() as lines:
        while process.poll() is None and time.time() < start_time + timeout:
            time.sleep(0.5)
            for line in lines.readlines():
                timestamp, *episode_scores = map(float, line.split())
                start_time, scores = min(start_time, timestamp), [*scores, *episode_scores][-WINDOW_SIZE:]
                if (
                    len(scores) == WINDOW_SIZE
                    and (best_mean := max(best_mean, statistics.fmean(scores))) >= TARGET_SCORE
                ):
                    return timestamp - start_time, best_mean
    return np.inf, best_mean


@click.command(help=__doc__)
@click.argument("learners", nargs=-1, type=click.Choice(LEARNERS))
@click.option("--seed", "seeds", type=int, multiple=True, default=(3, 4, 5))
@click.option("--limit", "timeout", default=600, help="Timeout of each run, in seconds.")
@click.option("--set", "overrides", metavar="KEY=VALUE", multiple=True, help="Override a hyperparameter.")
def main(learners: tuple[str, ...], seeds: tuple[int, ...], timeout: int, overrides: tuple[str, ...]) -> None:
    for seed in seeds:
        for learner in learners or LEARNERS:
            seconds, best_mean = run_learner(learner, seed, timeout, overrides)
            result = f"{seconds:.0f} s" if seconds < np.inf else f"only {best_mean:.1f} in {timeout} s"
            print(f"{learner:17} seed {seed}: {result}", flush=True)


if __name__ == "__main__":
    main()
