import gc
import multiprocessing
import os
import sys
from types import SimpleNamespace

import pytest
import torch
from hypothesis import settings

from hbot.cli import main
from hbot.launcher import installation
from hbot.rl import processes
from tests.fork_server import use_fork_server

settings.register_profile("hbot", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("hbot")
torch.set_num_threads(1)
os.environ["OMP_NUM_THREADS"] = "1"  # For child processes, whose idle threads would spin on the other core.


def pytest_collection_finish():
    gc.freeze()  # A full collection walks every imported object, and frees none of them.


@pytest.fixture(scope="session", autouse=True)
def fork_server():
    with pytest.MonkeyPatch.context() as monkeypatch:
        use_fork_server(monkeypatch)
        yield


@pytest.fixture
def spawned_workers(monkeypatch):
    """Each worker starts a new interpreter, as it does outside the tests."""
    monkeypatch.setattr(processes, "multiprocessing", multiprocessing)


@pytest.fixture(autouse=True)
def no_real_game(monkeypatch):
    """On a machine that has StarCraft II, the tests still play the simulator."""
    monkeypatch.setattr(installation, "find_installation", lambda: None)


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs the command line in this process, in an empty directory."""
    monkeypatch.chdir(tmp_path)

    def run_cli(*args):
        monkeypatch.setattr(sys, "argv", ["hbot", *map(str, args)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        stdout, stderr = capsys.readouterr()
        return SimpleNamespace(returncode=exit_info.value.code or 0, stdout=stdout, stderr=stderr)

    return run_cli
