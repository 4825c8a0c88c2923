"""Reading the learning curves of several runs, and grouping the runs that differ only in their seeds."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from hbot import file_io, migrations
from hbot.errors import HbotError
from hbot.file_io import flatten_table
from hbot.rl import weights
from hbot.rl.a3c_settings import infer_algorithm
from hbot.training import checkpoint, metrics, run_settings, seed_sweep
from hbot.training.metrics import MetricRecord


class RunCurves(NamedTuple):
    seed: int | Path  # The run's directory, if its files do not record the seed.
    records: list[MetricRecord]


Groups = dict[str, list[RunCurves]]  # By label.


def group_runs(labeled_directories: Sequence[tuple[str | None, Path]]) -> Groups:
    """Group by label, and unlabeled runs by settings. A directory of `hbot train --seeds` gives its runs."""
    groups: Groups = defaultdict(list)
    runs_by_settings: dict[str, list[tuple[str, RunCurves]]] = defaultdict(list)
    unique_runs = {
        (label, directory.resolve()): (directory, str(parent))
        for label, parent in labeled_directories
        for directory in _expand_directory(parent)
    }
    for (label, resolved_path), (directory, name) in unique_runs.items():
        records, seed = metrics.load(directory), _read_seed(directory)
        run = RunCurves(resolved_path if seed is None else seed, records)
        if label:
            groups[label].append(run)
        else:
            runs_by_settings[repr((_read_settings(directory), get_stage_titles([run])))].append((name, run))
    for named_runs in runs_by_settings.values():
        names, runs = zip(*named_runs, strict=True)
        base_label = names[0] + " and others" * (len(set(names)) > 1)
        labels = (f"{base_label} ({index})" if index > 1 else base_label for index in itertools.count(1))
        groups[next(label for label in labels if label not in groups)] = list(runs)
    if not any(run.records for runs in groups.values() for run in runs):
        raise HbotError("these runs have no scores yet; try again when they have trained a little")
    return dict(groups)


def _expand_directory(directory: Path) -> list[Path]:
    """A seed that is still starting has no metrics yet."""
    run_directories = seed_sweep.list_run_directories(directory)
    return [path for path in run_directories if (path / metrics.FILE_NAME).is_file()] or [directory]


def _read_settings(directory: Path) -> tuple[list[str], list[tuple[str, object]]]:
    """Return the line that names the task, and the settings in a form that compares across versions."""
    path = directory / run_settings.FILE_NAME
    values: dict[str, Any] = dict(flatten_table(migrations.migrate_settings(file_io.read_toml(path), path)))
    for prefix in [key.removesuffix("epochs") for key in values if key.endswith("epochs")]:
        if not values.get(f"{prefix}algorithm"):
            epochs, minibatches = values[f"{prefix}epochs"], values.get(f"{prefix}minibatches", 1)
            values[f"{prefix}algorithm"] = infer_algorithm(epochs, minibatches)
    return file_io.read_text(path).splitlines()[:1], sorted(values.items())


def _read_seed(directory: Path) -> int | None:
    """Read it from the manifest, or from the checkpoint if the run has only inherited networks so far."""
    with suppress(HbotError, LookupError, TypeError, ValueError, AttributeError):
        for metadata in weights.Weights(directory).manifest["networks"].values():
            if "seed" in metadata:
                return int(metadata["seed"])
            if metadata.get("stage"):  # An inherited network has the command of another run.
                return int(migrations.find_flag_value(metadata["command"], "--seed") or "")
    with suppress(HbotError, LookupError, TypeError, ValueError):
        return int(checkpoint.load(directory, None)["record"]["seed"])
    return None


def get_stage_titles(runs: Sequence[RunCurves]) -> list[str]:
    return list(dict.fromkeys(record.stage for run in runs for record in run.records))
