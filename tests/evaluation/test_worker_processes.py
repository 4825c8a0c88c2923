import os
import pickle
import subprocess
import sys
import threading
import time

import psutil
import pytest

from hbot import plugins, user_imports
from hbot.errors import HbotError
from hbot.rl.pickling import serialize
from hbot.rl.processes import SUPPORTS_FORK, WorkerGroup, run_concurrently
from tests.helpers import get_environment

pytestmark = pytest.mark.usefixtures("spawned_workers")

UNGUARDED_SCRIPT = """
import torch
from hbot.rl.workers import SharedArray, Workers

print("script ran")
array, tensor = SharedArray(1), torch.zeros(1)

class Function:
    def __call__(self, rank):
        array.numpy()[0], tensor[0] = 7, 8
        yield rank

with Workers(Function(), 1) as workers:
    while not (values := workers.receive_values(1)):
        pass
print(values, array.numpy()[0], tensor.item())
"""
ORPHANING_SCRIPT = """
import os, time
from hbot.rl.processes import WorkerGroup

def sleep(parent):
    parent.send(os.getpid())
    time.sleep(99)

group = WorkerGroup()
print(group.start_worker(sleep).connection.recv(), flush=True)
os._exit(0)
"""
USER_FILE = """
import functools
{}

@functools.cache
def get_value():
    return helper_module.get_offset() + 1

class UserError(Exception):
    def get_value(self):
        return get_value()
"""


def receive_all(group):
    messages = []
    while group.workers:
        messages += group.receive_messages(1)
    return messages


def test_script_without_main_guard_runs_once_and_shares_memory(tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    command = [sys.executable, "script.py"]
    result = subprocess.run(command, cwd=tmp_path, env=get_environment(), capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("script ran\n[0] 7.0 8.0\n", "")


def test_worker_started_from_stdin_exits_with_its_parent():
    result = subprocess.run(  # It returns once the worker, too, has closed stdout.
        [sys.executable, "-"],
        input=ORPHANING_SCRIPT,
        env=get_environment(),
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert result.stderr == "" and int(result.stdout) != os.getpid()


@pytest.mark.parametrize("statement", ["import helper_module", "from . import helper_module"])
@pytest.mark.parametrize("is_unloaded", [False, True])
def test_class_from_user_file_reaches_worker(tmp_path, statement, is_unloaded):
    (directory := tmp_path / "my bot").mkdir()
    (directory / "helper_module.py").write_text("def get_offset(): return 41")
    (directory / "user.py").write_text(USER_FILE.format(statement))
    with user_imports.isolate_modules():
        instance = plugins.load_instance(str(directory / "user.py"), Exception)
        payload = serialize(instance)
    if is_unloaded:
        payload = serialize(instance)
    with WorkerGroup() as group:
        group.start_worker(lambda parent: parent.send(pickle.loads(payload).get_value()))
        assert receive_all(group) == [42]


def test_unpicklable_object_raises_hbot_error():
    with pytest.raises(HbotError, match=r"cannot send.*lock"):
        serialize(threading.Lock())


def raise_hbot_error(parent):
    raise HbotError("invalid map")


@pytest.mark.skipif(not SUPPORTS_FORK, reason="a spawned worker would import this module, and torch")
@pytest.mark.parametrize(
    ("target", "message"),
    [(raise_hbot_error, "invalid map"), (lambda parent: os._exit(3), "exited with status 3")],
)
def test_worker_failure_is_raised_and_other_workers_are_terminated(target, message):
    with pytest.raises(HbotError, match=message), WorkerGroup(fork=True) as group:
        pid = group.start_worker(lambda parent: time.sleep(99)).process.pid
        group.start_worker(target)
        receive_all(group)
    assert not psutil.pid_exists(pid)


def test_run_concurrently_waits_for_function(tmp_path):
    with run_concurrently((tmp_path / "done").touch):
        pass
    assert (tmp_path / "done").exists()
