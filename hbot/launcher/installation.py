"""Locating the StarCraft II installation, real or mock, and its maps."""

import shlex
from pathlib import Path
from typing import NamedTuple

from hbot import file_io
from hbot.errors import HbotError
from hbot.server.maps_directory import LOOKUP_NAME

REMOVED_MOCK_MODULE = b" -m hbot.sim.protocol.stand_in "  # In the launch scripts of older mock installs.


class Installation(NamedTuple):
    root: Path
    executable: Path
    maps_directory: Path

    @property
    def is_mock(self) -> bool:
        return (self.root / file_io.MOCK_INSTALL_LOG).exists()

    @property
    def is_outdated_mock(self) -> bool:
        """Whether the executable is a launch script for a module that this version of hbot lacks."""
        return self.is_mock and REMOVED_MOCK_MODULE in file_io.read_bytes(self.executable, file_io.MEGABYTE)

    @property
    def needs_maps_link(self) -> bool:
        """Whether the game would not find the relative map path that python-sc2's `run_game` sends."""
        from sc2.paths import PF

        return PF == "Linux" and not (self.root / LOOKUP_NAME).is_dir()

    def format_upgrade_command(self) -> str:
        """Return a command that rewrites a mock install. It names an installed map, so no map changes."""
        game_map = min(self.maps_directory.glob("*.SC2Map"), default="BuildMarines")
        return shlex.join(["hbot", "serve", str(game_map), "--install", str(self.root)])

    def list_maps(self) -> list[Path]:
        """Search to the same depth as python-sc2: one subdirectory."""
        return sorted([*self.maps_directory.glob("*.SC2Map"), *self.maps_directory.glob("*/*.SC2Map")])

    def find_map(self, name: str) -> Path | None:
        return next((path for path in self.list_maps() if path.stem.casefold() == name.casefold()), None)


def find_installation() -> Installation | None:
    """Search as python-sc2 does: at `SC2PATH`, or else in the platform's default directory."""
    from loguru import logger
    from sc2.paths import Paths

    logger.disable("sc2.paths")
    try:
        for name in ("BASE", "EXECUTABLE", "CWD", "MAPS"):  # A relative SC2PATH must survive os.chdir.
            if path := getattr(Paths, name):
                setattr(Paths, name, path.absolute())
        install = Installation(Paths.BASE, Paths.EXECUTABLE, Paths.MAPS)
    except (SystemExit, ValueError, OSError):  # python-sc2 exits if it finds no installation.
        return None
    return install if install.executable.is_file() else None


def require_installation() -> Installation:
    if (install := find_installation()) is None:
        raise HbotError("StarCraft II is not installed here; install it, or set SC2PATH to its directory")
    return install
