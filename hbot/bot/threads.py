"""Limiting torch's thread count during hbot's own inference."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def limit_torch_threads() -> Iterator[None]:
    """A batch of one gains nothing from more threads, which then spin. Never await inside this block."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)
