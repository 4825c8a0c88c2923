"""Worker processes that start safely under Ctrl-C, never outlive their parent, and report their failure.

A spawned worker does not import the parent's `__main__`, so a script needs no `__name__` guard.
"""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import connection as connections
from multiprocessing.connection import Connection
from types import ModuleType
from typing import Any, Self

from hbot.errors import HbotError
from hbot.rl import signals
from hbot.rl.pickling import serialize

TERMINATION_TIMEOUT_SECONDS = 3  # Between SIGTERM and SIGKILL, for a worker to close a game that it started.
SUPPORTS_FORK = sys.platform == "linux"  # macOS has fork too, but its system libraries do not survive it.

type Target = Callable[[Connection], object]  # Runs in the worker, with its connection to the parent.


class WorkerExitError(HbotError):
    def __init__(self, exit_code: int) -> None:
        self.cause = (
            f"was killed ({signal.strsignal(-exit_code)})"
            if exit_code < 0
            else f"exited with status {exit_code}"
        )
        super().__init__(f"a worker process died: it {self.cause}")


class WorkerProcess:
    """The parent's handle to one worker. `WorkerGroup.start_worker` creates it."""

    def __init__(self, target: Target, fork: bool, detach: bool) -> None:
        context: Any = multiprocessing.get_context("fork" if fork else "spawn")
        self.connection, child_connection = context.Pipe()
        self._is_detached = detach
        arguments = (target if fork else _SpawnPayload(target), child_connection, detach)
        self.process = context.Process(target=_run_worker, args=arguments, daemon=True)
        with child_connection:
            if fork:
                self.process.start()
            else:
                with _hide_main_module():
                    self.process.start()

    def send(self, message: object) -> None:
        with suppress(OSError):  # The worker has died, which `receive_messages` reports.
            self.connection.send(message)

    def receive_messages(self) -> list[Any]:
        """Return the pending messages without blocking.

        Raise the worker's HbotError, or WorkerExitError if it has exited and no message is left.
        """
        exit_code, messages = self.process.exitcode, []  # Read first, so that no last message is missed.
        with suppress(EOFError, OSError):
            while self.connection.poll():
                if isinstance(message := self.connection.recv(), HbotError):
                    raise message
                messages.append(message)
        if exit_code is not None and not messages:
            raise WorkerExitError(exit_code)
        return messages

    def kill(self) -> None:
        self.process.kill()
        if self._is_detached and sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.join()
        self.connection.close()


class WorkerGroup:
    """A context manager that ends its workers on exit."""

    def __init__(self, *, fork: bool = False, detach: bool = False) -> None:
        """`detach` discards each worker's output and gives it a process group, which is killed with it."""
        self.workers: list[WorkerProcess] = []
        self._fork, self._detach = fork, detach

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with signals.defer_interrupts():
            if not self._detach:
                for worker in self.workers:
                    worker.process.terminate()
                deadline = time.monotonic() + TERMINATION_TIMEOUT_SECONDS
                for worker in self.workers:
                    worker.process.join(max(deadline - time.monotonic(), 0))
            for worker in list(self.workers):
                self.kill_worker(worker)

    def start_worker(self, target: Target) -> WorkerProcess:
        try:
            with signals.defer_interrupts():
                self.workers.append(worker := WorkerProcess(target, self._fork, self._detach))
        except OSError as error:
            raise HbotError(f"cannot start a worker process: {error.strerror}; lower --workers") from None
        return worker

    def kill_worker(self, worker: WorkerProcess) -> None:
        worker.kill()
        self.workers.remove(worker)

    def wait_for_message(self, timeout: float) -> None:
        """Return once a worker has sent a message or exited, or after `timeout` seconds."""
        connections.wait([worker.connection for worker in self.workers], timeout)

    def receive_messages(self, timeout: float) -> list[Any]:
        """Return the messages of all workers, waiting up to `timeout` seconds for the first.

        A worker that has finished leaves `workers`. One that has failed raises an HbotError.
        """
        self.wait_for_message(timeout)
        messages = []
        for worker in list(self.workers):
            try:
                messages += worker.receive_messages()
            except WorkerExitError:
                if worker.process.exitcode:
                    raise
                self.kill_worker(worker)
        return messages


@contextmanager
def run_concurrently(function: Callable[[], object]) -> Iterator[None]:
    """Call `function` in a spawned worker during the `with` block, then wait for it. It may fail."""
    with WorkerGroup() as group:
        worker = group.start_worker(lambda _: function())
        yield
        worker.process.join()


def get_cpu_count() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class _SpawnPayload:
    """Unpickles as the serialized target. Memory handles can be pickled only during `Process.start`."""

    def __init__(self, target: Target) -> None:
        self._target = target

    def __reduce__(self) -> tuple[Any, ...]:
        return bytes, (serialize(self._target, share_memory=True),)


@contextmanager
def _hide_main_module() -> Iterator[None]:
    """multiprocessing re-runs the file of `__main__` in a spawned process, if it has one."""
    main_module = sys.modules["__main__"]
    substitute = ModuleType("__main__")
    vars(substitute).update(vars(main_module), __spec__=None, __file__=None)
    sys.modules["__main__"] = substitute
    try:
        yield
    finally:
        sys.modules["__main__"] = main_module


def _run_worker(target: Target | bytes, parent: Connection, detach: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    multiprocessing.current_process().daemon = False  # A user's code may start processes too.
    if detach:
        _detach_process()
    threading.Thread(target=_exit_with_parent, args=(detach,), daemon=True).start()
    try:
        (pickle.loads(target) if isinstance(target, bytes) else target)(parent)
    except HbotError as error:
        with suppress(ConnectionError):
            parent.send(error)
    except ConnectionError:
        if _is_parent_alive():
            raise
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _is_parent_alive() -> bool:
    if parent := multiprocessing.parent_process():
        parent.join(1)  # Its connection may close just before its sentinel.
    return parent is not None and parent.is_alive()


def _detach_process() -> None:
    if sys.platform != "win32":
        os.setsid()
    null_descriptor = os.open(os.devnull, os.O_WRONLY)
    for descriptor in (1, 2):
        os.dup2(null_descriptor, descriptor)
    sys.stdout = sys.stderr = os.fdopen(null_descriptor, "w", encoding="utf-8", errors="replace")


def _exit_with_parent(is_detached: bool) -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    if is_detached and sys.platform != "win32":
        os.killpg(os.getpid(), signal.SIGKILL)
    signal.raise_signal(signal.SIGTERM)
    time.sleep(TERMINATION_TIMEOUT_SECONDS)
    os._exit(1)
