import json
import re
import sys
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

import pytest

from hbot.evaluation.tournaments import schedule, storage
from hbot.replay.format import load_replay
from tests.helpers import assert_single_line_error, write_map

BOT_TEMPLATE = """import os, random, signal, time
from pathlib import Path
from sc2.bot_ai import BotAI
from sc2.ids.ability_id import AbilityId
import strategy

class Bot(BotAI):
    async def on_step(self, iteration):
        print("noise")
        self.client.game_step = 16
        self.workers.random.move(self.start_location.random_on_distance(6))
        if iteration == 2:
            {}
        if iteration == strategy.RESIGN_ITERATION:
            await self.client.leave()
"""


def write_player(name, resign_iteration=99, fault="pass"):
    """Every bot has its own module named `strategy`."""
    Path(name).mkdir(exist_ok=True)
    Path(name, "strategy.py").write_text(f"RESIGN_ITERATION = {resign_iteration}")
    Path(name, f"{name}.py").write_text(BOT_TEMPLATE.format(fault))
    return f"Terran:{name}/{name}.py"


@pytest.fixture
def run_tournament(cli, tmp_path):
    game_map = write_map(tmp_path, 160, base="Melee")

    def run(players, *flags):
        return cli("tournament", "--map", game_map, *(f"--player={player}" for player in players), *flags)

    return run


def test_round_robin_rates_players_and_links_every_game(run_tournament):
    players = [write_player("weak", 3), write_player("strong"), write_player("middle", 6)]
    report = json.loads(run_tournament(players, "--json").stdout)
    weak, strong, middle = players
    assert list(report["ratings"]) == [strong, middle, weak]
    assert report["ratings"][middle] == pytest.approx(1500, abs=0.1)
    assert report["intervals"][strong][0] < report["ratings"][strong] < report["intervals"][strong][1]
    assert report["cross_table"][middle] == {
        strong: {"won": 0, "tied": 0, "lost": 2},
        weak: {"won": 2, "tied": 0, "lost": 0},
    }
    assert len({tuple(game["players"]) for game in report["games"]}) == 6
    for game in report["games"]:
        assert [player.result for player in load_replay(Path(game["replay"])).players] == game["outcomes"]
    page = Path(report["page"])
    links = {
        page.parent / unquote(link) for link in re.findall(r'<a [^>]*href="([^#].*?)"', page.read_text())
    }
    assert len(links) == 12 and all(map(Path.is_file, links))
    assert all('href="../index.html"' in link.read_text() for link in links if link.suffix == ".html")


def test_game_equals_that_of_hbot_play(run_tournament, cli):
    players = [write_player("first"), "Terran:scripted"]
    [game] = json.loads(run_tournament(players, "--games=1", "--seed=3", "--json").stdout)["games"]
    flags = "--bot", players[0].removeprefix("Terran:"), "--opponent", players[1], "--seed=3", "--json"
    [expected_path] = json.loads(cli("play", "Short.toml", *flags).stdout)["replays"]
    actual, expected = load_replay(Path(game["replay"])), load_replay(Path(expected_path))
    assert game["outcomes"] == ["Tie", "Tie"] and actual.frames == expected.frames
    assert actual.players[1].decisions == expected.players[1].decisions != []


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize(
    ("fault", "failure", "expected_text"),
    [
        ("1 / 0", "crashed", "faulty.py:13: the bot raised ZeroDivisionError"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "crashed", "was killed"),
        ("def (", "crashed", "SyntaxError"),
        ("time.sleep(99)", "hung", "faulty.py:13"),
        (
            "while True: await self.get_available_abilities(self.workers); time.sleep(0.05)",
            "hung",
            "no progress",
        ),
    ],
)
def test_failure_is_a_defeat_of_that_bot(run_tournament, fault, failure, expected_text):
    players = [write_player("faulty", fault=fault), write_player("sound")]
    [game] = json.loads(run_tournament(players, "--games=1", "--timeout=2", "--json").stdout)["games"]
    [entry] = game["failures"]
    assert (game["outcomes"], entry["player"], entry["kind"]) == (["Defeat", "Victory"], players[0], failure)
    assert expected_text in entry["error"]
    assert expected_text == "SyntaxError" or expected_text in load_replay(Path(game["replay"])).error


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_game_whose_simulator_dies_is_not_rated(run_tournament):
    players = [write_player("a<b>", fault="os.kill(os.getppid(), signal.SIGKILL)"), write_player("sound")]
    stdout = run_tournament(players, "--games=1").stdout
    assert "Game 1 was aborted: the simulator crashed" in stdout and "noise" not in stdout
    assert len(re.findall(r"1500 .* 0-0-0", stdout)) == 2
    assert "a<b>" in stdout and "a<b>" not in Path("replays/tournament/index.html").read_text()


def test_interrupted_tournament_resumes_unless_a_module_has_changed(run_tournament, monkeypatch):
    players, save_record = [write_player("weak", 3), write_player("strong")], storage.save_record

    def save_and_interrupt(*arguments):
        save_record(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(storage, "save_record", save_and_interrupt)
        assert run_tournament(players, "--workers=1").returncode == 130
        write_player("weak", "2 + 2")
        assert "Resuming" not in run_tournament(players, "--workers=1").stderr
    result = run_tournament(players, "--json")
    assert "Resuming replays/tournament-2, which has 1 of 2 games" in result.stderr.replace("\\", "/")
    assert json.loads(result.stdout)["cross_table"][players[1]][players[0]]["won"] == 2
    assert len(list(Path("replays/tournament-2").glob("*/*.hbot"))) == 2


def test_schedule_swaps_sides_on_one_seed_and_balances_one_round():
    games = schedule.create_schedule("abcde", ["map"], 4, 7)
    assert Counter((game.players, game.seed) for game in games).most_common(1)[0][1] == 1
    assert len(games) == 40 and {game.seed for game in games} == {7, 8}
    assert Counter(game.players[0] for game in games[:10]) == dict.fromkeys("abcde", 2)


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        ("--player Terran:scripted", "two or more players"),
        ("--player Terran:scripted --player Terran:scripted", "given twice"),
        ("--player Terran:scripted --player scripted", "must be RACE:FILE"),
        ("--player Terran:scripted --player Zerg:missing.py", "is not a file"),
        ("--player Terran:scripted --player Terran:random --map BuildMarines", "one-player map"),
        ("--player Zerg:hdqn --player Terran:random", "Zerg:hdqn cannot play Melee"),
    ],
)
def test_invalid_argument_prints_one_line_before_any_game(cli, tmp_path, arguments, expected_text):
    assert_single_line_error(cli("tournament", *arguments.split()), expected_text)
    assert not any(tmp_path.iterdir())
