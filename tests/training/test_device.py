"""`--device`. The tests that train on a GPU are skipped without one."""

from importlib.util import find_spec

import pytest
import torch

import hbot
from hbot.rl.device import resolve_device
from hbot.rl.weights import Weights
from tests.helpers import assert_single_line_error, run_python, write_map

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
ATARI_SETTINGS = {"num_evals": 1, "game.max_episode_steps": 20}
ATARI_DQN_SETTINGS = ATARI_SETTINGS | {"dqn.learning_starts": 64, "dqn.buffer_size": 2000}


class GpuPolicy(hbot.Policy):
    supports_cuda = True

    def __init__(self, observation_space, action_space):
        super().__init__()
        self.actor = torch.nn.Linear(observation_space.shape[0], action_space.n)
        self.critic = torch.nn.Linear(observation_space.shape[0], 1)

    def compute_logits(self, obs):
        assert obs["features"].is_cuda or not torch.multiprocessing.parent_process()
        return self.actor(obs["features"])

    def predict_values(self, obs):
        return self.critic(obs["features"])[:, 0]


@pytest.mark.parametrize(
    ("name", "has_gpu", "expected"),
    [(None, True, "cpu"), ("cpu", True, "cpu"), ("auto", False, "cpu"), ("auto", True, "cuda")],
)
def test_resolve_device(monkeypatch, name, has_gpu, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_gpu)
    assert resolve_device(name).type == expected


@pytest.mark.parametrize(
    ("args", "has_gpu", "message"),
    [
        ("Montezuma", False, "needs an NVIDIA GPU"),
        ("MoveToBeacon", False, "needs an NVIDIA GPU"),
        ("BuildSCV --set convolutional=true", False, "needs an NVIDIA GPU"),
        ("BuildMarines --agent hdqn", False, "needs an NVIDIA GPU"),
        ("StochasticMDP", True, "only on the CPU"),
        ("BuildMarines --only controller", True, "only on the CPU"),
        ("MoveToBeacon --ray local", True, "does not apply with --ray"),
    ],
)
def test_unusable_cuda_is_rejected_before_writing(cli, monkeypatch, tmp_path, args, has_gpu, message):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_gpu)
    result = cli("train", *args.split(), "--device", "CUDA", "--out", "run")
    assert_single_line_error(result, "--device cuda", message)
    assert not list(tmp_path.glob("run/*"))


def test_auto_uses_cpu_for_learner_without_gpu_support(monkeypatch, tmp_path):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    run = hbot.train(
        "StochasticMDP", output_directory=tmp_path, device="auto", settings={"total_timesteps": 32}
    )
    assert "--device auto" in Weights(run).get_metadata("hdqn")["command"]
    with pytest.raises(hbot.HbotError, match="unknown device 'tpu'"):
        hbot.train("StochasticMDP", device="tpu")


@needs_gpu
@pytest.mark.parametrize(
    ("task", "budget_key", "flags", "settings"),
    [
        ("Montezuma", "total_timesteps", {"agent": "hdqn-cts"}, ATARI_DQN_SETTINGS),
        (
            "Montezuma",
            "total_timesteps",
            {"agent": "dqn", "config": "poster", "workers": 2},
            ATARI_DQN_SETTINGS,
        ),
        ("Montezuma", "a3c.total_timesteps", {"agent": "a3c-cts"}, ATARI_SETTINGS | {"a3c.num_envs": 2}),
        ("BuildSCV", "options.total_timesteps", {"config": "thesis"}, {"num_eval_episodes": 1}),
        ("BuildMarines", "total_timesteps", {"agent": "hdqn"}, {"q.learning_starts": 64, "num_evals": 1}),
        ("DefeatRoaches", "micro.total_timesteps", {}, {"micro.num_envs": 2}),
        ("MoveToBeacon", "micro.total_timesteps", {"policy": GpuPolicy}, {"micro.num_envs": 2}),
    ],
)
def test_gpu_run_resumes_on_either_device(tmp_path, task, budget_key, flags, settings):
    if task == "Montezuma" and not find_spec("ale_py"):
        pytest.skip("needs ale-py: pip install ale-py")
    task = task if task == "Montezuma" else write_map(tmp_path, 400, base=task)
    run = tmp_path / "run"
    hbot.train(task, output_directory=run, device="cuda", settings=settings | {budget_key: 400}, **flags)
    assert torch.cuda.max_memory_allocated() > 0
    flags = {name: value for name, value in flags.items() if name != "config"}
    for device, budget in (("cpu", 900), ("cuda", 1400)):
        hbot.train(
            task, output_directory=run, device=device, resume=True, settings={budget_key: budget}, **flags
        )
    source = (
        "import glob, torch; from pathlib import Path; from hbot.training import checkpoint;"
        "checkpoint.load(Path(), None); [torch.load(path) for path in glob.glob('*-*.pt')]"
    )
    result = run_python("-c", source, cwd=run, CUDA_VISIBLE_DEVICES="")
    assert result.returncode == 0, result.stderr
