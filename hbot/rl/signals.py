"""Deferring SIGINT while a worker process starts or stops."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker


@contextmanager
def defer_interrupts() -> Iterator[None]:
    """Deliver a SIGINT after the `with` block, so that it is not lost and leaves no worker untracked.

    A child inherits the signal mask, and so prints no traceback if Ctrl-C arrives during its imports.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received_signals = []
    previous_handler = signal.signal(signal.SIGINT, lambda number, _: received_signals.append(number))
    if sys.platform != "win32":
        resource_tracker.ensure_running()  # Starting it later would unblock SIGINT.
        previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        if sys.platform != "win32":
            signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)
        signal.signal(signal.SIGINT, previous_handler)
    if received_signals:
        signal.raise_signal(signal.SIGINT)
