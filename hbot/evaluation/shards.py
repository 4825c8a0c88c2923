"""Splitting a range of seeds into shards, which this process and its workers play concurrently."""

import ctypes
import multiprocessing
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial
from multiprocessing.connection import Connection

from hbot.bot.threads import limit_torch_threads
from hbot.evaluation.result import EvaluationResult
from hbot.rl import processes

POLL_SECONDS = 0.2

type ShardFunction = Callable[[range], EvaluationResult]  # Its result must depend only on the seeds.
type ProgressCallback = Callable[[int], None]  # Receives the number of finished games.


def play_shards(
    play_shard: ShardFunction,
    seeds: range,
    shard_size: int,
    process_count: int | None = None,
    on_progress: ProgressCallback | None = None,
) -> EvaluationResult:
    """Return the concatenated results. `process_count` includes this process, and defaults to the CPUs."""
    queue = _ShardQueue(play_shard, seeds, shard_size)
    process_count = min(process_count or processes.get_cpu_count(), queue.shard_count)
    if multiprocessing.current_process().daemon:  # A pool's worker may not have children.
        process_count = 1
    # A fork saves importing torch again, but would copy any lock that another thread holds.
    can_fork = processes.SUPPORTS_FORK and threading.active_count() == 1
    results: dict[int, EvaluationResult] = {}
    finished_count = 0

    with limit_torch_threads(), processes.WorkerGroup(fork=can_fork) as group:
        for _ in range(process_count - 1):
            group.start_worker(partial(_serve_shards, queue, sys.stdout is sys.stderr))
        local_results = queue.iter_results()
        while len(results) < queue.shard_count:
            local_result = next(local_results, None)
            if local_result is None and not group.workers:
                raise processes.WorkerExitError(0)  # A user's code ended its process with status 0.
            messages = group.receive_messages(0 if local_result else POLL_SECONDS)
            for index, result in filter(None, [local_result, *messages]):
                finished_count += len(result.scores) * (index not in results)
                results[index] = result
            if on_progress:
                on_progress(finished_count)

    total = results[0]
    for index in range(1, queue.shard_count):
        total.add_games(results[index])
    return total


class _ShardQueue:
    """Shared among processes without a lock: a race only plays a shard twice, with the same result."""

    def __init__(self, play_shard: ShardFunction, seeds: range, shard_size: int) -> None:
        self._play_shard, self._seeds, self._shard_size = play_shard, seeds, shard_size
        self.shard_count = len(seeds[::shard_size])
        self._next_index = multiprocessing.RawValue(ctypes.c_int64)

    def iter_results(self) -> Iterator[tuple[int, EvaluationResult]]:
        while (index := self._next_index.value) < self.shard_count:
            self._next_index.value = index + 1
            start = index * self._shard_size
            yield index, self._play_shard(self._seeds[start : start + self._shard_size])


def _serve_shards(queue: _ShardQueue, redirects_stdout: bool, parent: Connection) -> None:
    with limit_torch_threads(), redirect_stdout(sys.stderr if redirects_stdout else sys.stdout):
        for message in queue.iter_results():
            parent.send(message)
