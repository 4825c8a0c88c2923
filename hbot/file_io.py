"""Locating bundled files, reading with size limits, and writing atomically."""

import hashlib
import itertools
import os
import tempfile
import tomllib
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from hbot.errors import HbotError

MEGABYTE = 1 << 20
MOCK_INSTALL_LOG = "hbot-stand-in.log"  # Identifies a mock install on disk, so it must not change.


def get_bundled_directory(name: Literal["maps", "options"]) -> Path:
    """Bundled data is inside an installed package, and next to the package in a checkout."""
    package = Path(__file__).parent
    return package / "data" / name if (package / "data").is_dir() else package.parent / name


def read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise HbotError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > max_bytes:
        raise HbotError(f"{path} is over the limit of {max_bytes // MEGABYTE} MB; is it the right file?")
    return content


def read_text(path: Path, max_bytes: int = MEGABYTE) -> str:
    try:
        return read_bytes(path, max_bytes).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise HbotError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise HbotError(f"{path} is not valid TOML: {error}") from None


def compute_digest(path: Path) -> str:
    """Return the SHA-256 of the file, or an empty string if it cannot be read."""
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


def ensure_writable_directory(directory: Path) -> Path:
    """Create `directory` and test that it is writable, before any work whose output would be lost."""
    with _wrap_write_errors(directory):
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
    return directory


def write_atomically(path: Path, content: bytes) -> None:
    """Create or replace `path`. A reader never sees partial content."""
    with _write_temp_file(path, content) as temp_path:
        temp_path.replace(path)


def write_new(path: Path, content: bytes) -> None:
    """Create `path`, or raise HbotError if it exists."""
    while not _create_exclusive(path, content):
        check_new(path)


def check_new(path: Path) -> None:
    if os.path.lexists(path):
        raise HbotError(f"{path} already exists; remove it or choose another name")


def write_numbered(path: Path, content: bytes) -> Path:
    """Write to the first unused path of `game.gif`, `game-2.gif`, ..., and return that path."""
    return next(target for target in iter_numbered_paths(path) if _create_exclusive(target, content))


def create_numbered_directory(path: Path) -> Path:
    """Create the first unused directory of `match`, `match-2`, ..., and return it."""
    candidates = iter_numbered_paths(path)
    while True:
        with suppress(FileExistsError):
            (directory := next(candidates)).mkdir()
            return directory


def iter_numbered_paths(path: Path) -> Iterator[Path]:
    yield path
    for suffix in itertools.count(2):
        yield path.with_stem(f"{path.stem}-{suffix}")


def _create_exclusive(path: Path, content: bytes) -> bool:
    if path.exists():
        return False
    with _write_temp_file(path, content) as temp_path:
        try:
            path.touch(exist_ok=False)  # Reserves the name against other processes.
        except FileExistsError:
            return False
        temp_path.replace(path)
    return True


@contextmanager
def _write_temp_file(path: Path, content: bytes) -> Iterator[Path]:
    temp_path = path.with_name(f".{uuid.uuid4().hex}.part")
    with _wrap_write_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with temp_path.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            yield temp_path
        finally:
            temp_path.unlink(missing_ok=True)


@contextmanager
def _wrap_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror
        raise HbotError(f"cannot write to {path}: {reason}; choose another path") from None


def flatten_table(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the dotted key and the value of each leaf of a TOML table."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from flatten_table(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
