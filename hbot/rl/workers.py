"""Training workers, and the memory that they share."""

import ctypes
import multiprocessing
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, Self

import numpy as np
import torch

from hbot.errors import HbotError
from hbot.rl.pickling import serialize as serialize
from hbot.rl.processes import WorkerExitError, WorkerGroup

MEMORY_ERRORS = (MemoryError, torch.OutOfMemoryError)
WorkerFunction = Callable[[int], Generator[Any, None, None]]


class SharedArray:
    """A zero-initialized array in memory that is shared with every worker that receives it."""

    def __init__(self, size: int, dtype: type = np.float32) -> None:
        self._dtype = np.dtype(dtype)
        self._memory = multiprocessing.RawArray(ctypes.c_byte, size * self._dtype.itemsize)

    def numpy(self) -> np.ndarray:
        return np.frombuffer(memoryview(self._memory), self._dtype)

    def tensor(self) -> torch.Tensor:
        return torch.from_numpy(self.numpy())


class Workers:
    """Runs the generator `function(rank)` in each of `count` spawned processes.

    The tensors and shared arrays that `function` refers to are shared with the workers, not copied.
    """

    def __init__(self, function: WorkerFunction, count: int) -> None:
        self._function, self._count = function, count
        self._group = WorkerGroup()

    def __enter__(self) -> Self:
        try:
            for rank in range(self._count):
                self._group.start_worker(partial(_send_yielded_values, self._function, rank))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self._group.__exit__()

    def receive_values(self, timeout: float) -> list[Any]:
        """Return the values that the workers have yielded, waiting up to `timeout` seconds for the first."""
        try:
            return self._group.receive_messages(timeout)
        except WorkerExitError as error:
            raise HbotError(f"a training worker died: it {error.cause}") from None


def describe_memory_error(error: Exception) -> HbotError:
    cause = error if isinstance(error, MemoryError) else "on the GPU"
    return HbotError(
        f"training ran out of memory ({cause}); lower num_envs, num_steps, batch_size or buffer_size"
    )


def _send_yielded_values(function: WorkerFunction, rank: int, parent: Connection) -> None:
    torch.set_num_threads(1)
    try:
        with closing(function(rank)) as values:
            for value in values:
                parent.send(value)
    except MEMORY_ERRORS as error:
        raise describe_memory_error(error) from error
