"""A mock install: the directory layout that python-sc2 expects, with the simulator as the executable.

Each `.SC2Map` in it is a copy of an hbot map file.
"""

import argparse
import asyncio
import contextlib
import os
import shlex
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from s2clientprotocol import sc2api_pb2

from hbot import file_io
from hbot.errors import HbotError
from hbot.game import maps
from hbot.server.lobby import Lobby
from hbot.server.maps_directory import LOOKUP_NAME, PACKAGED_NAME, link_maps_directory
from hbot.server.protocol_server import BASE_BUILD, ProtocolServer
from hbot.server.two_process_game import MockProcess
from hbot.server.websocket import serve_websocket

EXECUTABLES = ("SC2_x64", "SC2.app/Contents/MacOS/SC2")
DEFAULT_MAP = "Melee"  # Every mock install has it.


def write_install(
    directory: Path,
    game_map: maps.Map,
    aliases: Sequence[str] = (),
    seed: int = 0,
    allow_unsupported: bool = False,
) -> None:
    """Create or update the install, keeping its other maps. Store `game_map` under its name and `aliases`."""
    if sys.platform == "win32":
        raise HbotError("Windows cannot run a mock install; use `hbot serve` with play_from_websocket")
    if (
        directory.is_dir()
        and any(directory.iterdir())
        and not (directory / file_io.MOCK_INSTALL_LOG).exists()
    ):
        raise HbotError(f"{directory} is not empty and is not a mock install; choose an empty directory")
    for name in aliases:
        if Path(name).name != name:
            raise HbotError(f"{name!r} is not a valid map name; omit the directory")
    log_path = directory.resolve() / file_io.MOCK_INSTALL_LOG  # python-sc2 discards stderr.
    file_io.write_atomically(log_path, b"")
    package_root = Path(__file__).resolve().parents[2]
    # The script outlives this version of hbot, so it calls the command line and not this module.
    arguments = ["serve", "--mock-game", "--seed", str(seed), *["--allow-unsupported"] * allow_unsupported]
    command = shlex.join(
        ["env", f"PYTHONPATH={package_root}", sys.executable, "-P", "-m", "hbot.cli", *arguments]
    )
    script = f'#!/bin/sh\nexec {command} "$@" 2>>{shlex.quote(str(log_path))}\n'
    for executable in EXECUTABLES:
        path = directory / "Versions" / f"Base{BASE_BUILD}" / executable
        file_io.write_atomically(path, script.encode())
        path.chmod(0o755)
    link_maps_directory(directory)
    for name in (game_map.name, *aliases):
        file_io.write_atomically(directory / LOOKUP_NAME / f"{name}.SC2Map", game_map.path.read_bytes())
    if not (default_path := directory / LOOKUP_NAME / f"{DEFAULT_MAP}.SC2Map").exists():
        file_io.write_atomically(default_path, maps.get_bundled_maps()[DEFAULT_MAP].read_bytes())


def load_local_map(local_map: sc2api_pb2.LocalMap, root: Path) -> maps.Map:
    """As in the game, `map_data` takes precedence, and `map_path` is relative to the maps directory."""
    path = Path(local_map.map_path)
    if local_map.map_data:
        with tempfile.TemporaryDirectory() as directory:
            temp_path = Path(directory, f"{path.stem or 'Map'}.SC2Map")
            file_io.write_atomically(temp_path, local_map.map_data)
            return maps.load_map(temp_path)
    # With a relative SC2PATH, python-sc2 sends a path that is relative to the working directory.
    if not any(path.is_relative_to(root / name) for name in (LOOKUP_NAME, PACKAGED_NAME)):
        path = root / LOOKUP_NAME / path
    if not path.is_file():
        raise HbotError(f"there is no map file {path}")
    return maps.load_map(path)


def main(argv: Sequence[str]) -> None:
    """Serve until the parent process exits. Accept the real game's arguments, and ignore unused ones."""
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("-listen", default="127.0.0.1")
    parser.add_argument("-port", type=int, required=True)
    parser.add_argument("-dataDir", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--allow-unsupported", action="store_true")
    parser.add_argument("--quiet", action="store_true")  # hbot's launcher reports the notices itself.
    arguments, _ = parser.parse_known_args(argv)
    parent_pid, lobby = os.getppid(), Lobby()

    def create_server() -> ProtocolServer:
        return ProtocolServer(
            lambda local_map: load_local_map(local_map, arguments.dataDir),
            arguments.seed,
            allow_unsupported=arguments.allow_unsupported,
            lobby=lobby,
        )

    def print_notice(text: str) -> None:
        if not arguments.quiet:
            print(f"hbot: {text}", flush=True)  # The client's terminal gets only stdout.

    async def serve_until_parent_exits() -> None:
        process = MockProcess(create_server, print_notice)
        server_task = asyncio.create_task(
            serve_websocket(process.create_endpoint, arguments.listen, arguments.port, lambda port: None)
        )
        while os.getppid() == parent_pid and not server_task.done():
            await asyncio.wait([server_task], timeout=1)
        if server_task.done():
            server_task.result()

    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(serve_until_parent_exits())
