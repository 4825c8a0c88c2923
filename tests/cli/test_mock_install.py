"""Map lookup, map packs, threads and unsupported actions on a mock install."""

import asyncio
import re
import shlex
import subprocess
import sys
import zipfile
import zlib

import pytest
from s2clientprotocol import common_pb2, sc2api_pb2
from sc2 import paths
from sc2.bot_ai import BotAI
from sc2.ids.ability_id import AbilityId

import hbot
from hbot.game import maps
from hbot.launcher import backends, installation, map_packs
from hbot.replay import format as replay_format
from hbot.server import mock_install
from hbot.server.protocol_server import ProtocolServer
from tests.helpers import ROOT, assert_single_line_error, get_environment, run_python, write_map

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the maps/ lookup is that of the Linux game")

FIND_INSTALL = installation.find_installation  # The no_real_game fixture replaces it.
MAP_NAME = "Old Reef v1.2"
SPRAYING_BOT_SCRIPT = """
import asyncio, sys
from sc2 import maps
from sc2.bot_ai import BotAI
from sc2.data import Race
from sc2.ids.ability_id import AbilityId
from sc2.main import play_from_websocket, run_game
from sc2.player import Bot

class SprayingBot(BotAI):
    async def on_step(self, iteration):
        self.workers.first(AbilityId.EFFECT_SPRAY_TERRAN, self.start_location)

player = Bot(Race.Terran, SprayingBot())
if sys.argv[1].startswith("ws:"):
    print(asyncio.run(play_from_websocket(sys.argv[1], player, False, None)))
else:
    print(run_game(maps.get(sys.argv[1]), [player], False))
"""


class SprayingBot(BotAI):
    async def on_step(self, iteration):
        self.workers.first(AbilityId.EFFECT_SPRAY_TERRAN, self.start_location)


@pytest.fixture
def map_path(tmp_path):
    return write_map(tmp_path, 40, name=MAP_NAME)


@pytest.fixture
def root(tmp_path, map_path, monkeypatch):
    """A mock install that python-sc2 finds, in this process, through a relative SC2PATH."""
    mock_install.write_install(tmp_path / "game", maps.load_map(map_path))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SC2PATH", "game")
    monkeypatch.setattr(installation, "find_installation", FIND_INSTALL)
    clear_paths_cache()
    yield tmp_path / "game"
    clear_paths_cache()


def clear_paths_cache():
    for name in [name for name in vars(paths.Paths) if name.isupper()]:
        delattr(paths.Paths, name)


def create_game(root, **local_map):
    server = ProtocolServer(lambda requested: mock_install.load_local_map(requested, root))
    setup = {"local_map": local_map, "player_setup": [{"race": common_pb2.Terran}]}
    response = asyncio.run(server.handle_message(sc2api_pb2.Request(create_game=setup).SerializeToString()))
    create_response = sc2api_pb2.Response.FromString(response).create_game
    return (
        create_response.Error.Name(create_response.error) if create_response.HasField("error") else "Success"
    )


def write_encrypted_zip(path, member_name, content, password):
    """zipfile reads the traditional PKWARE cipher, but cannot write it."""
    keys = [0x12345678, 0x23456789, 0x34567890]

    def update_keys(byte):
        keys[0] = zlib.crc32(bytes([byte]), keys[0] ^ 0xFFFFFFFF) ^ 0xFFFFFFFF
        keys[1] = ((keys[1] + (keys[0] & 0xFF)) * 134775813 + 1) & 0xFFFFFFFF
        keys[2] = zlib.crc32(bytes([keys[1] >> 24]), keys[2] ^ 0xFFFFFFFF) ^ 0xFFFFFFFF

    for byte in password:
        update_keys(byte)
    ciphertext = bytearray()
    for byte in bytes(11) + bytes([zlib.crc32(content) >> 24]) + content:
        ciphertext.append(byte ^ ((keys[2] | 2) * ((keys[2] | 2) ^ 1) >> 8) & 0xFF)
        update_keys(byte)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(member_name, bytes(ciphertext))
        member = archive.getinfo(member_name)
        member.flag_bits, member.CRC, member.file_size = 1, zlib.crc32(content), len(content)


def test_relative_map_path_resolves_only_under_lowercase_maps(root, map_path):
    file_name = f"{MAP_NAME}.SC2Map"
    assert create_game(root, map_path=file_name) == "Success"
    (root / "maps").unlink()  # The layout of Blizzard's package.
    assert create_game(root, map_path=file_name) == "InvalidMapPath"
    assert create_game(root, map_path=str(root / "Maps" / file_name)) == "Success"
    assert create_game(root, map_path=file_name, map_data=map_path.read_bytes()) == "Success"
    assert create_game(root, map_path=file_name, map_data=b"\xff") == "InvalidMapData"


def test_play_sends_map_data_inside_running_event_loop(root, monkeypatch):
    (root / "maps").unlink()
    backend = backends.find_backend(MAP_NAME, "sc2", allow_unsupported=True)
    monkeypatch.chdir(root)

    async def run_notebook_cell():
        return hbot.play(SprayingBot(), backend)

    result = asyncio.run(run_notebook_cell())
    assert (result.backend, result.loops) == ("sc2", 40)


def test_unsupported_action_fails_play_and_run_game(root, tmp_path):
    with pytest.raises(hbot.HbotError, match="cannot carry out EFFECT_SPRAY"):
        hbot.play(SprayingBot(), MAP_NAME, backend="sc2")
    process = run_python("-c", SPRAYING_BOT_SCRIPT, MAP_NAME, cwd=tmp_path, SC2PATH=str(root))
    assert process.returncode == 1
    assert "cannot carry out EFFECT_SPRAY" in process.stderr.splitlines()[-1]


def test_install_stores_allow_unsupported(cli, map_path, tmp_path):
    assert cli("serve", map_path, "--install", "game", "--allow-unsupported").returncode == 0
    process = run_python("-c", SPRAYING_BOT_SCRIPT, MAP_NAME, cwd=tmp_path, SC2PATH="game")
    assert process.stdout.splitlines()[-1] == "Result.Victory"
    assert_single_line_error(cli("serve", map_path, "--install", "game", "--port", 1), "--port has no effect")


def test_first_release_install_is_reported_and_upgraded(root, map_path, cli, tmp_path):
    (root / "maps").unlink()
    write_map(root / "Maps", 24, name="Another").rename(root / "Maps" / "Another.SC2Map")
    [executable] = root.glob("Versions/*/SC2_x64")
    executable.write_text(f'#!/bin/sh\nexec {sys.executable} -P -m hbot.sim.protocol.stand_in "$@"\n')
    expected_maps = {path: path.read_bytes() for path in (root / "Maps").iterdir()}

    with pytest.raises(hbot.HbotError, match=r"mock install .* older hbot") as error_info:
        hbot.play(SprayingBot(), MAP_NAME)
    [command] = re.findall("`(hbot serve .*)`", str(error_info.value))
    assert_single_line_error(cli("play", map_path, "--backend", "sc2"), command)
    assert command in cli("doctor").stdout

    assert cli(*shlex.split(command)[1:]).returncode == 0
    assert not installation.require_installation().is_outdated_mock
    assert {path: path.read_bytes() for path in (root / "Maps").iterdir()} == expected_maps
    script = SPRAYING_BOT_SCRIPT.replace(
        "self.workers.first(AbilityId.EFFECT_SPRAY_TERRAN, self.start_location)", "pass"
    )
    process = run_python("-c", script, MAP_NAME, cwd=tmp_path, SC2PATH=str(root))
    assert process.stdout.splitlines()[-1] == "Result.Victory"


def test_replay_with_first_release_label_opens(root, cli, tmp_path):
    result = hbot.play(SprayingBot(), MAP_NAME, replays="new", allow_unsupported=True)
    replay = replay_format.load_replay(result.replay)
    assert replay.backend_label == "simulator, as a mock install"
    replay.backend_label = "simulator, as a stand-in install"
    assert replay.backend_label in cli("replay", "info", replay_format.save_replay(replay, tmp_path)).stdout


@pytest.mark.parametrize(
    ("flags", "expected"),
    [([], "cannot carry out EFFECT_SPRAY"), (["--allow-unsupported"], "Result.Victory")],
)
def test_serve_stops_at_unsupported_action_unless_allowed(map_path, tmp_path, flags, expected):
    command = [sys.executable, ROOT / "cli.py", "serve", map_path, "--port", "0", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=get_environment()) as server:
        try:
            client = run_python(
                "-c", SPRAYING_BOT_SCRIPT, re.search(r"ws:\S+", server.stdout.readline())[0], cwd=tmp_path
            )
        finally:
            server.kill()
    assert expected in (client.stderr if client.returncode else client.stdout).splitlines()[-1]


def test_maps_install_decrypts_pack_and_links_maps_directory(root, cli, tmp_path):
    (root / "maps").unlink()
    assert installation.require_installation().needs_maps_link
    write_encrypted_zip(tmp_path / "pack.zip", "Season9/CoveLE.SC2Map", b"terrain", b"example")
    assert_single_line_error(cli("maps", "install", "pack.zip"), "--password", map_packs.MAP_PACKS_URL)
    assert_single_line_error(cli("maps", "install", "pack.zip", "--password", "other"), "wrong --password")
    assert cli("maps", "install", "pack.zip", "--password", "example").returncode == 0
    for name in ("Maps", "maps"):
        assert (root / name / "Season9" / "CoveLE.SC2Map").read_bytes() == b"terrain"
