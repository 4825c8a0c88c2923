"""Validating a network at intervals, and keeping the weights with the highest score."""

from collections.abc import Callable
from dataclasses import dataclass

from hbot.training.metrics import VALIDATION, MetricsLogger


@dataclass
class BestWeightsTracker:
    logger: MetricsLogger
    title: str
    interval: float  # Steps between validations.
    evaluate: Callable[[], float]  # Scores the network's current weights, on seeds that training never uses.
    keep_weights: Callable[[float, int | None], None]  # Takes the score, and the step count unless rescoring.
    best_score: float | None = None

    def __post_init__(self) -> None:
        validations = self.logger.get_validations(self.title)
        self.last_validation = validations[-1] if validations else None

    def rescore(self) -> None:
        """Update `best_score`, which may date from other settings. The network must have the best weights."""
        self.best_score = round(self.evaluate(), 2)
        self.keep_weights(self.best_score, None)

    def validate(self, step_count: int) -> None:
        score = round(self.evaluate(), 2)
        self.logger.add_score(self.title, VALIDATION, step_count, score)
        self.last_validation = self.logger.records[-1]
        if self.best_score is None or score >= self.best_score:
            self.best_score = score
            self.keep_weights(score, step_count)

    def validate_if_due(self, step_count: int, is_final: bool) -> None:
        """Validate at the first `step_count` past each multiple of `interval`, whatever the elapsed time."""
        last_count = self.last_validation.decisions if self.last_validation else None
        if step_count != last_count and (
            is_final or step_count // self.interval > (last_count or 0) // self.interval
        ):
            self.validate(step_count)
