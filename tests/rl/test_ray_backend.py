import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from hbot.training import metrics
from tests.helpers import ROOT, get_environment, run_python

os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # Binds the nodes to the loopback address.
os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112  # Otherwise concurrent tests starve the workers.
pytest.importorskip("ray", reason="Ray is an extra: pip install ray")

TIMESTEPS = 4096
TRAIN_ARGS = (
    f"train AssignSCV --out run --set options.total_timesteps={TIMESTEPS} --set num_eval_episodes=4".split()
)


def test_local_ray_trains_option(tmp_path):
    process = run_python(ROOT / "cli.py", *TRAIN_ARGS, "--ray", "local", "--workers", 1, cwd=tmp_path)
    assert process.returncode == 0, process.stderr
    assert metrics.load(tmp_path / "run")[-1].score > 280


def test_training_finishes_after_node_is_killed(tmp_path):
    # A process that has held Ray's client crashes when it forks, as later tests do.
    process = run_python("-m", "tests.rl.test_ray_backend", tmp_path, cwd=ROOT)
    assert process.returncode == 0, process.stderr
    assert metrics.load(tmp_path / "run")[-1].decisions >= TIMESTEPS


def train_and_kill_node(directory):
    from ray.cluster_utils import Cluster

    node_args = {"num_cpus": 1, "object_store_memory": 100 << 20}
    cluster = Cluster(initialize_head=True, head_node_args=node_args | {"include_dashboard": False})
    try:
        assert cluster.address.startswith("127.0.0.1:")
        worker_node = cluster.add_node(**node_args)
        command = [sys.executable, ROOT / "cli.py", *TRAIN_ARGS, "--ray", cluster.address]
        with subprocess.Popen(command, cwd=directory, env=get_environment()) as process:
            while not (directory / "run" / "manifest.json").exists():
                assert process.poll() is None
                time.sleep(0.02)
            cluster.remove_node(worker_node, allow_graceful=False)
            assert process.poll() is None
        assert process.returncode == 0
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    train_and_kill_node(Path(sys.argv[1]))
