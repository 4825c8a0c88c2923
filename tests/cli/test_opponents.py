"""Two bots through `hbot play`, `hbot serve` and the mock install."""

import asyncio
import json
import re
import subprocess
import sys
import time
from contextlib import contextmanager

import aiohttp
import pytest
from sc2.bot_ai import BotAI
from sc2.client import Client
from sc2.data import Race, Result
from sc2.main import play_from_websocket
from sc2.player import Bot
from sc2.portconfig import Portconfig

from hbot.cli import progress
from hbot.replay.format import load_replay
from tests.fork_server import run_preloaded
from tests.helpers import ROOT, assert_single_line_error, get_environment, run_python, write_map

BOTS_SOURCE = """
import asyncio, random, sys
from sc2.bot_ai import BotAI

class Wanderer(BotAI):
    async def on_step(self, iteration):
        self.workers.random.move(self.start_location.random_on_distance(6))

class Loser(Wanderer):
    async def on_step(self, iteration):
        await super().on_step(iteration)
        if iteration == 10:
            await self.client.debug_kill_unit(self.structures)

class Broken(BotAI):
    async def on_step(self, iteration):
        iteration == 3 and self.units[999]

class Exiting(BotAI):
    async def on_step(self, iteration):
        sys.exit()

class SlowWinner(Wanderer):
    async def on_end(self, result):
        await asyncio.sleep(0.5)
        await self.client.ping()
"""
RUN_GAME_SCRIPT = """
import asyncio, time
from bots import *
from sc2 import main, maps
from sc2.data import Race
from sc2.player import Bot

melee = maps.get("Melee")
players = [Bot(Race.Zerg, Loser()), Bot(Race.Protoss, SlowWinner())]
print("run_game", *main.run_game(melee, players, False), players[1].ai.race, players[1].ai.player_id)
players = [Bot(Race.Terran, Wanderer()), Bot(Race.Zerg, Wanderer())]
[results] = asyncio.run(main.a_run_multiple_games([main.GameMatch(melee, players, game_time_limit=1)]))
print("run_match", *results.values())
"""
requires_mock_install = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no mock install")


@pytest.fixture(autouse=True)
def bots_file(tmp_path):
    (tmp_path / "bots.py").write_text(BOTS_SOURCE)


@pytest.fixture
def mock_cli(cli, tmp_path):
    assert cli("serve", "BuildSCV", "--install", "game").returncode == 0
    return lambda *args: run_preloaded(ROOT / "cli.py", *args, cwd=tmp_path, SC2PATH="game")


def parse_json(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_game_i_equals_seed_i(cli, tmp_path):
    command = "play melee --race zerg --bot bots.py:Wanderer --opponent random:bots.py:Loser"
    summary = parse_json(cli(*command.split(), "--games", 2, "--seed", 3, "--json"))
    [repeated] = parse_json(cli(*command.split(), "--seed", 4, "--json"))["replays"]
    assert (summary["map"], summary["agent"], summary["outcomes"]) == ("Melee", "Wanderer", ["Victory"] * 2)
    first, second = (tmp_path / path for path in summary["replays"])
    assert first.read_bytes() != second.read_bytes() == (tmp_path / repeated).read_bytes()
    stdout = cli(*command.split(), "--games", 2).stdout
    assert "seed 1: Victory" in stdout and "Outcomes: Victory 2, Defeat 0, Tie 0" in stdout


def test_melee_without_opponent_is_a_one_player_map(cli, tmp_path):
    game_map = write_map(tmp_path, 80, base="Melee")
    played = parse_json(cli("play", game_map, "--json"))
    assert parse_json(cli("evaluate", game_map, "--games", 1, "--json"))["scores"] == played["scores"]
    assert len(load_replay(tmp_path / played["replays"][0]).players) == 1


def test_time_limit_is_a_tie(cli, tmp_path):
    game_map = write_map(tmp_path, 40, base="Melee")
    flags = "--bot bots.py:Wanderer --opponent Zerg:bots.py:Wanderer --json"
    summary = parse_json(cli("play", game_map, *flags.split()))
    replay = load_replay(tmp_path / summary["replays"][0])
    assert (summary["outcomes"], replay.loops) == (["Tie"], 40)
    assert [player.result for player in replay.players] == ["Tie", "Tie"]


def test_bundled_agent_plays_on_either_side(cli, tmp_path):
    summary = parse_json(cli("play", "Melee", "--opponent", "Zerg:bots.py:Loser", "--json"))
    assert (summary["agent"], summary["outcomes"]) == ("options", ["Victory"])
    assert load_replay(tmp_path / summary["replays"][0]).players[0].decisions
    summary = parse_json(cli("play", "Melee", "--bot=bots.py:Loser", "--opponent=terran:Scripted", "--json"))
    assert summary["outcomes"] == ["Defeat"]
    assert load_replay(tmp_path / summary["replays"][0]).players[1].decisions


@pytest.mark.parametrize("opponent_directory", ["one", "two"], ids=["same file", "same names"])
def test_bots_share_no_module(opponent_directory, cli, tmp_path):
    source = """import os, sys
from sc2.bot_ai import BotAI
from . import state
os.chdir(os.path.dirname(__file__))
sys.path.append(os.path.abspath("vendor"))

class Counter(BotAI):
    async def on_step(self, iteration):
        import vendored
        from bot.state import steps
        steps.append(self.player_id)
        assert state.steps == [self.player_id] * (iteration + 1)
        assert vendored.NAME == state.NAME == open("name.txt").read() == NAME
        if iteration == 5 and self.player_id == 2:
            await self.client.leave()
"""
    for name in ("one", "two"):
        (package := tmp_path / name / "bot" / "vendor").mkdir(parents=True)
        (package / "vendored.py").write_text(f"NAME = {name!r}")
        (package.parent / "main.py").write_text(f"{source}NAME = {name!r}")
        (package.parent / "state.py").write_text(f"NAME, steps = {name!r}, []")
        (package.parent / "name.txt").write_text(name)
    search_path = list(sys.path)
    flags = f"--bot one/bot/main.py --opponent Zerg:{opponent_directory}/bot/main.py --games 2 --json"
    assert parse_json(cli("play", "Melee", *flags.split()))["outcomes"] == ["Victory"] * 2
    assert sys.path == search_path and {"bot", "vendored"}.isdisjoint(sys.modules)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (
            "--bot bots.py:Broken --opponent Zerg:bots.py:Wanderer",
            ("bots.py:17", "player 1, Broken (Terran)"),
        ),
        ("--bot bots.py:Wanderer --opponent Zerg:bots.py:Broken", ("bots.py:17", "player 2, Broken (Zerg)")),
        ("--bot bots.py:Wanderer --opponent Zerg:bots.py:Exiting", ("SystemExit", "player 2, Exiting")),
    ],
)
def test_failing_bot_is_named(arguments, expected, cli, tmp_path):
    assert_single_line_error(cli("play", "Melee", *arguments.split()), *expected, "replay so far")
    assert len(list((tmp_path / "replays").iterdir())) == 1


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("serve BuildMarines --players 2", "BuildMarines is a one-player map"),
        ("play Melee --opponent Zerg:Hard --agent scripted --fsm bots.py", "--fsm does not apply"),
        ("play Melee --opponent Zerg:missing.py", "'missing.py' is not a file"),
        ("play Melee --opponent bots.py", "RACE:FILE"),
        ("play Melee --opponent Orc:bots.py", "unknown race 'Orc'"),
        ("play Melee --opponent Zerg:bots.py", "while loading the opponent"),
        ("play Melee --opponent Zerg:options", "hbot train Melee --race Zerg"),
        ("play Melee --race Zerg --opponent Zerg:bots.py:Loser", "hbot train Melee --race Zerg"),
        ("play BuildMarines --opponent Zerg:bots.py:Loser", "BuildMarines is a one-player map"),
        ("play BuildMarines --race Zerg --bot bots.py:Loser", "is for Terran, not Zerg"),
        ("play StochasticMDP --race Zerg", "--race is for StarCraft"),
    ],
)
def test_invalid_matchup_prints_one_line(arguments, expected, cli, tmp_path):
    assert_single_line_error(cli(*arguments.split()), expected)
    assert [path.name for path in tmp_path.iterdir() if path.name != "__pycache__"] == ["bots.py"]


@requires_mock_install
def test_sc2_backend_plays_same_game_in_two_processes(cli, mock_cli, tmp_path):
    command = "play Melee --race Protoss --bot bots.py:Loser --opponent Zerg:bots.py:Wanderer --seed 2 --json"
    sim_summary = parse_json(cli(*command.split()))
    sc2_summary = parse_json(mock_cli(*command.split(), "--backend", "sc2"))
    assert (sc2_summary["backend"], sc2_summary["outcomes"]) == ("sc2", ["Defeat"])
    sim_path, sc2_path = (tmp_path / summary["replays"][0] for summary in (sim_summary, sc2_summary))
    assert load_replay(sc2_path).frames == load_replay(sim_path).frames
    assert sc2_path.with_suffix(".SC2Replay").is_file()


@requires_mock_install
def test_sc2_backend_stops_both_processes_after_exception(mock_cli):
    command = "play Melee --bot bots.py:Wanderer --opponent Zerg:bots.py:Broken --backend sc2"
    assert_single_line_error(mock_cli(*command.split()), "bots.py:17", "player 2, Broken", "replay so far")


@requires_mock_install
def test_python_sc2_plays_two_bots_through_mock_install(mock_cli, tmp_path):
    result = run_python("-c", RUN_GAME_SCRIPT, cwd=tmp_path, SC2PATH="game")
    assert [line for line in result.stdout.splitlines() if line.startswith("run_")] == [
        "run_game Result.Defeat Result.Victory Race.Protoss 2",
        "run_match Result.Tie Result.Tie",
    ], result.stderr


class IdleBot(BotAI):
    async def on_step(self, iteration):
        pass


class ResigningBot(BotAI):
    async def on_step(self, iteration):
        if iteration == 3:
            await self.client.leave()


@contextmanager
def start_server(*args):
    command = [sys.executable, ROOT / "cli.py", "serve", *args, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=get_environment()) as server:
        try:
            yield re.search(r"ws:\S+", server.stdout.readline())[0]
        finally:
            server.kill()


def create_port_config(first_port):
    return Portconfig(
        server_ports=[first_port, first_port + 1], player_ports=[[first_port + 2, first_port + 3]]
    )


def test_serve_pairs_clients_by_port_and_disconnection_is_a_defeat():
    async def join_and_disconnect(url, first_port):
        async with aiohttp.ClientSession() as session, session.ws_connect(url) as socket:
            await Client(socket).join_game(race=Race.Zerg, portconfig=create_port_config(first_port))

    async def play_games(url):
        def connect_bot(bot, first_port):
            return play_from_websocket(url, Bot(Race.Protoss, bot), False, create_port_config(first_port))

        games = asyncio.gather(
            connect_bot(IdleBot(), 100),
            connect_bot(IdleBot(), 200),
            connect_bot(ResigningBot(), 100),
            join_and_disconnect(url, 200),
        )
        return await asyncio.wait_for(games, 120)

    with start_server("Melee") as url:
        assert asyncio.run(play_games(url)) == [Result.Victory, Result.Victory, Result.Defeat, None]


def test_compilation_progress_is_logged_without_terminal(capsys, monkeypatch):
    monkeypatch.setattr(progress, "LOG_INTERVAL_SECONDS", 0.01)
    with progress.show_elapsed_time("Compiling the simulator"):
        time.sleep(0.3)
    stdout, stderr = capsys.readouterr()
    assert stdout == "" and re.match(r"Compiling the simulator: \d+ s\n", stderr)
