"""Resuming, and the precedence and validation of settings. The worker loop runs in this process."""

import json
import shutil
from pathlib import Path

import pytest

from hbot.training import checkpoint, metrics
from tests.helpers import ROOT, assert_single_line_error, write_map
from tests.training.inline_workers import use_inline_workers

CONFIG = """
num_eval_episodes = 1
num_evals = 1
variants = false
options = { num_envs = 2, num_steps = 4 }
controller = { total_timesteps = 16, num_envs = 2, num_steps = 8 }
flat = { total_timesteps = 16, num_envs = 2, num_steps = 8 }
fine_tuning = { total_timesteps = 8, num_envs = 1, num_steps = 8 }
"""
HDQN_ARGS = (
    "--agent hdqn --set total_timesteps=60 --set num_envs=2 --set num_evals=1 --set num_eval_episodes=1"
)


@pytest.fixture
def train(cli, tmp_path, monkeypatch):
    """Trains a map of two options. Budgets: 40 in its `training`, 16 in that of the option First."""
    use_inline_workers(monkeypatch)
    option_training = 'version = 2\ntraining = ["options.total_timesteps=16", "options.epochs=2"]'
    no_multiplier = ("budget_multiplier = 0.4", "")
    write_map(tmp_path, 160, no_multiplier, ("version = 2", option_training), base="BuildSCV", name="First")
    write_map(tmp_path, 160, no_multiplier, base="BuildSCV", name="Second")
    parent = (tmp_path / "Second.toml").read_text()
    (tmp_path / "Parent.toml").write_text(
        'options = ["First.toml", "Second.toml"]\ntraining = ["options.total_timesteps=40"]\n'
        + parent[: parent.index("[option]")]
        + parent[parent.index("[[units]]") :]
    )
    write_map(tmp_path, 160)
    (tmp_path / "quick.toml").write_text(CONFIG)

    def run(args="", task="Parent.toml", output_directory="run"):
        return cli("train", task, "--out", output_directory, *args.split())

    return run


def read_networks(result, directory="run"):
    assert result.returncode == 0, result.stderr
    return json.loads(Path(directory, "manifest.json").read_text())["networks"]


def read_step_counts(result, directory):
    assert result.returncode == 0, result.stderr
    return {record.stage: record.decisions for record in metrics.load(directory)}


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def get_option_settings(networks, key):
    return [networks[name]["settings"][key] for name in ("First", "Second")]


def test_option_map_training_overrides_its_parent_and_is_reproduced_by_settings_toml(train):
    networks = read_networks(train("--config quick.toml"))
    assert get_option_settings(networks, "total_timesteps") == [16, 40]
    assert get_option_settings(networks, "algorithm") == ["appo", "a3c"]
    repeated = read_networks(train("--config run/settings.toml", output_directory="again"), "again")
    assert [record["sha256"] for record in repeated.values()] == [
        record["sha256"] for record in networks.values()
    ]


def test_user_settings_override_option_map_training_and_survive_resume(train, tmp_path):
    args = "--config quick.toml --set options.total_timesteps=24 --set controller.algorithm=a3c"
    networks = read_networks(train(args))
    assert get_option_settings(networks, "total_timesteps") == [24, 24]
    assert networks["controller"]["settings"]["algorithm"] == "a3c"
    assert read_networks(train(f"{args} --resume")) == networks
    counts = read_step_counts(
        train("--resume --set per_option.second.options.total_timesteps=32"), tmp_path / "run"
    )
    assert counts == {"First": 24, "Second": 32, "controller": 16}


def test_setting_equal_to_the_option_maps_value_is_accepted(train):
    train("--config quick.toml", output_directory="start")
    result = train("--config quick.toml --weights start --only First --set options.total_timesteps=16")
    assert read_networks(result)["First"]["settings"]["total_timesteps"] == 16


def test_raised_budget_continues_a_finished_stage(train, tmp_path):
    train("--config quick.toml")
    for key, expected in [("controller", [16, 40, 48]), ("options", [48, 48, 48])]:
        counts = read_step_counts(train(f"--resume --set {key}.total_timesteps=48"), tmp_path / "run")
        assert list(counts.values()) == expected
    first_records = [record.decisions for record in metrics.load(tmp_path / "run") if record.stage == "First"]
    assert first_records == sorted(first_records)


def test_interrupted_stage_keeps_its_progress_while_an_earlier_stage_continues(train, tmp_path, monkeypatch):
    def interrupt_controller(logger, stage, step_count, score):
        observed.append((stage, step_count))
        if (stage, step_count) == ("controller", 32):
            raise KeyboardInterrupt

    observed = []
    monkeypatch.setattr(metrics.MetricsLogger, "sample_training_score", interrupt_controller)
    assert train("--config quick.toml --set controller.total_timesteps=48").returncode == 130
    assert_single_line_error(train("--resume --set termination=learned"), "termination cannot change")
    observed.clear()
    assert train("--resume --set options.total_timesteps=24").returncode == 0
    assert observed == [("First", 24), ("controller", 48)]


def test_tuning_is_repeated_after_the_controller_continues(train, tmp_path):
    task = "Short.toml"
    args = "--config quick.toml --set options.total_timesteps=8 --option BuildSupply=scripted"
    assert train(args, task).returncode == 0
    result = train("--resume --set controller.total_timesteps=32", task)
    assert read_networks(result)["controller"]["stage"] == "tuning"
    counts = read_step_counts(result, tmp_path / "run")
    assert (counts["controller"], counts["tuning (superseded)"], counts["tuning"]) == (32, 8, 8)


def test_flat_agent_continues(train, tmp_path):
    train("--agent flat --config quick.toml")
    assert read_step_counts(train("--resume --set flat.total_timesteps=32"), tmp_path / "run") == {"flat": 32}


def test_finished_version_1_run_continues(train, tmp_path):
    samples = ROOT / "tests" / "samples"
    run = shutil.copytree(samples / "run-version-1", tmp_path / "run")
    state = checkpoint.load(run, "BuildSCV") | {"finished": ["BuildSCV"]}
    del state["learner:BuildSCV"]
    checkpoint.save(run, "BuildSCV", state)
    shutil.copy(samples / "BuildSCV.toml", tmp_path)
    result = train("--resume --set options.total_timesteps=21000 --set num_eval_episodes=1", "BuildSCV.toml")
    assert read_step_counts(result, run) == {"BuildSCV": 8192 + 256}


def test_hdqn_stages_continue_independently(train):
    train(f"{HDQN_ARGS} --set learned_meta=true --set meta_total_timesteps=32", "Short.toml")
    assert_single_line_error(
        train("--resume --set total_timesteps=80 --set meta.learning_rate=0.1", "Short.toml"),
        "meta.learning_rate",
        "raise meta_total_timesteps",
    )
    for assignment, expected in [("total_timesteps=80", [80, 32]), ("meta_total_timesteps=64", [80, 64])]:
        manifest_metrics = read_networks(train(f"--resume --set {assignment}", "Short.toml"))["hdqn"][
            "figures"
        ]
        assert list(manifest_metrics["stage_steps"].values()) == expected


@pytest.mark.parametrize(
    ("task", "args", "rejected_args"),
    [
        (
            "Parent.toml",
            "--config quick.toml",
            [
                "--set controller.total_timesteps=64 --set lstm=true",
                "--set options.total_timesteps=64 --set convolutional=true",
                "--set options.total_timesteps=64 --set controller.learning_rate=0.1",
                "--set random_options=true",
                "--set options.total_timesteps=8",
                "--set flat.total_timesteps=64",
                "--only First",
                "--option First=scripted",
                "--backend sc2",
            ],
        ),
        (
            "Short.toml",
            HDQN_ARGS,
            ["--set q.learning_rate=0.1", "--set total_timesteps=90 --set q.optimizer=rmsprop"],
        ),
        (
            "StochasticMDP",
            "--set total_timesteps=64",
            ["--set epsilon=0.5", "--set total_timesteps=128 --set meta.optimizer=rmsprop"],
        ),
        (
            "Montezuma",
            "--agent a3c --set a3c.total_timesteps=16 --set a3c.num_envs=1 --set num_eval_episodes=1 "
            "--set game.max_episode_steps=5",
            ["--set a3c.learning_rate=0.1", "--set a3c.total_timesteps=32 --set network.width=8"],
        ),
    ],
)
def test_ineffective_change_on_resume_is_rejected_and_writes_nothing(
    train, tmp_path, task, args, rejected_args
):
    if task == "Montezuma":
        pytest.importorskip("ale_py")
    assert train(args, task).returncode == 0
    original_files = read_files(tmp_path / "run")
    for extra_args in [*rejected_args, "--seed 5", "--weights run"]:
        flag, value = extra_args.split()[-2:]
        assert_single_line_error(
            train(f"--resume {extra_args}", task), value.partition("=")[0] if flag == "--set" else flag
        )
        assert read_files(tmp_path / "run") == original_files
    assert train(f"{args} --resume --seed 0", task).returncode == 0


@pytest.mark.parametrize(
    ("task", "args", "expected"),
    [
        ("BuildSCV", "--set lstm=true", "lstm"),
        ("BuildSCV", "--set micro.learning_rate=0.1", "micro.learning_rate"),
        ("BuildSCV", "--set options.clip_range=0.1", "algorithm=appo"),
        ("BuildSCV", "--set per_option.Other.reward_on_order=true", "no such option"),
        ("MoveToBeacon", "--set convolutional=true", "convolutional"),
        ("BuildMarines", "--set deliberation_cost=1", "termination=learned"),
        ("BuildMarines", "--only BuildSCV --set convolutional=true", "from_scratch=true"),
        ("BuildMarines", "--only controller --option BuildSupply=scripted", "tuning"),
        ("BuildMarines", "--agent flat --set controller.learning_rate=0.1", "controller.learning_rate"),
        ("BuildMarines", "--agent hdqn --set meta_total_timesteps=5", "learned_meta=true"),
        ("BuildMarines", "--agent hdqn --workers 2", "one process"),
        ("StochasticMDP", "--set dqn.per_beta=1", "per_alpha"),
        ("StochasticMDP", "--backend sim", "--backend"),
        ("Montezuma", "--workers 2", "one process"),
    ],
)
def test_ineffective_setting_or_flag_is_rejected(cli, tmp_path, task, args, expected):
    assert_single_line_error(cli("train", task, *args.split()), expected)
    assert not list(tmp_path.iterdir())


def test_unused_keys_of_a_config_file_are_reported(train, caplog):
    assert train("--config quick.toml").returncode == 0
    assert "flat.total_timesteps" in caplog.text
    assert "controller.total_timesteps" not in caplog.text


@pytest.mark.parametrize(
    ("task", "args"),
    [
        (
            "Parent.toml",
            "--config quick.toml --set options.learning_rate=10 --set options.critic_lr_multiplier=1e6",
        ),
        (
            "Parent.toml",
            "--config quick.toml --set controller.learning_rate=10 --set controller.critic_lr_multiplier=1e6",
        ),
        ("Parent.toml", "--config quick.toml --set options.reward_scale=1e6 --set options.vf_coef=1e6"),
        (
            "StochasticMDP",
            "--set total_timesteps=1500 --set dqn.learning_rate=10 --set dqn.max_grad_norm=1e30",
        ),
    ],
)
def test_largest_accepted_values_train_or_report_divergence(train, task, args):
    result = train(args, task)
    assert result.returncode == 0 or "diverged" in result.stderr.splitlines()[-1]
