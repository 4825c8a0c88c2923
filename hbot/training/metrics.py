"""A run's scores over time: `metrics.csv` in its directory, and TensorBoard logs if that is installed."""

import csv
import importlib.util
import io
import math
import time
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from hbot import file_io
from hbot.errors import HbotError

FILE_NAME = "metrics.csv"
TRAINING, VALIDATION = "training", "validation"
SAMPLE_INTERVAL_SECONDS = 5


class MetricRecord(NamedTuple):
    """The field names are the columns of metrics.csv."""

    stage: str
    kind: str  # TRAINING or VALIDATION.
    decisions: int
    seconds: float  # Since the run began.
    score: float


class MetricsLogger:
    def __init__(self, directory: Path, previous_rows: Iterable[Sequence[Any]]) -> None:
        """`previous_rows` are those of a resumed run's checkpoint."""
        self._directory, self.records = directory, [MetricRecord(*row) for row in previous_rows]
        self._start_time = time.monotonic() - (self.records[-1].seconds if self.records else 0)

    def get_elapsed_seconds(self) -> float:
        return round(time.monotonic() - self._start_time, 1)

    def get_validations(self, stage: str) -> list[MetricRecord]:
        return [record for record in self.records if (record.stage, record.kind) == (stage, VALIDATION)]

    def add_score(self, stage: str, kind: str, step_count: int, score: float) -> None:
        seconds = self.get_elapsed_seconds()
        self.records.append(MetricRecord(stage, kind, int(step_count), seconds, round(float(score), 3)))
        if self._summary_writer:
            self._summary_writer.add_scalar(f"{stage}/{kind}", score, step_count)
            self._summary_writer.flush()

    def sample_training_score(self, stage: str, step_count: int, score: float) -> None:
        """Add `score`, unless it is NaN or the last record is under `SAMPLE_INTERVAL_SECONDS` old."""
        due_time = self.records[-1].seconds + SAMPLE_INTERVAL_SECONDS if self.records else 0
        if self.get_elapsed_seconds() >= due_time and not math.isnan(score):
            self.add_score(stage, TRAINING, step_count, score)

    @cached_property
    def _summary_writer(self) -> Any:
        """Opened at the first record, so that a rejected run leaves its directory empty."""
        if not importlib.util.find_spec("tensorboard"):
            return None
        from torch.utils.tensorboard import SummaryWriter

        return SummaryWriter(self._directory / "tensorboard")

    def save(self) -> None:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([MetricRecord._fields, *self.records])
        file_io.write_atomically(self._directory / FILE_NAME, text.getvalue().encode())

    def close(self) -> None:
        if summary_writer := vars(self).pop("_summary_writer", None):
            summary_writer.close()


def load(directory: Path) -> list[MetricRecord]:
    path = directory / FILE_NAME
    if not path.is_file():
        raise HbotError(f"{directory} has no {FILE_NAME}; give a directory that `hbot train` wrote")
    try:
        rows = csv.DictReader(io.StringIO(file_io.read_text(path, 64 * file_io.MEGABYTE)))
        records = [
            MetricRecord(
                row["stage"], row["kind"], int(row["decisions"]), float(row["seconds"]), float(row["score"])
            )
            for row in rows
        ]
        if all(math.isfinite(record.decisions + record.seconds + record.score) for record in records):
            return records
    except (ValueError, KeyError, TypeError, OverflowError, csv.Error):
        pass
    raise HbotError(f"{path} is damaged; it needs the columns {', '.join(MetricRecord._fields)}")
