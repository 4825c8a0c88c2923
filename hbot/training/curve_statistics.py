"""Means and confidence intervals over the seeds of a group of runs, as a table and as CSV."""

import csv
import io
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hbot.evaluation.estimates import INTERVAL_LABEL, Estimate, estimate_mean
from hbot.replay.data_export import escape_cell
from hbot.training.learning_curves import Groups, RunCurves, get_stage_titles
from hbot.training.metrics import TRAINING, VALIDATION

BEST_VALIDATION = "best_validation"
SUMMARY_COLUMNS = ("Runs", "Stage", "Seeds", "Best validation", INTERVAL_LABEL, "Last validation", "Seconds")
CSV_COLUMNS = ("label", "stage", "kind", "steps", "seeds", "mean", "ci_low", "ci_high", "min", "max")


class CurvePoint(NamedTuple):
    step_count: int
    seed_count: int
    estimate: Estimate
    minimum: float  # Over the runs.
    maximum: float


def compute_mean_curve(runs: Sequence[RunCurves], stage: str, score_type: str) -> list[CurvePoint]:
    """Return a point for each record of the shortest run. The other runs are interpolated linearly."""
    curves, seeds = _select_curves(runs, stage, score_type)
    if not curves:
        return []
    step_counts = min(curves, key=lambda curve: curve[-1, 0])[:, 0]
    scores = np.array([np.interp(step_counts, curve[:, 0], curve[:, 1]) for curve in curves])
    return [_summarize(*point, seeds) for point in zip(step_counts, scores.T, strict=True)]


def iter_summary_rows(groups: Groups) -> Iterator[tuple[str, ...]]:
    """Yield the cells of `SUMMARY_COLUMNS` for each stage of each group that has a validation."""
    for label, runs in groups.items():
        for stage in get_stage_titles(runs):
            curves, seeds = _select_curves(runs, stage, VALIDATION)
            if curves:
                best, last_values = _summarize_best(curves, seeds), np.array([c[-1, 1:] for c in curves])
                yield (
                    *(label, stage, str(best.seed_count), _format_range(best)),
                    best.estimate.format_cells()[1],
                    *(_format_range(_summarize(0, column, seeds)) for column in last_values.T),
                )


def format_csv(groups: Groups) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(CSV_COLUMNS)
    for label, runs in groups.items():
        for stage in get_stage_titles(runs):
            for score_type, point in _iter_points(runs, stage):
                mean, interval = point.estimate
                scores = (mean, *(interval or (None, None)), point.minimum, point.maximum)
                cells = [None if score is None else round(score, 4) for score in scores]
                writer.writerow([escape_cell(label), escape_cell(stage), score_type, *point[:2], *cells])
    return text.getvalue().encode()


def _iter_points(runs: Sequence[RunCurves], stage: str) -> Iterator[tuple[str, CurvePoint]]:
    for score_type in (TRAINING, VALIDATION):
        yield from ((score_type, point) for point in compute_mean_curve(runs, stage, score_type))
    curves, seeds = _select_curves(runs, stage, VALIDATION)
    if curves:
        yield BEST_VALIDATION, _summarize_best(curves, seeds)


def _select_curves(
    runs: Sequence[RunCurves], stage: str, score_type: str
) -> tuple[list[np.ndarray], list[object]]:
    """Return the non-empty curves, as rows of (step count, score, seconds), and the seed of each."""
    curves, seeds = [], list[object]()
    for run in runs:
        records = [record for record in run.records if (record.stage, record.kind) == (stage, score_type)]
        if records:
            curves.append(np.array([(record.decisions, record.score, record.seconds) for record in records]))
            seeds.append(run.seed)
    return curves, seeds


def _summarize_best(curves: list[np.ndarray], seeds: list[object]) -> CurvePoint:
    """Its step count is that of the shortest run."""
    step_count = min(curve[-1, 0] for curve in curves)
    return _summarize(step_count, np.array([curve[:, 1].max() for curve in curves]), seeds)


def _summarize(step_count: float, values: np.ndarray, seeds: list[object]) -> CurvePoint:
    """Each distinct seed is one sample, however many runs repeat it."""
    samples = [float(values[[other == seed for other in seeds]].mean()) for seed in dict.fromkeys(seeds)]
    return CurvePoint(
        int(step_count), len(samples), estimate_mean(samples), float(values.min()), float(values.max())
    )


def _format_range(point: CurvePoint) -> str:
    has_range = point.seed_count > 1 or point.minimum < point.maximum
    return f"{point.estimate.mean:.1f}" + f" ({point.minimum:.1f} to {point.maximum:.1f})" * has_range
