import json
import re
import shlex

import pytest

from tests.helpers import ROOT

PAGE = (ROOT / "docs" / "tutorial.md").read_text()
SINGLE_OPTION_SECTIONS, HIERARCHY_SECTION = PAGE.split("## Add a hierarchy")


@pytest.fixture(autouse=True)
def save_tutorial_files(tmp_path):
    for name, text in re.findall(r"Save this as `(.+?)`.*?```\w+\n(.*?)```", PAGE, re.DOTALL):
        (tmp_path / name).write_text(text)


def parse_commands(section):
    return [shlex.split(line) for line in re.findall(r"^hbot (.+)$", section, re.MULTILINE)]


def test_tutorial_runs_as_written_and_learns(cli):
    means = []
    for arguments in parse_commands(SINGLE_OPTION_SECTIONS):
        result = cli(*arguments)
        assert result.returncode == 0, result.stderr
        means += map(float, re.findall(r"Mean of 3 games: (\S+)", result.stdout))
    random_mean, learned_mean, scripted_mean = means
    assert min(learned_mean, scripted_mean) > random_mean + 10


def test_hierarchy_section_trains_and_plays(cli, tmp_path):
    train_arguments, play_arguments = parse_commands(HIERARCHY_SECTION)
    budget = ["total_timesteps=64", "num_envs=4", "num_steps=16"]
    settings = [f"--set={stage}.{setting}" for stage in ("micro", "controller") for setting in budget]
    result = cli(*train_arguments, *settings, "--set=num_eval_episodes=1", "--workers=1")
    assert result.returncode == 0, result.stderr
    manifest = json.loads((tmp_path / "runs" / "hierarchy" / "manifest.json").read_text())
    assert set(manifest["networks"]) == {"Collect", "Fight", "controller"}
    result = cli(*play_arguments)
    assert "Mean of 3 games" in result.stdout, result.stderr
