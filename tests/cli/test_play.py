import json
import shutil

import pytest

from hbot.rl.weights import get_bundled_weights_directory
from tests.helpers import ROOT, assert_single_line_error, run_python, write_map

BOTS_SOURCE = """
from sc2.bot_ai import BotAI

class Noisy(BotAI):
    async def on_step(self, iteration):
        print("hello")

class Broken(BotAI):
    async def on_step(self, iteration):
        self.units[999]
"""


def test_json_is_one_object_and_game_i_has_seed_plus_i(cli, tmp_path):
    two_games = json.loads(cli("play", "assignscv", "--games", 2, "--seed", 5, "--json").stdout)
    second_game = json.loads(cli("play", "AssignSCV", "--seed", 6, "--json").stdout)
    assert list(two_games) == [
        "map",
        "agent",
        "backend",
        "scores",
        "mean",
        "replays",
        "outcomes",
        "rejected_actions",
    ]
    assert (two_games["map"], two_games["agent"], two_games["backend"]) == ("AssignSCV", "options", "sim")
    assert two_games["scores"][1] == second_game["scores"][0] != two_games["scores"][0]
    assert two_games["mean"] == sum(two_games["scores"]) / 2
    assert all((tmp_path / path).is_file() for path in two_games["replays"])


def test_score_is_labeled_with_the_backend(cli):
    assert "(simulator)" in cli("play", "BuildSCV", "--agent", "random").stdout


def test_bot_file_plays_and_its_stdout_is_excluded_from_json(cli, tmp_path):
    (tmp_path / "bots.py").write_text(BOTS_SOURCE)
    assert json.loads(cli("play", "BuildSCV", "--bot", "bots.py:Noisy", "--json").stdout)["agent"] == "Noisy"
    assert_single_line_error(
        cli("play", "BuildSCV", "--bot", "bots.py:Broken"), "bots.py:10", "IndexError", "replay so far"
    )
    assert_single_line_error(cli("play", "BuildSCV", "--bot", "bots.py"), "several", "bots.py:Noisy")


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        ("Nowhere", "unknown map 'Nowhere'"),
        ("missing.toml", "cannot read missing.toml"),
        ("BuildMarines --agent best", "unknown agent 'best'"),
        ("BuildMarines --weights nowhere", "no weights in nowhere"),
        ("BuildMarines --option Depots=x.py", "unknown option 'Depots'"),
        ("BuildMarines --option BuildSupply", "NAME=FILE"),
        ("BuildMarines --option BuildSupply=x.py", "x.py is not a file"),
        ("BuildMarines --set plan.workers=many", "takes a number"),
        ("BuildMarines --set termination=soon", "unknown termination"),
        ("BuildMarines --fsm x.py", "--agent hdqn"),
        ("BuildMarines --games 0", "--games"),
        ("BuildMarines --replays file/child", "cannot write to file/child"),
        ("BuildMarines --backend sc2", "not installed"),
        ("BuildMarines --backend sim --opponent Zerg:Easy", "is a one-player map"),
        ("BuildMarines --opponent Zerg", "RACE:DIFFICULTY"),
        ("BuildMarines --controller x.py", "x.py is not a file"),
        ("BuildMarines --policy x.py", "x.py is not a file"),
        ("BuildMarines --encoder x.py", "x.py is not a file"),
        ("BuildMarines --bot x.py --controller x.py", "--bot plays your bot unchanged"),
        ("StochasticMDP --controller x.py", "--controller is for StarCraft"),
        ("StochasticMDP --bot x.py", "--bot is for StarCraft"),
    ],
)
def test_invalid_argument_prints_one_line(arguments, expected_text, cli, tmp_path):
    (tmp_path / "file").touch()
    assert_single_line_error(cli("play", *arguments.split()), expected_text)


def test_corrupt_or_mismatched_weights_print_one_line(cli, tmp_path):
    shutil.copytree(get_bundled_weights_directory("BuildMarines", "options"), tmp_path / "weights")
    map_path = write_map(tmp_path, 100, ('"AssignSCV", ', ""))
    assert_single_line_error(cli("play", map_path, "--weights", "weights"), "other options")
    next((tmp_path / "weights").glob("BuildSupply*")).write_bytes(b"truncated")
    assert_single_line_error(cli("play", "BuildMarines", "--weights", "weights"), "BuildSupply", "damaged")


def test_help_imports_nothing_heavy(tmp_path):
    code = "import sys, hbot.cli; print(*sorted({'torch', 'numba', 'numpy', 'sc2'} & set(sys.modules)))"
    assert run_python("-c", code, cwd=tmp_path).stdout == "\n"
    assert "play" in run_python(ROOT / "cli.py", "--help", cwd=tmp_path).stdout


def test_macro_game_ends_at_its_goal_and_scores_as_in_evaluate(cli, tmp_path):
    (tmp_path / "goal.toml").write_text("workers = 13")
    flags = "--race=Zerg", "--agent=scripted", "--goal=goal.toml", "--json"
    played, evaluated = (
        json.loads(cli(name, "Macro", "--games=1", *flags).stdout) for name in ("play", "evaluate")
    )
    assert played["outcomes"] == ["Victory"] and played["scores"] == evaluated["scores"] != [0]
    assert "takes no goal" in cli("play", "BuildMarines", "--goal=goal.toml").stderr
