"""The time, memory and result of `hbot train`: python -m benchmarks.training RUN_DIR [FLAG...]"""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.common import BUILD_MARINES, evaluate_held_out


def main(run_directory: str, *flags: str) -> None:
    """Memory is the peak of the summed proportional set size of the command and its workers, on Linux."""
    start_time, peak_memory = time.perf_counter(), 0
    command = [sys.executable, "-m", "hbot.cli", "train", BUILD_MARINES.name, "--out", run_directory, *flags]
    with subprocess.Popen(command) as training_process:
        while training_process.poll() is None:
            with suppress(psutil.Error):
                processes = [parent := psutil.Process(training_process.pid), *parent.children(recursive=True)]
                peak_memory = max(peak_memory, sum(process.memory_full_info().pss for process in processes))
            time.sleep(2)
    print(f"{time.perf_counter() - start_time:.0f} s, {peak_memory / 2**30:.2f} GB")
    scores = evaluate_held_out(Path(run_directory))
    print(f"{scores.mean():.1f} marines over 100 unseen seeds, from {scores.min()} to {scores.max()}")


if __name__ == "__main__":
    main(*sys.argv[1:])
