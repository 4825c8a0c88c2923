"""The moving average of episode scores that training reports."""

import math
from collections import deque
from collections.abc import Iterable

DEFAULT_WINDOW_SIZE = 100


class ScoreWindow:
    def __init__(self, size: int = DEFAULT_WINDOW_SIZE) -> None:
        self._scores: deque[float] = deque(maxlen=size)

    def extend(self, scores: Iterable[float]) -> None:
        self._scores.extend(scores)

    def get_mean(self) -> float:
        """Return NaN before the first score."""
        return sum(self._scores) / len(self._scores) if self._scores else math.nan
