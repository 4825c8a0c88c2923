import csv
import dataclasses
import math

import pytest
import torch

from hbot.rl import weights
from hbot.rl.a3c_settings import A3CSettings
from hbot.training import checkpoint, curve_statistics, learning_curves, metrics, run_settings
from tests.helpers import assert_single_line_error


def write_run(directory, task, score):
    run_settings.save_settings(directory, task, dataclasses.asdict(A3CSettings()))
    logger = metrics.MetricsLogger(directory, [])
    logger.sample_training_score("flat", 5, math.nan)
    logger.add_score("flat", metrics.VALIDATION, 10, score)
    logger.save()
    logger.close()
    return directory


def test_only_runs_of_one_task_are_grouped(tmp_path):
    runs = [write_run(tmp_path / str(score), task, score) for task, score in (("A", 1), ("A", 3), ("B", 8))]
    groups = learning_curves.group_runs([(None, directory) for directory in runs])
    assert [row[2:4] for row in curve_statistics.iter_summary_rows(groups)] == [
        ("2", "2.0 (1.0 to 3.0)"),
        ("1", "8.0"),
    ]


def test_runs_of_different_races_are_not_grouped(tmp_path):
    for name, race in (("default", None), ("terran", "Terran"), ("zerg", "Zerg")):
        run_settings.save_settings(write_run(tmp_path / name, "Macro", 1), "Macro", {}, race)
    groups = learning_curves.group_runs([(None, directory) for directory in sorted(tmp_path.iterdir())])
    assert [len(runs) for runs in groups.values()] == [2, 1]


def test_report_counts_distinct_seeds_and_weights_them_equally(cli, tmp_path):
    for name, score in (("a", 0), ("b", 2), ("c", 7)):
        write_run(tmp_path / name, "A", score)
    network = torch.nn.Linear(1, 1)
    weights.save_weights(
        tmp_path / "a", "inherited", network, {"stage": None, "command": "hbot train A --seed 9"}
    )
    weights.save_weights(
        tmp_path / "a", "flat", network, {"stage": "flat", "command": "hbot train A --seed 1"}
    )
    checkpoint.save(tmp_path / "b", "A", {"record": {"seed": 1}})
    weights.save_weights(tmp_path / "c", "dqn", network, {"seed": 2})
    old_settings = tmp_path / "c" / run_settings.FILE_NAME
    old_settings.write_text(
        old_settings.read_text().replace('algorithm = "a3c"\n', "").replace("version = 2\n", "")
    )
    _, row, _ = cli("report", "a", "b", "c", tmp_path / "c").stdout.splitlines()
    assert "flat 2 4.0 (0.0 to 7.0)" in " ".join(row.split())


def test_report_writes_labeled_means_and_student_intervals_as_csv(cli, tmp_path):
    for name, task, score in (("a", "A", 1), ("lr=1", "B", 3), ("c", "A", 8)):
        write_run(tmp_path / name, task, score)
    result = cli("report", "=lr=2=a", "=lr=2=lr=1", "c", "--csv", "curves.csv", "--out", "curves.svg")
    assert "=lr=2 flat 2 2.0 (1.0 to 3.0) -10.71 to 14.71" in " ".join(result.stdout.split())
    _, *rows = csv.reader((tmp_path / "curves.csv").read_text().splitlines())
    assert rows[::2] == [  # The t quantile of one degree of freedom is 12.7062.
        ["'=lr=2", "flat", "validation", "10", "2", "2.0", "-10.7062", "14.7062", "1.0", "3.0"],
        ["c", "flat", "validation", "10", "1", "8.0", "", "", "8.0", "8.0"],
    ]
    assert_single_line_error(cli("report", "a", "--csv", "curves.csv"), "already exists")
    assert not (tmp_path / "report.png").exists()


def test_tensorboard_receives_scores(tmp_path):
    reader = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    events = reader.EventAccumulator(str(write_run(tmp_path, "A", 7) / "tensorboard")).Reload()
    assert [(event.step, event.value) for event in events.Scalars("flat/validation")] == [(10, 7)]
