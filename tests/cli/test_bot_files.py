"""Users' bot files, loaded by `hbot play`, `hbot match` and `hbot options check`."""

import json
import os
import re
import shutil
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest

from hbot.replay.format import load_replay
from hbot.rl.weights import get_bundled_weights_directory
from tests.helpers import (
    ROOT,
    assert_single_line_error,
    run_python,
    write_map,
)

HEADER = "import os, random, sys\nimport hbot\nfrom sc2.bot_ai import BotAI\n"
OPTION = """class Custom(hbot.Option):
    async def step(self, bot):
        {}
        bot.townhalls[0].train(bot.workers[0].type_id)
        return True
"""


def format_bot(step="pass", name="Custom", base="BotAI", extra=""):
    return f"class {name}({base}):\n    async def on_step(self, iteration):\n        {step}\n    {extra}\n"


@pytest.fixture
def write_files(tmp_path):
    def write(sources):
        for name, source in sources.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(HEADER + source)

    return write


@pytest.fixture
def play_bot(cli, tmp_path):
    game_map = write_map(tmp_path, 40)
    return lambda spec, *args: cli("play", game_map, "--bot", spec, "--json", *args)


def parse_json(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("hook", ["on_before_start", "on_start", "on_step", "on_end"])
def test_exit_in_a_hook_is_an_error_with_a_replay(hook, play_bot, write_files, tmp_path):
    write_files({"custom.py": format_bot(extra=f"async def {hook}(self, *args): sys.exit()")})
    assert_single_line_error(play_bot("custom.py"), "custom.py:7", "SystemExit", "replay so far")
    [replay] = (tmp_path / "replays").iterdir()
    assert "SystemExit" in load_replay(replay).error


def test_exit_in_a_task_is_an_error_with_a_replay(play_bot, write_files, tmp_path):
    step = "import asyncio; await asyncio.gather(self.leave())"
    write_files({"custom.py": format_bot(step, extra="async def leave(self): sys.exit(0)")})
    assert_single_line_error(play_bot("custom.py"), "custom.py:7", "SystemExit")
    assert len(list((tmp_path / "replays").iterdir())) == 1


def test_exit_in_a_constructor_or_an_option_is_an_error(cli, play_bot, write_files):
    write_files(
        {
            "custom.py": format_bot(extra="def __init__(self): sys.exit()"),
            "op.py": OPTION.format("sys.exit()"),
        }
    )
    assert_single_line_error(play_bot("custom.py"), "custom.py:7", "creating Custom raised SystemExit")
    assert_single_line_error(
        cli("play", "BuildSCV", "--option", "BuildSCV=op.py"), "op.py:6", "replay so far"
    )
    assert_single_line_error(
        cli("options", "check", "BuildSCV=op.py", "--map", "BuildSCV"), "op.py:6", "SystemExit"
    )


def test_game_i_equals_seed_i_for_every_global_generator(write_files, tmp_path):
    """In new processes, where only the bot imports torch."""
    helper = """import numpy, torch
def sample(): return random.random(), numpy.random.rand(), torch.rand(1).item()
SAMPLES = [sample()]
"""
    extra = "def __init__(self): SAMPLES.append(sample())"
    bot = format_bot("iteration or print('samples', SAMPLES, sample())", extra=extra)
    write_files({"sampling.py": helper, "custom.py": "from sampling import *\n" + bot})

    def get_samples(*args):
        result = run_python(
            ROOT / "cli.py", "play", write_map(tmp_path, 16), "--bot=custom.py", *args, cwd=tmp_path
        )
        return [line for line in result.stdout.splitlines() if line.startswith("samples")]

    first, second = get_samples("--games", 2, "--seed", 4)
    assert get_samples("--seed", 5) == [second]
    assert len(set(re.findall(r"0\.\d+", first + second))) == 2 * 3 * 3  # games, phases, generators


@pytest.mark.parametrize(
    "source",
    [
        "os.chdir('data')\n" + format_bot("open('openings.py').close()"),
        format_bot("open('openings.py').close()", extra="def __init__(self): os.chdir('data')"),
        format_bot("iteration or os.chdir('data')"),
    ],
    ids=["import", "constructor", "step"],
)
def test_chdir_in_a_bot_does_not_redirect_output(source, cli, play_bot, write_files, tmp_path):
    write_files({"custom.py": source, "data/openings.py": ""})
    replays = parse_json(play_bot("custom.py", "--games", 2))["replays"]
    assert [(tmp_path / replay).is_file() for replay in replays] == [True, True]
    summary = parse_json(cli("match", "--map", "Short.toml", "--agent", "custom.py", "--games", 1, "--json"))
    page = tmp_path / summary["page"]
    links = re.findall(r'<a [^>]*href="(.*?)"', page.read_text())
    assert summary["results"][0]["failures"] == []
    assert links and all((page.parent / unquote(link)).is_file() for link in links)
    assert not (tmp_path / "data" / "replays").exists()


def test_chdir_in_an_option_breaks_no_other_path(cli, write_files, tmp_path):
    termination = "class Never(hbot.Termination):\n    def ends(self, running): return running.steps > 3\n"
    write_files({"first.py": "os.chdir('data')\n" + OPTION.format(""), "second.py": OPTION.format("")})
    write_files({"data/openings.py": "", "rule.py": termination})
    shutil.copytree(get_bundled_weights_directory("BuildMarines", "options"), tmp_path / "weights")
    write_map(tmp_path, 40)
    args = "--option BuildSCV=first.py --option ExpandArmy=second.py --weights weights --games 2 --json"
    assert (
        len(parse_json(cli("play", "Short.toml", *args.split(), "--set=termination=rule.py"))["scores"]) == 2
    )
    result = cli("options", "check", "BuildSCV=first.py", "--map", "Short.toml", "--games", 2)
    assert "bundled, learned" in result.stdout, result.stderr


PACKAGE_LAYOUTS = {
    "relative": {"bot/__init__.py": "", "bot/main.py": "from .values import COUNT\n"},
    "relative without init": {"bot/main.py": "from . import values\n"},
    "parent relative": {"bot/__init__.py": "", "bot/terran/main.py": "from ..values import COUNT\n"},
    "absolute": {"bot/__init__.py": "", "bot/main.py": "from bot.values import COUNT\n"},
    "named like its package": {"bot/bot.py": "from bot.values import COUNT\n"},
    "sibling named like the package": {"bot/bot.py": "COUNT = 1", "bot/main.py": "from bot import COUNT\n"},
    "imported by init": {
        "bot/__init__.py": "from .main import Custom",
        "bot/main.py": "from .values import COUNT\n",
    },
    "init itself": {"bot/__init__.py": "from .values import COUNT\n"},
    "project root": {"run.py": "", "shared/x.py": "", "bot/main.py": "import shared.x, values\n"},
    "stdlib package name": {
        "json/extra.py": "",
        "json/main.py": "from . import extra\nimport json.decoder\n",
    },
    "stdlib file name": {"random.py": "random.Random\n"},
    "unloaded stdlib file name": {"colorsys.py": "from colorsys import rgb_to_hls\n"},
}


@pytest.mark.parametrize("is_run_from_root", [True, False])
@pytest.mark.parametrize("layout", PACKAGE_LAYOUTS)
def test_a_bot_imports_its_own_modules(layout, is_run_from_root, play_bot, write_files, monkeypatch):
    sources = {"bot/values.py": "COUNT = 1"} | PACKAGE_LAYOUTS[layout]
    entry = list(sources)[-1]
    sources[entry] += format_bot()
    write_files({f"project/{name}": source for name, source in sources.items()})
    search_path = list(sys.path)
    if is_run_from_root:
        monkeypatch.chdir("project")
    assert parse_json(play_bot(entry if is_run_from_root else f"project/{entry}"))["agent"] == "Custom"
    assert sys.path == search_path and "bot" not in sys.modules and sys.modules["json"] is json


def test_the_leaf_class_plays_whether_defined_or_imported(play_bot, write_files):
    classes = format_bot(name="Base") + format_bot(name="Leaf", base="Base") + "Alias = Leaf\n"
    write_files({"classes.py": classes, "run.py": "from classes import *\nfrom hbot import HBot\n"})
    assert [parse_json(play_bot(spec))["agent"] for spec in ("classes.py", "run.py")] == ["Leaf", "Leaf"]
    assert parse_json(play_bot("run.py:Base"))["agent"] == "Base"


RUN_GAME = """from sc2 import maps
from sc2.data import Race
from sc2.main import run_game
from sc2.player import Bot
run_game(maps.get("Flat"), [Bot(Race.Terran, Custom("configured"))], realtime=False)
"""
NAMED_BOT = format_bot(extra="def __init__(self, name): self.agent_name = name")


@pytest.mark.parametrize("call", [RUN_GAME, "hbot.play(Custom('configured'), 'NoSuchMap')\n"])
def test_an_unguarded_script_plays_its_bot_and_not_its_game(call, play_bot, write_files):
    arguments = "import argparse\nargparse.ArgumentParser().parse_args()\n"
    write_files({"custom.py": arguments + NAMED_BOT + call + "raise AssertionError"})
    assert parse_json(play_bot("custom.py"))["agent"] == "configured"


def test_unguarded_helper_module_is_named_in_the_error(play_bot, write_files):
    write_files({"parent.py": NAMED_BOT + RUN_GAME, "custom.py": "import parent\n" + format_bot()})
    assert_single_line_error(play_bot("custom.py"), "parent.py:12", "__main__")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import planner\n" + format_bot("planner.select([])"), ("planner.py:4", "IndexError")),
        ("import planner\nplanner.select([])", ("planner.py:4", "loading it")),
        ("import malformed", ("malformed.py:4", "SyntaxError")),
        ("import sc2\n" + format_bot(base="sc2.BotAI"), ("custom.py:5", "before version 5", "sc2.bot_ai")),
        ("from sc2 import run_game", ("before version 5", "sc2.main")),
        ("from sc2.constants import SCV", ("before version 5", "sc2.ids")),
        (format_bot("self.known_enemy_units"), ("before version 5", "all_enemy_units")),
        ("from statistics import win_rate", ("statistics.py has the name of a library module",)),
    ],
)
def test_an_error_names_the_deepest_user_line_and_the_remedy(source, expected, play_bot, write_files):
    write_files({"planner.py": "def select(items): return random.choice(items)", "malformed.py": "def ("})
    write_files({"statistics.py": "win_rate = 1", "custom.py": source})
    assert_single_line_error(play_bot("custom.py"), *expected)


@pytest.mark.parametrize("statement", ["from util import NAME", "from bot.util import NAME"])
def test_two_files_keep_their_own_helpers_of_one_name(statement, write_files, tmp_path):
    from sc2.bot_ai import BotAI

    from hbot import plugins, user_imports

    for name in "ab":
        bot = f"{statement}\n" + format_bot(extra="agent_name = NAME")
        write_files({f"{name}/bot/util.py": f"NAME = {name!r}", f"{name}/bot/main.py": bot})
    with user_imports.isolate_modules():
        bots = [plugins.load_instance(str(tmp_path / name / "bot" / "main.py"), BotAI) for name in "aba"]
    assert [bot.agent_name for bot in bots] == list("aba")


def test_an_unsupported_action_stops_the_game_unless_allowed(cli, write_files, tmp_path):
    game_map = write_map(tmp_path, 24)
    action = "self.workers.first(AbilityId.EFFECT_SPRAY_TERRAN, self.start_location)"
    write_files(
        {"custom.py": "from sc2.ids.ability_id import AbilityId\n" + format_bot(f"iteration or {action}")}
    )
    play = "play", game_map, "--bot", "custom.py", "--games", 2
    match = "match", "--map", game_map, "--agent", "custom.py", "--games", 2
    failed_result = cli(*play)
    assert_single_line_error(failed_result, "EFFECT_SPRAY", "--allow-unsupported", "replay so far")
    assert "the bot raised" not in failed_result.stderr
    [result] = parse_json(cli(*match, "--json"))["results"]
    assert result["outcomes"] == [None, None] and "EFFECT_SPRAY" in result["failures"][0]["error"]

    play_summary = parse_json(cli(*play, "--allow-unsupported", "--json"))
    [result] = parse_json(cli(*match, "--allow-unsupported", "--json"))["results"]
    for summary in play_summary, result:
        assert summary["rejected_actions"] == {"EFFECT_SPRAY_TERRAN": 2}
        assert len(summary["outcomes"]) == 2 and set(summary["outcomes"]) <= {"Victory", "Defeat", "Tie"}
    for command in play, match:
        assert "Rejected actions: EFFECT_SPRAY_TERRAN 2" in cli(*command, "--allow-unsupported").stdout


@pytest.mark.skipif(sys.platform != "linux", reason="other systems reject such file names")
@pytest.mark.parametrize("name", [os.fsdecode(b"caf\xe9"), "red\x1b[31m"], ids=["latin-1", "escape"])
def test_file_names_and_agent_names_are_printed_safely(name, cli, write_files, tmp_path):
    game_map = write_map(tmp_path, 40, name=name)
    write_files(
        {f"{name}.py": format_bot(extra=f"agent_name = {name!r}"), f"{name}-op.py": OPTION.format("")}
    )
    for args in (
        ("play", game_map, "--bot", f"{name}.py", "--replays", name),
        ("match", "--map", game_map, "--agent", f"{name}.py", "--games", 1, "--replays", name),
        ("options", "new", "BuildSCV", "--out", f"{name}-new.py"),
        ("options", "check", f"BuildSCV={name}-op.py", "--map", game_map, "--games", 1),
    ):
        result = cli(*args)
        assert result.returncode == 0, result.stderr
        assert result.stdout.replace("\n", "").isprintable() and "crashed" not in result.stdout
    assert [load_replay(path).loops for path in Path(name).rglob("*.hbot")] == [40, 40]
