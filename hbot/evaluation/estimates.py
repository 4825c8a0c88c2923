"""Confidence intervals for a mean."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

CONFIDENCE = 0.95
INTERVAL_LABEL = f"{CONFIDENCE:.0%} interval"


class Estimate(NamedTuple):
    mean: float
    interval: tuple[float, float] | None  # None for a single sample.

    def format_cells(self, sign: str = "", precision: int = 2) -> tuple[str, str]:
        """Return the mean and the interval as text. `sign` is the sign option of a format specification."""
        interval = " to ".join(f"{bound:{sign}z.{precision}f}" for bound in self.interval or ())
        return f"{self.mean:{sign}z.{precision}f}", interval or "n/a"


def estimate_mean(samples: Sequence[float]) -> Estimate:
    """Return the mean with Student's interval, mean +- t * s / sqrt(n)."""
    mean, sample_count = statistics.fmean(samples), len(samples)
    if sample_count < 2:
        return Estimate(mean, None)
    margin = compute_critical_t(sample_count - 1) * statistics.stdev(samples) / math.sqrt(sample_count)
    return Estimate(mean, (mean - margin, mean + margin))


def estimate_proportion(success_count: int, trial_count: int) -> Estimate:
    """Return the proportion with Wilson's interval."""
    from scipy.stats import binomtest

    low, high = binomtest(success_count, trial_count).proportion_ci(CONFIDENCE, "wilson")
    return Estimate(success_count / trial_count, (float(low), float(high)))


def compute_critical_t(degrees_of_freedom: int) -> float:
    """Return the t for which P(|T| < t) equals `CONFIDENCE`."""
    from scipy.special import stdtrit  # Deferred: `hbot play` needs no interval.

    return float(stdtrit(degrees_of_freedom, (1 + CONFIDENCE) / 2))
