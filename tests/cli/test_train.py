"""Training through the command line, on budgets of seconds."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from hbot.training import checkpoint, metrics
from tests.helpers import ROOT, assert_single_line_error, get_environment, write_map

QUICK_CONFIG = """
num_eval_episodes = 1
num_evals = 1
variants = false
options = { total_timesteps = 64, num_envs = 4 }
controller = { total_timesteps = 64, num_envs = 4, num_steps = 16 }
flat = { total_timesteps = 32, num_envs = 2, num_steps = 16, minibatches = 2 }
fine_tuning = { total_timesteps = 16, num_envs = 2, num_steps = 8 }
"""
USER_TERMINATION = """
import hbot

class ThreeSteps(hbot.Termination):
    def ends(self, running, rng):
        return running.steps >= 3
"""


@pytest.fixture
def short_map(tmp_path):
    return write_map(tmp_path, 400)


@pytest.fixture
def train(cli, tmp_path, short_map):
    (tmp_path / "quick.toml").write_bytes(("\ufeff" + QUICK_CONFIG.replace("\n", "\r\n")).encode())

    def run(*args):
        result = cli("train", short_map, "--out", "run", "--config", "quick.toml", "--workers", 1, *args)
        assert result.returncode == 0, result.stderr
        return json.loads((tmp_path / "run" / "manifest.json").read_text())["networks"]

    return run


def get_mean_score(cli, *args):
    result = cli("play", *args, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["mean"]


def test_option_learns_its_map_and_report_plots_it(cli, tmp_path):
    assert (
        cli(
            "train", "AssignSCV", "--set", "options.total_timesteps=20000", "--set", "num_eval_episodes=8"
        ).returncode
        == 0
    )
    trained_score = get_mean_score(cli, "AssignSCV", "--weights", "runs/AssignSCV", "--games", 10)
    assert trained_score > 1.3 * get_mean_score(cli, "AssignSCV", "--set", "options=random", "--games", 10)
    assert "AssignSCV" in cli("report", "runs/AssignSCV").stdout
    assert (tmp_path / "report.png").read_bytes().startswith(b"\x89PNG")
    assert_single_line_error(cli("report", "runs/AssignSCV", "--out", "report.png"), "already exists")
    assert_single_line_error(cli("report", "runs"), "no metrics.csv")


def test_full_run_with_option_override_is_playable(train, cli, short_map, tmp_path):
    networks = train("--option", f"BuildSupply={ROOT / 'examples' / 'swap_option.py'}")
    assert len(networks) == 6
    assert networks["controller"]["stage"] == "tuning"
    assert "--option BuildSupply=swap_option.py" in networks["controller"]["command"]
    assert str(tmp_path) not in json.dumps(networks)
    assert get_mean_score(cli, short_map, "--weights", "run") >= 0
    assert_single_line_error(cli("train", short_map, "--out", "run"), "not empty")


def test_controller_trains_with_lstm_and_learned_termination(train, cli, short_map):
    networks = train(
        "--only",
        "controller",
        "--set",
        "lstm=true",
        "--set",
        "termination=learned",
        "--set",
        "reward_on_order=true",
    )
    assert (networks["controller"]["lstm"], networks["controller"]["termination"]) == (True, "learned")
    assert networks["BuildSCV"]["command"].startswith("hbot train BuildMarines")
    assert get_mean_score(cli, short_map, "--weights", "run") >= 0


def test_user_termination_is_trained_with_and_never_imported_by_the_manifest(train, cli, short_map, tmp_path):
    (tmp_path / "three_steps.py").write_text(USER_TERMINATION)
    train("--only", "controller", "--set", "termination=three_steps.py")
    assert_single_line_error(cli("play", short_map, "--weights", "run"), "--set termination=FILE")
    assert get_mean_score(cli, short_map, "--weights", "run", "--set", "termination=three_steps.py") >= 0


@pytest.mark.parametrize("convolutional", [False, True])
def test_flat_agent_trains_and_plays(convolutional, train, cli, short_map):
    networks = train("--agent", "flat", "--set", f"convolutional={convolutional}")
    assert (list(networks), networks["flat"]["convolutional"]) == (["flat"], convolutional)
    assert get_mean_score(cli, short_map, "--agent", "flat", "--weights", "run") >= 0


def test_hdqn_trains_resumes_and_plays_with_a_learned_meta_controller(cli, short_map, tmp_path):
    overrides = (
        "total_timesteps=400 q.learning_starts=100 meta_total_timesteps=600 num_envs=4 "
        "meta.learning_starts=100 learned_meta=true num_evals=1 num_eval_episodes=1"
    )
    flags = [arg for override in overrides.split() for arg in ("--set", override)]
    assert cli("train", short_map, "--agent", "hdqn", "--out", "run", *flags).returncode == 0
    assert (
        cli("train", short_map, "--out", "run", "--resume", "--set", "meta_total_timesteps=1200").returncode
        == 0
    )
    assert json.loads((tmp_path / "run" / "manifest.json").read_text())["networks"]["hdqn"]["steps"] >= 1600
    assert get_mean_score(cli, short_map, "--agent", "hdqn", "--weights", "run") >= 0


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ("--agent scripted", "unknown agent to train"),
        ("--only Depots", "unknown stage 'Depots'"),
        ("--set controller.gamma=2", "gamma must be from 0 to 1"),
        ("--set controller.speed=2", "unknown setting 'speed'"),
        ("--set controller.rate=0.1", "unknown setting 'rate'"),
        ("--config paper", "unknown preset"),
        ("--option BuildSupply=x.py", "x.py is not a file"),
        ("--resume", "--resume needs --out"),
        ("--backend sc2", "not installed"),
        ("--agent flat --only flat", "--only does not apply"),
    ],
)
def test_invalid_request_exits_with_single_line_error_and_writes_nothing(args, expected, cli, tmp_path):
    assert_single_line_error(cli("train", "BuildMarines", *args.split()), expected)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.fixture
def active_run(tmp_path, request):
    """Yield the process of a long run that has saved weights, and its `request.param` workers."""
    args = "train BuildSCV --out run --seed 7 --set options.total_timesteps=1e9".split()
    args += ["--set", "num_eval_episodes=1", "--workers", str(getattr(request, "param", 1))]
    command = [sys.executable, ROOT / "cli.py", *args, "--set", "num_evals=4000000"]
    options = {"cwd": tmp_path, "env": get_environment(), "stderr": subprocess.PIPE, "text": True}
    interruptible = {"process_group": 0, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command, **options, **interruptible) as process:
        try:
            while not (tmp_path / "run" / "manifest.json").exists():
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.1)
            children = psutil.Process(process.pid).children()
            yield process, [child for child in children if "spawn_main" in " ".join(child.cmdline())]
        finally:
            process.kill()


@pytest.mark.parametrize("active_run", [2], indirect=True)
def test_ctrl_c_stops_workers_and_leaves_a_resumable_run(active_run, cli, tmp_path):
    process, workers = active_run
    os.killpg(process.pid, signal.SIGINT)
    stderr = process.stderr.read()
    assert (process.wait(), stderr.splitlines()[-1], "Traceback" in stderr) == (
        130,
        "hbot: interrupted",
        False,
    )
    assert workers
    assert not any(worker.is_running() for worker in workers)
    assert not list((tmp_path / "run").glob(".*"))

    step_count = int(checkpoint.load(tmp_path / "run", "BuildSCV")["learner:BuildSCV"]["counts"][1])
    resumed = cli(
        "train", "BuildSCV", "--out", "run", "--resume", "--set", f"options.total_timesteps={4 * step_count}"
    )
    assert resumed.returncode == 0, resumed.stderr
    assert 0 < step_count < metrics.load(tmp_path / "run")[-1].decisions
    assert "--seed 7" in (tmp_path / "run" / "manifest.json").read_text()


def test_dead_worker_is_reported(active_run):
    process, workers = active_run
    workers[0].kill()
    assert "a training worker died" in process.stderr.read()
    assert process.wait() == 1


def test_workers_do_not_outlive_a_killed_run(active_run):
    process, workers = active_run
    process.kill()
    deadline = time.monotonic() + 60
    while live_workers := [
        worker for worker in workers if worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE
    ]:
        assert time.monotonic() < deadline, live_workers
        time.sleep(0.1)
