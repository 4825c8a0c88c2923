"""Building the zip that AI Arena runs: `run.py`, a user's bot, and hbot."""

import io
import json
import warnings
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from sc2.data import Race
from sc2.player import Bot

from hbot import file_io, plugins, user_imports
from hbot.errors import HbotError, HbotWarning
from hbot.launcher import players
from hbot.launcher.bot_files import BotFiles, find_bot_files, list_files

ENTRY_NAME, RENAMED_ENTRY_NAME = "run.py", "bot_run.py"
LADDER_LIMIT_BYTES = 50 * file_io.MEGABYTE  # AI Arena's default.
MAX_BYTES = 500 * file_io.MEGABYTE  # AI Arena's highest limit.
# The packages of AI Arena's image that a bot may import, and python-sc2's dependencies.
# fmt: off
LADDER_LIBRARIES = frozenset({
    "aiohttp", "google", "gymnasium", "hbot", "loguru", "mpyq", "numpy", "portpicker", "s2clientprotocol",
    "sc2", "scipy", "stable_baselines3", "tensorflow", "torch",
})
# fmt: on
ENTRY_TEMPLATE = '''"""The entry point for AI Arena, written by `hbot package`."""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent

if __name__ == "__main__":
    os.chdir(ROOT)
    sys.path[:0] = [str(ROOT / directory) for directory in {directories!r}]

    from sc2.bot_ai import BotAI
    from sc2.data import Race

    from hbot import plugins
    from hbot.launcher.ladder import play_ladder_game

    play_ladder_game(plugins.load_instance({spec!r}, BotAI), Race.{race})
'''


def build_package(spec: str, race: Race, included_paths: Sequence[Path]) -> tuple[bytes, list[str]]:
    """Return the zip, and the names of the user's files in it."""
    for path in included_paths:
        if not path.exists():
            raise HbotError(f"--include {path} does not exist")
    files = find_bot_files(spec)
    players.check_race(Bot(race, files.bot))
    user_files = _name_user_files(files, [path.resolve() for path in included_paths])
    entry_name = files.entry.relative_to(files.root).as_posix()
    if entry_name == ENTRY_NAME and RENAMED_ENTRY_NAME not in user_files:
        user_files[entry_name := RENAMED_ENTRY_NAME] = user_files.pop(ENTRY_NAME)
    generated_files = _generate_files(files, entry_name, plugins.split_spec(spec)[1], race)
    for name, path in user_files.items():
        if name.partition("/")[0] in ("hbot", "hbot.py", ENTRY_NAME):
            raise HbotError(f"{path} has a name that the zip needs for {name.partition('/')[0]}; rename it")
    sources = _list_hbot_files() | user_files
    if (size := sum(path.stat().st_size for path in sources.values())) > MAX_BYTES:
        largest = max(sources.values(), key=lambda path: path.stat().st_size)
        raise HbotError(
            f"the bot's files take {size // file_io.MEGABYTE} MB, and the limit is "
            f"{MAX_BYTES // file_io.MEGABYTE} MB; the largest is {largest}"
        )
    content = _compress_files(
        generated_files | {name: file_io.read_bytes(path, MAX_BYTES) for name, path in sources.items()}
    )
    packaged_modules = {name.partition("/")[0].removesuffix(".py") for name in user_files}
    if libraries := sorted(files.libraries - LADDER_LIBRARIES - packaged_modules):
        _warn(f"the ladder may lack {', '.join(libraries)}; add each one's directory with --include")
    for text in sorted(files.absolute_paths):
        _warn(f"the path {text} will not exist on the ladder; make it relative to {files.root}")
    if len(content) > LADDER_LIMIT_BYTES:
        _warn(f"the zip is over AI Arena's default limit of {LADDER_LIMIT_BYTES // file_io.MEGABYTE} MB")
    return content, sorted(user_files)


def _name_user_files(files: BotFiles, included_paths: Iterable[Path]) -> dict[str, Path]:
    """A file under `files.root` keeps its relative path. Other modules and installed ones go to the top."""
    data_files = []
    for path in sorted(files.data_files):
        if not path.is_relative_to(files.root):
            _warn(f"the bot uses {path}, which is not packaged; move it into {files.root}")
        elif any(part.startswith(".") for part in path.relative_to(files.root).parts):
            _warn(f"the bot uses the hidden file {path}, which is packaged only with --include")
        elif not user_imports.is_installed(path) and path != files.root / ENTRY_NAME:
            data_files.append(path)
    paths_by_name: dict[str, Path] = {}
    for path in (files.entry, *sorted(files.modules), *data_files, *included_paths):
        is_under_root = path.is_relative_to(files.root) and (
            path == files.entry or not user_imports.is_installed(path)
        )
        for file in list_files(path):
            name = file.relative_to(files.root if is_under_root else path.parent).as_posix()
            if paths_by_name.setdefault(name, file) != file:
                raise HbotError(
                    f"{paths_by_name[name]} and {file} would both be {name} in the zip; rename one"
                )
    return paths_by_name


def _generate_files(files: BotFiles, entry_name: str, class_name: str | None, race: Race) -> dict[str, bytes]:
    # The loader itself searches the ancestors of the bot's file, after the libraries.
    parents = {module.parent for module in files.modules} - {*files.entry.parents}
    directories = sorted(
        path.relative_to(files.root).as_posix() for path in parents if path.is_relative_to(files.root)
    )
    spec = f"./{entry_name}:{class_name}" if class_name else entry_name
    description = {"Race": race.name, "Type": "Python", "RootPath": "./", "FileName": ENTRY_NAME}
    return {
        ENTRY_NAME: ENTRY_TEMPLATE.format(directories=directories, spec=spec, race=race.name).encode(),
        "ladderbots.json": json.dumps({"Bots": {type(files.bot).__name__: description}}, indent=2).encode(),
    }


def _list_hbot_files() -> dict[str, Path]:
    """Lay out the package as its wheel does."""
    package = Path(__file__).parent.parent
    directories = {"hbot": package} | {
        f"hbot/data/{name}": file_io.get_bundled_directory(name) for name in ("maps", "options")
    }
    licenses = [package.parent / "LICENSE"] * (not (package / "data").is_dir())
    with suppress(metadata.PackageNotFoundError):
        licenses += [
            Path(str(file.locate())) for file in metadata.files("hbot") or () if file.name == "LICENSE"
        ]
    return {f"hbot/{path.name}": path for path in licenses if path.is_file()} | {
        f"{prefix}/{path.relative_to(directory).as_posix()}": path
        for prefix, directory in directories.items()
        for path in list_files(directory)
    }


def _compress_files(contents: dict[str, bytes]) -> bytes:
    """Entries have a fixed date, so that the same files give the same zip."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in sorted(contents.items()):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _warn(message: str) -> None:
    warnings.warn(message, HbotWarning, stacklevel=2)
