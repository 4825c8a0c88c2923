"""The measurement loop of a worker, whose arguments are SCENARIO NUM_ENVS SECONDS."""

import json
import sys
import time
from collections.abc import Callable

WARM_UP_STEPS = 100  # Afterward, the games are at different points of their episodes.


def report_rates(create_stepper: Callable[[str, int], Callable[[], None]]) -> None:
    name, num_envs, seconds = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])
    step_batch = create_stepper(name, num_envs)
    for _ in range(WARM_UP_STEPS):
        step_batch()
    input("ready\n")
    process_start, wall_start, step_count = time.process_time(), time.perf_counter(), 0
    while (process_seconds := time.process_time() - process_start) < seconds:
        step_batch()
        step_count += num_envs
    wall_seconds = time.perf_counter() - wall_start
    print(json.dumps({"process": step_count / process_seconds, "wall": step_count / wall_seconds}))
