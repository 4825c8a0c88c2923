"""The figure of `hbot report`."""

import io
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hbot.errors import match_choice
from hbot.training.curve_statistics import CurvePoint, compute_mean_curve
from hbot.training.learning_curves import Groups, get_stage_titles
from hbot.training.metrics import TRAINING, VALIDATION


def plot_groups(groups: Groups, suffix: str) -> bytes:
    """Draw a panel per stage: training scores as lines and validations as dots, with confidence intervals."""
    image_format = match_choice(suffix, (".png", ".svg", ".pdf"), "image format")[1:]
    stages = get_stage_titles([run for runs in groups.values() for run in runs])
    column_count = min(len(stages), 3)
    row_count = -(-len(stages) // column_count)
    figure = Figure(figsize=(max(4.5 * column_count, 7), 3.4 * row_count + 0.6), layout="constrained")
    handles = {}
    for panel_index, stage in enumerate(stages, 1):
        axes = figure.add_subplot(row_count, column_count, panel_index, xlabel="steps", ylabel="score")
        axes.set_title(stage, parse_math=False)
        for group_index, (label, runs) in enumerate(groups.items()):
            for score_type in (TRAINING, VALIDATION):
                if points := compute_mean_curve(runs, stage, score_type):
                    handles[label] = _plot_curve(axes, points, score_type, f"C{group_index % 10}")
    legend = figure.legend(
        handles.values(), handles.keys(), loc="outside lower center", ncols=3, frameon=False
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    image = io.BytesIO()
    figure.savefig(image, format=image_format, dpi=100)
    return image.getvalue()


def _plot_curve(axes: Axes, points: list[CurvePoint], score_type: str, color: str) -> Any:
    """Return the handle for the legend."""
    step_counts, means = [point.step_count for point in points], [point.estimate.mean for point in points]
    lows, highs = np.array([point.estimate.interval or (np.nan, np.nan) for point in points]).T
    if score_type == TRAINING:
        axes.fill_between(step_counts, lows, highs, color=color, alpha=0.2, linewidth=0)
    else:
        axes.vlines(step_counts, lows, highs, color=color, linewidth=1)
    return axes.plot(step_counts, means, "-" if score_type == TRAINING else "o", color=color, markersize=4)[0]
