"""Finding the files that a user's bot needs, by loading it and by reading its source."""

import ast
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sc2.bot_ai import BotAI

from hbot import file_io, plugins, user_imports
from hbot.errors import HbotError
from hbot.launcher import game_runner

LADDER_PYTHON_VERSION = (3, 12)
DATA_SUFFIXES = (".toml", ".json", ".yml", ".yaml", ".ini", ".pt", ".npy", ".npz")
MAX_PATH_LENGTH = 200


@dataclass
class BotFiles:
    """All paths are absolute."""

    bot: BotAI
    entry: Path
    root: Path  # The working directory if it contains `entry`, so that the bot's relative paths stay valid.
    modules: set[Path] = field(default_factory=set)  # The user's top-level module files and packages.
    data_files: set[Path] = field(default_factory=set)
    absolute_paths: set[str] = field(default_factory=set)  # Strings in the source that name such a file.
    libraries: set[str] = field(default_factory=set)  # The other top-level modules that the source imports.


def find_bot_files(spec: str) -> BotFiles:
    entry, module_names = plugins.split_spec(spec)[0].resolve(), set(sys.modules)
    working_directory = Path.cwd().resolve()
    with game_runner.isolate_bot(0):
        with _record_opened_files() as opened_files:
            bot = plugins.load_instance(spec, BotAI)
        files = BotFiles(bot, entry, entry.parent)
        for name in set(sys.modules) - module_names:
            files.modules.update(_find_user_module(name) if "." not in name else ())
        roots = [entry.parent, working_directory, *(module.parent for module in files.modules)]
        files.root = min((root for root in roots if root in entry.parents), key=lambda root: len(root.parts))
        files.data_files = set(filter(_is_user_data, opened_files))
        _scan_sources(files)
    return files


def list_files(path: Path) -> list[Path]:
    """Return the file `path`, or a directory's files without hidden ones, caches and virtual environments."""
    if not path.is_dir():
        return [path]
    files: list[Path] = []
    for directory, subdirectories, names in path.walk():
        subdirectories[:] = [
            name
            for name in subdirectories
            if not name.startswith(".")
            and name != "__pycache__"
            and not (directory / name / "pyvenv.cfg").exists()
        ]
        files += filter(Path.is_file, (directory / name for name in names if not name.startswith(".")))
    return sorted(files)


def _find_user_module(name: str) -> list[Path]:
    """Return the file or the directories of a top-level module, unless it is a library or is missing."""
    with suppress(ImportError, ValueError):
        if spec := importlib.util.find_spec(name):
            locations = spec.submodule_search_locations or [str(spec.origin)] * spec.has_location
            paths = (Path(location).resolve() for location in locations)
            return [path for path in paths if path.exists() and _is_user_path(path)]
    return []


def _scan_sources(files: BotFiles) -> None:
    """Add what the bot imports or opens only during a game. A string may name a module too."""
    scanned_files: set[Path] = set()
    while sources := {
        source
        for path in (files.entry, *files.modules, *files.data_files)
        for source in list_files(path)
        if source.suffix == ".py" and source not in scanned_files
    }:
        scanned_files |= sources
        for source in sources:
            for node in ast.walk(_parse_source(source)):
                for name in _list_imported_names(node):
                    if locations := _find_user_module(name):
                        files.modules.update(locations)
                    elif name not in sys.stdlib_module_names:
                        files.libraries.add(name)
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    paths = _find_named_files(node.value, (files.root, source.parent))
                    if paths and Path(node.value).expanduser().is_absolute():
                        files.absolute_paths.add(node.value)
                    files.data_files.update(paths)


def _parse_source(path: Path) -> ast.Module:
    try:
        source = file_io.read_bytes(path, 32 * file_io.MEGABYTE)
        return ast.parse(source, str(path), feature_version=LADDER_PYTHON_VERSION)
    except SyntaxError as error:
        version = ".".join(map(str, LADDER_PYTHON_VERSION))
        raise HbotError(
            f"{path}:{error.lineno} is not valid in the ladder's Python {version}: {error.msg}"
        ) from None


def _list_imported_names(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name.partition(".")[0] for alias in node.names]
    is_absolute_import = isinstance(node, ast.ImportFrom) and not node.level
    return [str(node.module).partition(".")[0]] if is_absolute_import else []  # type: ignore[attr-defined]


def _find_named_files(text: str, directories: tuple[Path, ...]) -> list[Path]:
    """Return the file, `FILE:CLASS` or weights directory that the string `text` names."""
    if len(text) > MAX_PATH_LENGTH or not text.isprintable():
        return []
    files: list[Path] = []
    for directory in directories:
        with suppress(OSError, RuntimeError):
            path = (directory / plugins.split_spec(text)[0]).resolve()
            if (path / "manifest.json").is_file():
                files += [path / "manifest.json", *path.glob("*-*.pt")]  # Not the checkpoint.
            elif path.is_file():
                files.append(path)
    return [path for path in files if path.is_relative_to(directories[0]) or _is_user_data(path)]


def _is_user_data(path: Path) -> bool:
    return path.suffix.lower() in DATA_SUFFIXES and path.is_file() and _is_user_path(path)


def _is_user_path(path: Path) -> bool:
    bundled_directories = file_io.get_bundled_directory("maps"), file_io.get_bundled_directory("options")
    is_bundled = any(path.is_relative_to(directory.resolve()) for directory in bundled_directories)
    return not is_bundled and not user_imports.is_installed(path)


@contextmanager
def _record_opened_files() -> Iterator[set[Path]]:
    paths: set[Path] = set()
    is_recording = True

    def record_event(event: str, arguments: tuple[Any, ...]) -> None:
        if is_recording and event == "open" and isinstance(arguments[0], str | Path):
            paths.add(Path(arguments[0]).resolve())

    sys.addaudithook(record_event)  # A hook cannot be removed.
    try:
        yield paths
    finally:
        is_recording = False
