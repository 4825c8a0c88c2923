import contextlib
import html
import io
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock
from urllib.parse import unquote

import pytest
from torch import nn

import hbot
from hbot.cli import main
from hbot.evaluation import estimates
from hbot.evaluation.matches import match_statistics
from hbot.evaluation.matches.participants import parse_participant
from hbot.replay.format import load_replay
from hbot.rl import processes, weights

requires_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and process groups")
SHORT_MAP_ARGS = ("--map", "BuildSCV")
BOT_TEMPLATE = """import os, signal, subprocess, sys, time
from pathlib import Path
from sc2.bot_ai import BotAI
from sc2.ids.unit_typeid import UnitTypeId

class Bot(BotAI):
    async def on_step(self, iteration):
        print("noise")
        if iteration == 0:
            self.townhalls[0].train(UnitTypeId.SCV)
        if self.state.game_loop == 400:
            {}
"""
START_SUBPROCESS = "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(99)']).pid"
BLOCK_WITH_SUBPROCESS = (
    f"Path(__file__ + '.pids').write_text('%d %d' % (os.getpid(), {START_SUBPROCESS})); time.sleep(99)"
)
FAULTS = {
    "raises": "1 / 0",
    "exits": "sys.exit(3)",
    "dies": "os.kill(os.getpid(), signal.SIGKILL)",
    "hangs": "time.sleep(99)",
    "ignores_sigterm": f"signal.signal(signal.SIGTERM, signal.SIG_IGN); {BLOCK_WITH_SUBPROCESS}",
    "monkeypatches": "BotAI.townhalls = property(None); 1 / 0",
    "syntax_error": "def (",
}


def run_match(*arguments):
    stdout, stderr = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["hbot", "match", *map(str, arguments)]),
        contextlib.redirect_stdout(stdout),
        contextlib.redirect_stderr(stderr),
        pytest.raises(SystemExit) as exit_info,
    ):
        main()
    return exit_info.value.code or 0, stdout.getvalue(), stderr.getvalue()


def write_bot_file(path, fault="pass"):
    path.write_text(BOT_TEMPLATE.format(fault))
    return path


def wait_until(condition, timeout=90):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def assert_processes_exited(pids):
    def is_running(pid):
        state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
        return state.strip()[:1] not in ("", "Z")

    assert len(pids) == 2
    wait_until(lambda: not any(map(is_running, pids)), 5)


@pytest.fixture(scope="module")
def fault_results(tmp_path_factory):
    directory = tmp_path_factory.mktemp("faulty")
    agents = [f"--agent={write_bot_file(directory / f'{name}.py', fault)}" for name, fault in FAULTS.items()]
    flags = "--games", 1, "--timeout", 2, "--workers", 3, "--replays", directory, "--json"
    exit_code, stdout, _ = run_match(*SHORT_MAP_ARGS, *agents, "--agent", "scripted", *flags)
    assert exit_code == 0
    return {Path(result["agent"]).stem: result for result in json.loads(stdout)["results"]}


def test_every_agent_plays_every_map_on_the_same_seeds(tmp_path):
    arguments = *SHORT_MAP_ARGS, "--map", "expandarmy", "--agent", "random", "--agent", "Scripted"
    exit_code, stdout, _ = run_match(*arguments, "--games", 2, "--seed", 5, "--replays", tmp_path, "--json")
    report = json.loads(stdout)
    pairs = [(name, agent) for name in ("BuildSCV", "ExpandArmy") for agent in ("random", "scripted")]
    assert exit_code == 0 and [(result["map"], result["agent"]) for result in report["results"]] == pairs
    for result in report["results"]:
        replays = [load_replay(Path(path)) for path in result["replays"]]
        assert [(replay.seed, replay.players[0].score) for replay in replays] == list(
            zip((5, 6), result["scores"], strict=True)
        )

    random, scripted, *_ = report["results"]
    single_games = [
        hbot.play(hbot.HBot("BuildSCV", agent="random"), "BuildSCV", seed=seed, backend="sim")
        for seed in (5, 6)
    ]
    assert random["scores"] == [game.score for game in single_games]
    difference = report["differences"][0]
    assert (difference["agent"], difference["against"], difference["played_on"]) == (
        "scripted",
        "random",
        "simulator",
    )
    assert (
        difference["mean"] == scripted["mean"] - random["mean"]
        and difference["won"] + difference["tied"] + difference["lost"] == 2
    )

    page = Path(report["page"])
    links = {page.parent / unquote(link) for link in re.findall(r'<a [^>]*href="(.*?)"', page.read_text())}
    assert len(links) == 16 and links == set(page.parent.glob("*/*"))
    assert all('href="../index.html"' in link.read_text() for link in links if link.suffix == ".html")


@requires_posix
@pytest.mark.parametrize(
    ("name", "failure_type", "expected_text", "score", "has_replay"),
    [
        ("raises", "crashed", "raises.py:12: the bot raised ZeroDivisionError", 1, True),
        ("exits", "crashed", "SystemExit: 3", 1, True),
        ("dies", "crashed", "was killed", 1, False),
        ("hangs", "hung", "hangs.py:12", 1, True),
        ("ignores_sigterm", "hung", "no progress for 2 s", 1, False),
        ("syntax_error", "crashed", "SyntaxError", 0, False),
    ],
)
def test_failure_is_reported_as_the_game_result(
    fault_results, name, failure_type, expected_text, score, has_replay
):
    [failure], [replay] = fault_results[name]["failures"], fault_results[name]["replays"]
    assert (failure["kind"], fault_results[name]["scores"], bool(replay)) == (
        failure_type,
        [score],
        has_replay,
    )
    assert expected_text in failure["error"]
    assert not replay or load_replay(Path(replay)).error


@requires_posix
def test_failures_affect_no_other_game_and_leave_no_process(fault_results):
    assert fault_results["scripted"]["failures"] == [] and fault_results["scripted"]["scores"][0] >= 3
    assert_processes_exited(Path(fault_results["ignores_sigterm"]["agent"] + ".pids").read_text().split())


@pytest.mark.usefixtures("spawned_workers")
def test_spawned_worker_is_reused_for_its_matchup(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "SUPPORTS_FORK", False)
    bot = write_bot_file(tmp_path / "bot.py", "Path(__file__).with_name(f'{os.getpid()}.pid').touch()")
    _, stdout, _ = run_match(
        *SHORT_MAP_ARGS, "--agent", bot, "--games", 2, "--workers", 1, "--replays", tmp_path, "--json"
    )
    assert json.loads(stdout)["results"][0]["scores"] == [1, 1]
    assert len(list(tmp_path.glob("*.pid"))) == 1


@requires_posix
def test_names_are_escaped_and_earlier_match_is_not_overwritten(tmp_path):
    (tmp_path / "match").mkdir()
    name = "<img src=x>[red]#?\x1b[2J"
    bot = write_bot_file(tmp_path / f"{name}.py", f"raise ValueError({name!r})")
    exit_code, stdout, _ = run_match(
        *SHORT_MAP_ARGS, "--agent", "scripted", "--agent", bot, "--games", 2, "--replays", tmp_path
    )
    assert exit_code == 0 and "BuildSCV (simulator), 2 games each" in stdout and "crashed on seed 1" in stdout
    assert "<img src=x>[red]#? [2J" in stdout and "\x1b" not in stdout and "noise" not in stdout
    page = (tmp_path / "match-2" / "index.html").read_text()
    assert "<img" not in page and html.escape("<img src=x>[red]") in page


@requires_posix
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGKILL"])
def test_no_worker_outlives_the_match(tmp_path, signal_name):
    bot, pids = write_bot_file(tmp_path / "bot.py", BLOCK_WITH_SUBPROCESS), tmp_path / "bot.py.pids"
    command = [
        sys.executable,
        Path(hbot.__file__).parent.parent / "cli.py",
        "match",
        *SHORT_MAP_ARGS,
        "--agent",
        bot,
    ]
    process = subprocess.Popen(
        [*command, "--workers", "1"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job ignores it.
    )
    try:
        wait_until(lambda: pids.exists() and pids.read_text())
    finally:
        os.killpg(process.pid, getattr(signal, signal_name))
    stderr = process.communicate(timeout=20)[1]
    assert_processes_exited(pids.read_text().split())
    assert "Traceback" not in stderr and (signal_name == "SIGKILL" or process.returncode == 130)


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        (("--agent", "nobody"), "unknown agent 'nobody'"),
        (("--agent", "random", "--agent", "RANDOM"), "given twice"),
        (("--agent", Path(__file__).parent), "no weights in"),
        (("--map", "Nowhere"), "unknown map"),
        (("--map", "Montezuma"), "StarCraft maps"),
        (("--games", 0), "--games"),
        (("--policy", "policy.py"), "--policy has no effect"),
    ],
)
def test_invalid_argument_prints_one_line_before_any_game(tmp_path, arguments, expected_text):
    exit_code, stdout, stderr = run_match(*arguments, "--replays", tmp_path)
    assert exit_code and (stdout, stderr.count("\n")) == ("", 1) and expected_text in stderr
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("network", "agent"), [("hdqn", "hdqn"), ("flat", "flat"), ("controller", "options")]
)
def test_weights_directory_selects_the_agent_by_network_name(tmp_path, network, agent):
    weights.save_weights(tmp_path, network, nn.Linear(1, 1), {})
    assert parse_participant(str(tmp_path))[1:3] == (agent, tmp_path)
    assert "cannot play BuildSCV" in run_match(*SHORT_MAP_ARGS, "--agent", tmp_path, "--replays", tmp_path)[2]


@pytest.mark.parametrize(
    ("degrees_of_freedom", "t"), [(1, 12.706), (2, 4.303), (5, 2.571), (30, 2.042), (1000, 1.962)]
)
def test_students_t_matches_the_tables(degrees_of_freedom, t):
    assert estimates.compute_critical_t(degrees_of_freedom) == pytest.approx(t, abs=1e-3)


def test_paired_difference_is_significant_when_intervals_overlap():
    first, second = mock.Mock(scores=[10, 20, 30]), mock.Mock(scores=[14, 25, 36])
    assert estimates.estimate_mean(first.scores).interval == pytest.approx((-4.841, 44.841), abs=1e-3)
    [difference] = match_statistics.compute_differences([first, second])
    assert difference.estimate.interval == pytest.approx((2.516, 7.484), abs=1e-3)
    assert (difference.win_tie_loss_counts, difference.verdict) == ((3, 0, 0), "better")


@pytest.mark.parametrize(
    ("deltas", "verdict"),
    [
        ([5], "too few games"),
        ([1, 1], "too few games"),
        ([1] * 6, "better"),
        ([0, 0], "same"),
        ([3, -1, 0], "too close to tell"),
        ([-5, -6, -5], "worse"),
    ],
)
def test_verdict_follows_the_interval(deltas, verdict):
    [difference] = match_statistics.compute_differences(
        [mock.Mock(scores=[0] * len(deltas)), mock.Mock(scores=deltas)]
    )
    assert difference.verdict == verdict
