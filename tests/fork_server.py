"""Child processes that start in milliseconds: a server that has imported torch and numba forks them.

Like a spawned process, such a child inherits none of the test's objects, and receives its target pickled.
"""

import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from multiprocessing.context import ForkServerProcess
from pathlib import Path
from types import SimpleNamespace

from hbot.rl import processes
from tests.helpers import get_environment, run_python

PRELOADED_MODULES = ["tests.fork_server_preload"]


class _Process(ForkServerProcess):
    """Has its parent's current environment variables, and not those that the server started with."""

    def __init__(self, *args, variables=None, **kwargs):
        super().__init__(*args, **kwargs)
        self._variables = dict(variables or os.environ)
        multiprocessing.set_forkserver_preload(PRELOADED_MODULES)

    def run(self):
        os.environ.clear()
        os.environ.update(self._variables)
        super().run()


def use_fork_server(monkeypatch):
    """Replace the spawn start method for hbot's workers."""
    if not processes.SUPPORTS_FORK:
        return
    contexts = {
        "fork": multiprocessing.get_context("fork"),
        "spawn": SimpleNamespace(Pipe=multiprocessing.Pipe, Process=_Process),
    }
    replacement = SimpleNamespace(**vars(multiprocessing) | {"get_context": contexts.get})
    monkeypatch.setattr(processes, "multiprocessing", replacement)


def run_preloaded(script, *args, cwd, **variables):
    """`run_python` for a script, in a test that does not depend on what the script imports at its start."""
    if not processes.SUPPORTS_FORK:
        return run_python(script, *args, cwd=cwd, **variables)
    argv = [str(arg) for arg in (script, *args)]
    with tempfile.TemporaryDirectory() as directory:
        output_paths = [Path(directory, name) for name in ("stdout", "stderr")]
        process = _Process(
            target=_run_script, args=(argv, cwd, output_paths), variables=get_environment(**variables)
        )
        process.start()
        process.join()
        return subprocess.CompletedProcess(argv, process.exitcode, *map(Path.read_text, output_paths))


def _run_script(argv, cwd, output_paths):
    for descriptor, path in enumerate(output_paths, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    os.chdir(cwd)
    sys.argv = argv
    sys.path.insert(0, str(Path(argv[0]).resolve().parent))
    runpy.run_path(argv[0], run_name="__main__")
