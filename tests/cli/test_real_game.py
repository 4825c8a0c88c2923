"""The `sc2` backend, tested against a mock install."""

import json
import re
import sys
import zipfile

import pytest

from tests.fork_server import run_preloaded
from tests.helpers import ROOT, assert_single_line_error, run_python, write_map

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot run a mock install")

RUN_GAME_SCRIPT = """
from sc2 import maps
from sc2.bot_ai import BotAI
from sc2.data import Difficulty, Race
from sc2.main import run_game
from sc2.player import Bot, Computer

class IdleBot(BotAI):
    async def on_step(self, iteration):
        pass

bot = IdleBot()
print(run_game(maps.get("LadderLE"), [Bot(Race.Terran, bot), Computer(Race.Zerg, Difficulty.Easy)], False))
print(bot.minerals > 1000, bot.enemy_race)
"""


@pytest.fixture
def short_map(tmp_path, request):
    return write_map(tmp_path, getattr(request, "param", 3600))


@pytest.fixture
def mock_cli(cli, tmp_path, short_map):
    """Runs hbot where python-sc2 finds the mock install."""
    assert cli("serve", short_map, "--install", "game", "--as", "LadderLE").returncode == 0
    return lambda *args: run_preloaded(ROOT / "cli.py", *args, cwd=tmp_path, SC2PATH=str(tmp_path / "game"))


def test_both_backends_give_same_score_for_seed(cli, mock_cli, short_map, tmp_path):
    sim_summary = json.loads(cli("play", short_map, "--seed", 4, "--json").stdout)
    sc2_summary = json.loads(mock_cli("play", short_map, "--seed", 4, "--backend", "sc2", "--json").stdout)
    assert (sc2_summary["backend"], sc2_summary["scores"]) == ("sc2", sim_summary["scores"])
    assert sc2_summary["scores"][0] > 0
    assert (tmp_path / sc2_summary["replays"][0]).with_suffix(".SC2Replay").is_file()


def test_installed_map_plays_against_opponent_with_mock_label(mock_cli):
    result = mock_cli("play", "ladderle", "--opponent", "zerg:easy")
    assert "Victory" in result.stdout
    assert "simulator, as a mock install" in result.stdout
    assert result.stderr.startswith("hbot: warning: the mock install has no built-in AI")


def test_run_game_works_with_relative_sc2path(mock_cli, tmp_path):
    stdout = run_python("-c", RUN_GAME_SCRIPT, cwd=tmp_path, SC2PATH="game").stdout
    assert stdout.splitlines()[-2:] == ["Result.Victory", "True Race.Zerg"]
    assert "hbot: the mock install has no built-in AI" in stdout


def test_missing_map_and_failing_executable_give_single_line_errors(mock_cli, short_map, tmp_path):
    assert_single_line_error(mock_cli("play", "BuildSupply", "--backend", "sc2"), "only the simulator")
    assert_single_line_error(mock_cli("play", "BuildMarines", "--backend", "sc2"), "hbot maps install")
    for executable in (tmp_path / "game" / "Versions").rglob("SC2*"):
        if executable.is_file():
            executable.write_text("#!/bin/sh\nexit 3\n")
    assert_single_line_error(mock_cli("play", short_map, "--backend", "sc2"), "status 3")


def test_maps_install_extracts_zip(mock_cli, tmp_path):
    with zipfile.ZipFile(tmp_path / "maps.zip", "w") as archive:
        archive.writestr("mini_games/BuildMarines.SC2Map", "map")
        archive.writestr("../../Outside.SC2Map", "map")
    assert "hbot maps install" in mock_cli("doctor").stdout
    assert mock_cli("maps", "install", "maps.zip").returncode == 0
    assert (tmp_path / "game" / "Maps" / "mini_games" / "BuildMarines.SC2Map").is_file()
    assert (tmp_path / "game" / "Maps" / "Outside.SC2Map").is_file()
    assert re.search(r"BuildMarines +simulator, real game", mock_cli("maps", "list").stdout)
    assert_single_line_error(mock_cli("maps", "install", "Short.toml"), "cannot unpack")


def test_mock_install_rejects_nonempty_directory(cli, tmp_path):
    (tmp_path / "real" / "Versions").mkdir(parents=True)
    assert_single_line_error(cli("serve", "BuildMarines", "--install", "real"), "not empty")


@pytest.mark.parametrize("short_map", [400], indirect=True)
def test_training_fine_tunes_on_installed_game(mock_cli, short_map, tmp_path):
    overrides = "fine_tuning.total_timesteps=64", "fine_tuning.num_steps=64", "num_eval_episodes=1"
    flags = [*(f"--set={override}" for override in overrides), "--workers", 1]
    result = mock_cli("train", short_map, "--backend", "sc2", "--out", "run", *flags)
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "run" / "metrics.csv").read_text().count("tuning,validation") == 2
