"""The file that `--resume` continues from: tensors and plain values, replaced atomically and read as data."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hbot import file_io, migrations
from hbot.errors import HbotError
from hbot.rl import serialization

FILE_NAME = "checkpoint.pt"
MAX_FILE_SIZE = 2048 * file_io.MEGABYTE
SAVE_INTERVAL_SECONDS = 20
_MALFORMED_DATA_ERRORS = (LookupError, TypeError, ValueError, AttributeError, RuntimeError)


def save(directory: Path, task: str, state: Mapping[str, Any]) -> None:
    """`state` may nest tensors, numbers, strings, lists and dicts, but not numpy arrays or scalars."""
    contents = {
        "format": "hbot-checkpoint",
        "version": migrations.VERSION,
        "task": task,
        "state": dict(state),
    }
    file_io.write_atomically(directory / FILE_NAME, serialization.serialize(contents))


def load(directory: Path, task: str | None) -> dict[str, Any]:
    """A `task` of None accepts the checkpoint of any task."""
    path = directory / FILE_NAME
    if not path.is_file():
        raise HbotError(
            f"{directory} has no {FILE_NAME} to resume from; train without --resume, into another --out"
        )
    data = file_io.read_bytes(path, MAX_FILE_SIZE)
    try:
        contents = migrations.migrate_checkpoint(serialization.deserialize(data), path)
        if task not in (None, contents["task"]):
            raise HbotError(
                f"{directory} holds a run of {contents['task']}, not of {task}; choose another --out"
            )
        return dict(contents["state"])
    except (serialization.DeserializationError, *_MALFORMED_DATA_ERRORS):
        raise HbotError(f"{path} is damaged or is no hbot checkpoint; restore it or train again") from None


@contextmanager
def wrap_restore_errors(directory: Path) -> Iterator[None]:
    """Convert an error in restoring a loaded state, such as a shape mismatch, to an `HbotError`."""
    try:
        yield
    except _MALFORMED_DATA_ERRORS:
        raise HbotError(
            f"{directory / FILE_NAME} does not fit these settings; resume with the run's settings.toml"
        ) from None


@contextmanager
def save_periodically(save_state: Callable[[], None]) -> Iterator[Callable[[], None]]:
    """Yield a function to call often, which calls `save_state` every `SAVE_INTERVAL_SECONDS`.

    `save_state` also runs at the end and on Ctrl-C, but not after an error, when the state may be invalid.
    """
    last_save_time = time.monotonic()

    def save_if_due() -> None:
        nonlocal last_save_time
        if time.monotonic() >= last_save_time + SAVE_INTERVAL_SECONDS:
            save_state()
            last_save_time = time.monotonic()

    try:
        yield save_if_due
    except KeyboardInterrupt:
        save_state()
        raise
    save_state()
