"""Line plots, encoded as PNG."""

import io
from collections.abc import Mapping

import numpy as np


def plot_curves(
    title: str, x_label: str, x: np.ndarray, panels: Mapping[str, Mapping[str, np.ndarray]]
) -> bytes:
    """Plot `panels` in one row. It maps each y-axis label to named curves, which all share `x`."""
    from matplotlib.figure import Figure  # Slow to import.
    from matplotlib.ticker import EngFormatter

    figure = Figure(figsize=(4.5 * len(panels), 3.2), layout="constrained")
    figure.suptitle(title)
    for plot_index, (y_label, curves) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(1, len(panels), plot_index, xlabel=x_label, ylabel=y_label)
        for name, y in curves.items():
            axes.plot(x, y, label=name)
        axes.set_ylim(bottom=min(0, axes.get_ylim()[0]))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
        if len(curves) > 1:
            axes.legend()
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=90)
    return buffer.getvalue()
