"""The result of one agent's games on one map."""

import statistics
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from hbot.evaluation.estimates import estimate_mean


@dataclass(repr=False)
class EvaluationResult:
    """`scores` and `outcomes` have one entry for each game, in order of seed."""

    map: str
    agent: str
    backend: str  # "sim" or "sc2"; "mdp" or "ale" for an experiment.
    scores: list[float] = field(default_factory=list)
    # Victory, Defeat or Tie; None outside StarCraft.
    outcomes: list[str | None] = field(default_factory=list)
    rejected_actions: Counter[str] = field(default_factory=Counter)  # By ability name, over all games.
    is_scenario: bool = False  # The win rate, and not the mean, is the main figure.

    @property
    def mean(self) -> float:
        return statistics.fmean(self.scores)

    @property
    def win_rate(self) -> float:
        return self.outcomes.count("Victory") / len(self.outcomes)

    @property
    def interval(self) -> tuple[float, float] | None:
        """Student's 95% confidence interval of the mean, or None for a single game."""
        return estimate_mean(self.scores).interval

    def add_game(self, score: float, outcome: str | None, rejected_actions: Mapping[str, int]) -> None:
        self.scores.append(score)
        self.outcomes.append(outcome)
        self.rejected_actions.update(rejected_actions)

    def add_games(self, other: "EvaluationResult") -> None:
        self.scores += other.scores
        self.outcomes += other.outcomes
        self.rejected_actions.update(other.rejected_actions)

    def to_dict(self, replays: Iterable[object] = ()) -> dict[str, Any]:
        """Return the object that `--json` prints."""
        return {
            "map": self.map,
            "agent": self.agent,
            "backend": self.backend,
            "scores": self.scores,
            "mean": self.mean,
            "replays": [str(path) for path in replays],
            "outcomes": self.outcomes,
            "rejected_actions": dict(sorted(self.rejected_actions.items())),
        } | ({"win_rate": self.win_rate} if self.is_scenario else {})

    def __repr__(self) -> str:
        mean = f", mean={self.mean:g}" if self.scores else ""
        return (
            f"EvaluationResult(map={self.map!r}, agent={self.agent!r}, backend={self.backend!r}, "
            f"games={len(self.scores)}{mean})"
        )
