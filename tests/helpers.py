"""Bots, maps and commands shared by the tests."""

import os
import re
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from s2clientprotocol import sc2api_pb2
from sc2.bot_ai import BotAI

import hbot
from hbot.game import maps
from hbot.launcher.backends import SimulatorBackend

ROOT = Path(__file__).parent.parent
CAPTURE = ROOT.parent / "shared" / "data" / "ladder-capture"
needs_capture = pytest.mark.skipif(not CAPTURE.is_dir(), reason="the real game's capture is not available")


def write_map(directory, loops, *replacements, extra="", base="BuildMarines", name="Short"):
    """Copy the map `base` with the time limit `loops`, (old, new) `replacements`, and `extra` appended."""
    text = maps.get_bundled_maps()[base].read_text()
    text = re.sub(r"(?m)^(max_game_loops|max_duel_loops) = .*", rf"\1 = {loops}", text)
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    path = directory / f"{name}.toml"
    path.write_text(text + extra)
    return path


def format_units_table(type_name, *positions, keys="", owner=None):
    keys = f"owner = {owner}\n{keys}" if owner else keys
    return f'\n[[units]]\ntype = "{type_name}"\npositions = {[*map(list, positions)]}\n{keys}\n'


HIGH_MINERALS = ("minerals = 50", "minerals = 5000")
ALL_UNIT_TYPES = ('allowed_unit_types = ["SCV", "SupplyDepot", "Barracks", "Marine"]', "")


class GeneratorBot(BotAI):
    """Advances the async generator `script(bot)` once per step, and leaves the game when it is exhausted."""

    def __init__(self, script, game_step=8):
        super().__init__()
        self.script, self.game_step, self.finished = script(self), game_step, False

    async def on_start(self):
        self.client.game_step = self.game_step

    async def on_step(self, iteration):
        if not self.finished and await anext(self.script, "end") == "end":
            self.finished = True
            await self.client.leave()


def run_script(script, game_map="BuildMarines", game_step=8, seed=0):
    bot = GeneratorBot(script, game_step)
    hbot.play(bot, game_map, seed=seed, backend="sim")
    assert bot.finished, "the game ended before the script did"


class ResponseMutatingBackend(SimulatorBackend):
    """The simulator, with `mutate(response)` applied to every response."""

    def __init__(self, game_map, mutate):
        super().__init__(maps.load_map(game_map))
        self.mutate = mutate

    @asynccontextmanager
    async def connect(self, player, seed, realtime):
        async with super().connect(player, seed, realtime) as self.connection:
            yield self

    async def send_bytes(self, message):
        await self.connection.send_bytes(message)

    async def receive_bytes(self):
        response = sc2api_pb2.Response.FromString(await self.connection.receive_bytes())
        self.mutate(response)
        return response.SerializeToString()


def get_environment(**variables):
    return os.environ | {"PYTHONPATH": str(ROOT), "SC2PATH": str(ROOT / "no-such-install")} | variables


def run_python(*args, cwd, **variables):
    command = [sys.executable, *map(str, args)]
    return subprocess.run(command, cwd=cwd, env=get_environment(**variables), capture_output=True, text=True)


def assert_single_line_error(result, *substrings):
    """`result` is a CompletedProcess, or the return value of the `cli` fixture."""
    lines = [line for line in result.stderr.splitlines() if not line.startswith("Compiling")]
    assert result.returncode != 0
    assert len(lines) == 1, result.stderr
    assert all(substring in lines[0] for substring in substrings), lines[0]
