"""Extracting a zip archive of maps into an installation."""

import io
import os
import urllib.request
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from hbot import file_io
from hbot.errors import HbotError
from hbot.launcher.installation import Installation
from hbot.server.maps_directory import link_maps_directory

MINI_GAMES_URL = "https://github.com/deepmind/pysc2/releases/download/v1.2/mini_games.zip"
MAP_PACKS_URL = "https://github.com/Blizzard/s2client-proto#downloads"
ZIP_ENCRYPTED_FLAG = 0x1
MAX_ARCHIVE_BYTES = 256 * file_io.MEGABYTE


def install_map_pack(install: Installation, archive_path: Path | None, password: str | None) -> list[str]:
    """Extract the maps of `archive_path`, or download the mini-games. Return the names of the new maps."""
    if install.needs_maps_link:
        link_maps_directory(install.root)
    source = archive_path or MINI_GAMES_URL
    content = file_io.read_bytes(archive_path, MAX_ARCHIVE_BYTES) if archive_path else _download_mini_games()
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = [
                member
                for member in archive.infolist()
                if member.filename.lower().endswith(".sc2map") and "__MACOSX" not in member.filename
            ]
            _check_members(members, source, password)
            archive.setpassword(os.fsencode(password or ""))
            member_by_path = {_get_map_path(member): member for member in members}
            new_maps = {
                path.stem: (path, archive.read(member))
                for path, member in member_by_path.items()
                if not install.find_map(path.stem)
            }
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        reason = "wrong --password" if str(error).startswith("Bad password") else error
        raise HbotError(f"cannot unpack {source}: {reason}") from None
    for path, map_data in new_maps.values():
        file_io.write_new(install.maps_directory / path, map_data)
    return list(new_maps)


def _check_members(members: list[zipfile.ZipInfo], source: Path | str, password: str | None) -> None:
    if sum(member.file_size for member in members) > MAX_ARCHIVE_BYTES:
        raise HbotError(
            f"{source} unpacks to over the limit of {MAX_ARCHIVE_BYTES // file_io.MEGABYTE} MB; "
            "is it the right file?"
        )
    if not members:
        raise HbotError(f"{source} contains no .SC2Map files; pass mini_games.zip or a map pack")
    if not password and any(member.flag_bits & ZIP_ENCRYPTED_FLAG for member in members):
        raise HbotError(
            f"{source} is encrypted; pass --password. Blizzard's map packs take the password at "
            f"{MAP_PACKS_URL}, and typing it accepts Blizzard's license"
        )


def _get_map_path(member: zipfile.ZipInfo) -> Path:
    """Return the path of `member` in the maps directory, at most one subdirectory deep."""
    path = PureWindowsPath(member.filename)  # Accepts both separators.
    directory = "" if path.parent.name == ".." else path.parent.name
    return Path(directory, f"{path.stem}.SC2Map")


def _download_mini_games() -> bytes:
    try:
        with urllib.request.urlopen(MINI_GAMES_URL, timeout=30) as response:
            return bytes(response.read(MAX_ARCHIVE_BYTES))
    except OSError as error:
        reason = getattr(error, "reason", error)
        raise HbotError(
            f"cannot fetch {MINI_GAMES_URL}: {reason}; download it, then run `hbot maps install ZIP`"
        ) from None
