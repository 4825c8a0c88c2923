"""Exclusive use of a run's directory, through a file lock that the operating system releases on exit."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from hbot import file_io
from hbot.errors import HbotError

LOCK_FILE = ".lock"
_NO_RUN_MESSAGE = "--resume needs --out with the directory of an existing run"


class _UnavailableError(HbotError):
    """The directory is locked, or its contents do not suit the request."""


@contextmanager
def claim_run_directory(requested_path: Path | None, default_path: Path, resume: bool) -> Iterator[Path]:
    """Yield `requested_path` made absolute, or else `default_path` with the first free suffix: -2, -3, ..."""
    if requested_path is not None:
        with _lock_directory(requested_path.expanduser(), resume) as directory:
            yield directory
        return
    if resume:
        raise HbotError(_NO_RUN_MESSAGE)
    with ExitStack() as stack:
        for index in itertools.count(1):
            candidate = default_path if index == 1 else default_path.with_name(f"{default_path.name}-{index}")
            with suppress(_UnavailableError):
                directory = stack.enter_context(_lock_directory(candidate, resume=False))
                break
        yield directory


@contextmanager
def _lock_directory(path: Path, resume: bool) -> Iterator[Path]:
    """On exit, remove the lock file, and the directories that it created if they are still empty."""
    with ExitStack() as stack:
        try:
            directory = path.resolve()
            lock_path = directory / LOCK_FILE
            if not lock_path.exists():  # Otherwise "in use" is the more specific error.
                _check_contents(directory, resume)
            for ancestor in (*reversed(directory.parents), directory):
                if not ancestor.exists():
                    stack.callback(_remove_if_empty, ancestor)
            file_io.ensure_writable_directory(directory)
            stack.enter_context(FileLock(lock_path, timeout=0))
        except Timeout:
            raise _UnavailableError(
                f"{path} is in use by another hbot train; wait for it to end, or choose another --out"
            ) from None
        except OSError as error:
            raise HbotError(f"cannot write to {path}: {error.strerror}; choose another --out") from None
        stack.callback(_remove_lock_file, lock_path)
        _check_contents(directory, resume)
        yield directory


def _check_contents(directory: Path, resume: bool) -> None:
    if directory.is_file():
        raise _UnavailableError(f"cannot write to {directory}: a file is in the way; choose another --out")
    has_contents = directory.is_dir() and any(entry.name != LOCK_FILE for entry in directory.iterdir())
    if resume and not has_contents:
        raise _UnavailableError(_NO_RUN_MESSAGE)
    if has_contents and not resume:
        raise _UnavailableError(
            f"{directory} is not empty; choose another --out, or add --resume to continue it"
        )


def _remove_lock_file(path: Path) -> None:
    """Runs while the lock is held. That fails on Windows, where filelock removes the file on release."""
    with suppress(OSError):
        path.unlink()


def _remove_if_empty(directory: Path) -> None:
    with suppress(OSError):
        directory.rmdir()
