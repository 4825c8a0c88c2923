import subprocess
import sys
from pathlib import Path

import pytest

from hbot.errors import HbotError
from hbot.training.run_directory import claim_run_directory
from tests.helpers import assert_single_line_error, get_environment

LOCK_HOLDER = """
import sys
from pathlib import Path
from hbot.training.run_directory import claim_run_directory
with claim_run_directory(None, Path("runs/Map"), False):
    print("locked", flush=True)
    sys.stdin.read()
"""


def test_concurrent_runs_get_distinct_directories_and_empty_ones_are_removed(tmp_path):
    default = tmp_path / "runs" / "raid.v2"
    with (
        claim_run_directory(None, default, False) as first,
        claim_run_directory(None, default, False) as second,
    ):
        assert (first.name, second.name) == ("raid.v2", "raid.v2-2")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("flags", [(), ("--resume",)])
@pytest.mark.parametrize("task", ["BuildSCV", "StochasticMDP", "Montezuma"])
def test_directory_in_use_is_rejected_under_any_path(cli, tmp_path, task, flags):
    with claim_run_directory(Path("run"), Path("unused"), False) as directory:
        (directory / "checkpoint.pt").touch()
        (tmp_path / "link").symlink_to(directory)
        assert_single_line_error(cli("train", task, "--out", "link", *flags), "in use")
    assert [path.name for path in directory.iterdir()] == ["checkpoint.pt"]


def test_killed_process_releases_its_directory(tmp_path):
    directory = tmp_path / "runs" / "Map"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-c", LOCK_HOLDER], cwd=tmp_path, env=get_environment(), **pipes
    ) as holder:
        assert holder.stdout.readline().strip() == b"locked"
        with pytest.raises(HbotError, match="in use"), claim_run_directory(directory, directory, False):
            pass
        holder.kill()
    with claim_run_directory(None, directory, False) as claimed:
        assert claimed == directory


def test_rejected_run_removes_only_the_directories_that_it_created(cli, tmp_path):
    (tmp_path / "existing").mkdir()
    for flags in ((), ("--out", "existing"), ("--out", "existing/a/b")):
        assert_single_line_error(cli("train", "StochasticMDP", "--set", "num_envs=0", *flags), "num_envs")
    assert list(tmp_path.rglob("*")) == [tmp_path / "existing"]


def test_chdir_in_user_code_does_not_move_the_run(cli, tmp_path, monkeypatch):
    from hbot.experiments import mdp

    def train_after_chdir(request, on_progress, train=mdp.train):
        monkeypatch.chdir(tmp_path / "other")
        train(request, on_progress)

    (tmp_path / "other").mkdir()
    monkeypatch.setattr(mdp, "train", train_after_chdir)
    assert (
        "--weights runs/StochasticMDP" in cli("train", "StochasticMDP", "--set", "total_timesteps=64").stdout
    )
    assert (tmp_path / "runs" / "StochasticMDP" / "manifest.json").is_file()
    assert not list((tmp_path / "other").iterdir())
