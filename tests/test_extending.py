"""docs/extending.md shows the example files as they are, and its commands run."""

import json
import re
import shlex
import shutil

import pytest

from hbot.replay.format import load_replay
from tests.helpers import ROOT, assert_single_line_error
from tests.test_tutorial import save_tutorial_files  # noqa: F401

PAGE = (ROOT / "docs" / "extending.md").read_text()
EXAMPLES = ROOT / "examples" / "extending"
PLAY_ARGS, TRAIN_ARGS, EVALUATE_ARGS = map(shlex.split, re.findall(r"^hbot (.+)$", PAGE, re.MULTILINE))


@pytest.fixture(autouse=True)
def copy_examples(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "examples" / "extending")


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)
def test_page_shows_each_example_in_under_40_lines(path):
    assert path.read_text() in PAGE
    assert len(path.read_text().splitlines()) < 40


def test_controller_attacks_with_the_new_option_while_the_economy_runs(cli, tmp_path):
    result = json.loads(cli(*PLAY_ARGS, "--json").stdout)
    replay = load_replay(tmp_path / result["replays"][0])
    assert replay.players[0].options[-1]["name"] == "Attack"
    assert any(
        decision["choice"] == len(replay.players[0].options) for decision in replay.players[0].decisions
    )
    assert result["mean"] >= 135


def test_policy_and_encoder_train_and_are_never_loaded_unasked(cli, tmp_path):
    budget = ["total_timesteps=64", "num_envs=4", "num_steps=16"]
    settings = [f"--set={stage}.{setting}" for stage in ("micro", "controller") for setting in budget]
    result = cli(*TRAIN_ARGS, *settings, "--set=num_eval_episodes=1", "--workers=1")
    assert result.returncode == 0, result.stderr
    metadata = json.loads((tmp_path / "runs" / "custom" / "manifest.json").read_text())["networks"][
        "controller"
    ]
    assert (metadata["policy"], metadata["encoder"]) == ("TanhPolicy", "HealthEncoder")
    assert metadata["options"] == ["Collect", "Fight"]
    assert {"Zergling.count", "wounded_marines"} < set(metadata["features"])

    assert len(json.loads(cli(*EVALUATE_ARGS, "--games=3", "--json").stdout)["scores"]) == 3
    assert_single_line_error(cli(*EVALUATE_ARGS[:4]), "TanhPolicy", "--policy")
    assert_single_line_error(cli(*EVALUATE_ARGS[:6]), "HealthEncoder", "--encoder")
