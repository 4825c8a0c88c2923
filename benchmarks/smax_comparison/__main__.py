"""Steps a second against SMAX: python -m benchmarks.smax_comparison --smax-python PATH [SCENARIO...]

PATH is the interpreter of a separate environment with `pip install jaxmarl`. A step is 8 game loops of one
game, with a random legal action for each agent. It includes the observations, the state, the masks, the
rewards, the opponent and resets. Each process is pinned to one core, so this needs Linux. Rates are per
second of process time. Two cores against one is by the clock, and needs an idle machine.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

SCENARIOS = ("3m", "3s5z", "10m_vs_11m", "27m_vs_30m")


def measure_rates(python: str, module: str, core_count: int, *arguments: object) -> dict[str, float]:
    """Run one worker on each core, and return their summed rates. They start together, once all are ready."""
    command = [python, "-m", f"benchmarks.smax_comparison.{module}", *map(str, arguments)]
    workers = [
        subprocess.Popen(
            ["taskset", "--cpu-list", str(core), *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=Path(__file__).parents[2],
        )
        for core in sorted(os.sched_getaffinity(0))[:core_count]
    ]
    for worker in workers:
        if "ready\n" not in iter(worker.stdout.readline, ""):
            raise SystemExit(f"{module} exited with status {worker.wait()}")
    for worker in workers:
        print(file=worker.stdin, flush=True)
    results = [json.loads(worker.communicate()[0]) for worker in workers]
    return {clock: sum(result[clock] for result in results) for clock in ("process", "wall")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=SCENARIOS)
    parser.add_argument("--smax-python", help="without it, only hbot is measured")
    parser.add_argument("--num-envs", type=int, default=256)
    parser.add_argument("--seconds", type=float, default=5, help="of process time, for each measurement")
    options = parser.parse_args()
    print("scenario       hbot      SMAX   ratio   two cores / one")
    for name in options.scenarios:
        arguments = name, options.num_envs, options.seconds
        one_core, two_cores = (
            measure_rates(sys.executable, "hbot_worker", count, *arguments) for count in (1, 2)
        )
        smax_rate = float("nan")
        if options.smax_python:
            smax_rate = measure_rates(options.smax_python, "smax_worker", 1, *arguments)["process"]
        rate, speedup = one_core["process"], two_cores["wall"] / one_core["wall"]
        print(f"{name:11}{rate:8,.0f}{smax_rate:10,.0f}{rate / smax_rate:8.1f}{speedup:8.2f}", flush=True)


if __name__ == "__main__":
    main()
