"""`hbot train --seeds`, and the repeatability of a run with one worker."""

from itertools import islice

import pytest

import hbot
from hbot.rl import a3c
from hbot.rl.weights import Weights
from hbot.training import metrics, seed_sweep
from tests.helpers import assert_single_line_error, write_map
from tests.training.inline_workers import InlineWorkers, use_inline_workers

TRAIN_MDP = ("train", "StochasticMDP", "--agent", "dqn", "--out", "sweep")
BUDGET = ("--set", "total_timesteps=64")


@pytest.mark.parametrize(
    ("text", "first_seed", "expected"),
    [("3", None, [0, 1, 2]), ("2", 7, [7, 8]), ("9, 1,4-6", None, [9, 1, 4, 5, 6]), ("3-3", None, [3])],
)
def test_seeds_are_a_count_or_a_list(text, first_seed, expected):
    assert seed_sweep.parse_seeds(text, first_seed) == expected


@pytest.mark.parametrize(
    ("text", "first_seed"),
    [("0", None), ("", None), ("1,", None), ("5-1", None), ("1,1", None), ("0-9999999999", None), ("1,2", 0)],
)
def test_invalid_seeds_are_rejected(text, first_seed):
    with pytest.raises(hbot.HbotError, match="--seeds"):
        seed_sweep.parse_seeds(text, first_seed)


def test_each_seed_has_a_run_and_resuming_adds_seeds(cli, tmp_path):
    assert_single_line_error(cli(*TRAIN_MDP, "--seeds", "2", "--resume"), "existing run")
    assert cli(*TRAIN_MDP, "--seeds", "2", "--set", "missing=1").returncode
    assert not (tmp_path / "sweep").exists()
    assert "hbot report sweep" in cli(*TRAIN_MDP, *BUDGET, "--seeds", "4,10").stdout
    assert_single_line_error(cli(*TRAIN_MDP, *BUDGET, "--seeds", "2"), "not empty")
    assert_single_line_error(cli(*TRAIN_MDP, "--seeds", "4,5", "--resume"), "seed 5", "total_timesteps")
    assert cli(*TRAIN_MDP, *BUDGET, "--seeds", "4,5", "--resume").returncode == 0
    runs = seed_sweep.list_run_directories(tmp_path / "sweep")
    assert [Weights(run).get_metadata("dqn")["seed"] for run in runs] == [4, 5, 10]
    assert "sweep dqn 3" in " ".join(cli("report", "sweep").stdout.split())


def test_one_worker_repeats_exactly_whenever_the_parent_polls(tmp_path, monkeypatch):
    class FastWorkers(InlineWorkers):
        def receive_values(self, timeout):
            return list(islice(self.rollouts, 3))

    use_inline_workers(monkeypatch)
    path, results = write_map(tmp_path, 160, base="MoveToBeacon"), []
    micro = {"total_timesteps": 160, "num_envs": 2, "num_steps": 8, "learning_rate": 0.05}
    for workers_class in (InlineWorkers, FastWorkers):
        monkeypatch.setattr(a3c, "Workers", workers_class)
        run = hbot.train(
            path,
            output_directory=tmp_path / workers_class.__name__,
            workers=1,
            settings={"micro": micro, "num_evals": 4, "num_eval_episodes": 4},
        )
        validations = [record for record in metrics.load(run) if record.kind == metrics.VALIDATION]
        assert [record.decisions for record in validations] == [48, 80, 128, 160]
        weight_files = [file.read_bytes() for file in run.glob("Short-*.pt")]
        results.append(([record.score for record in validations], weight_files))
    assert results[0] == results[1]
