"""Times a match as a whole process, and samples its memory: `python benchmarks/match.py --games 100`."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

CLI = Path(__file__).resolve().parent.parent / "cli.py"
MEGABYTE = 1 << 20
QUARTERS = 4
SAMPLE_SECONDS = 0.25


def measure_memory(process: psutil.Process) -> tuple[int, int]:
    """Return the resident bytes of the parent process and of its largest worker."""
    parent_bytes, worker_bytes = 0, [0]
    with suppress(psutil.Error):  # A process may exit at any time.
        parent_bytes = process.memory_info().rss
        worker_bytes.extend(child.memory_info().rss for child in process.children(recursive=True))
    return parent_bytes, max(worker_bytes)


def run_and_sample(command: list[str], output: IO) -> tuple[float, list[tuple[int, int]]]:
    """Return the wall time, and the results of `measure_memory` while there were workers."""
    start_time, samples = time.perf_counter(), []
    process = psutil.Popen(command, stdout=output)
    while process.poll() is None:
        if (sample := measure_memory(process))[1]:
            samples.append(sample)
        time.sleep(SAMPLE_SECONDS)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start_time, samples


def print_memory(samples: list[tuple[int, int]]) -> None:
    for quarter in range(QUARTERS):
        start, end = (index * len(samples) // QUARTERS for index in (quarter, quarter + 1))
        if start < end:
            parent, worker = (max(column) / MEGABYTE for column in zip(*samples[start:end], strict=True))
            print(f"Quarter {quarter + 1}, peak memory: main {parent:.0f} MB, largest worker {worker:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--map", default="BuildMarines")
    parser.add_argument("--agent", default="options")
    parser.add_argument("--games", type=int, default=100)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as directory, tempfile.TemporaryFile() as output:
        command = [sys.executable, str(CLI), "match", "--json", f"--replays={directory}"]
        command += [f"--{name}={value}" for name, value in vars(arguments).items()]
        seconds, samples = run_and_sample(command, output)
        output.seek(0)
        [result] = json.load(output)["results"]
        output_megabytes = sum(path.stat().st_size for path in Path(directory).rglob("*.*")) / MEGABYTE

    print(f"{arguments.games} games of {result['map']} by {result['agent']} in {seconds:.1f} s")
    print(f"Mean {result['mean']:.1f} ({result['played_on']}), {len(result['failures'])} failed")
    print(f"{output_megabytes:.0f} MB of replays and pages")
    print_memory(samples)


if __name__ == "__main__":
    main()
