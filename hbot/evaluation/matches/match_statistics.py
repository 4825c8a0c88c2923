"""A match's scores by agent, and the paired differences between agents."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from hbot.evaluation.estimates import Estimate, estimate_mean
from hbot.evaluation.matches.episode_runner import MatchGame, Matchup

# Equal differences have zero variance. A two-sided sign test needs six of them to reach p < 0.05.
MIN_EQUAL_DIFFERENCES = 6


class AgentResults(NamedTuple):
    """One agent's games on one map, in order of seed."""

    matchup: Matchup
    games: list[MatchGame]

    @property
    def name(self) -> str:
        return self.matchup.participant.name

    @property
    def scores(self) -> list[float]:
        return [game.score for game in self.games]

    @property
    def rejected_actions(self) -> Counter[str]:
        return sum((Counter(dict(game.rejected_actions)) for game in self.games), Counter())

    @property
    def failed_games(self) -> list[MatchGame]:
        return [game for game in self.games if game.failure]


class PairedDifference(NamedTuple):
    """The scores of `agent` minus those of `baseline`, paired by seed."""

    agent: str
    baseline: str
    estimate: Estimate
    win_tie_loss_counts: tuple[int, int, int]

    @property
    def verdict(self) -> str:
        if self.estimate.interval is None:
            return "too few games"
        lower, upper = self.estimate.interval
        if lower == upper != 0 and sum(self.win_tie_loss_counts) < MIN_EQUAL_DIFFERENCES:
            return "too few games"
        if lower > 0:
            return "better"
        if upper < 0:
            return "worse"
        return "same" if lower == upper else "too close to tell"


def compute_differences(map_results: Sequence[AgentResults]) -> list[PairedDifference]:
    """Compare each agent on one map with every agent before it."""
    differences = []
    for baseline, agent in itertools.combinations(map_results, 2):
        deltas = [score - other for score, other in zip(agent.scores, baseline.scores, strict=True)]
        counts = sum(delta > 0 for delta in deltas), deltas.count(0), sum(delta < 0 for delta in deltas)
        differences.append(PairedDifference(agent.name, baseline.name, estimate_mean(deltas), counts))
    return differences


def group_by_map(all_results: Sequence[AgentResults]) -> list[list[AgentResults]]:
    return [
        list(group) for _, group in itertools.groupby(all_results, lambda results: results.matchup.backend)
    ]
