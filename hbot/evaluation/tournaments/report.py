"""A tournament's standings: as table rows, for the terminal and the HTML page, and as JSON."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from hbot.evaluation.estimates import CONFIDENCE, INTERVAL_LABEL, Estimate
from hbot.evaluation.html_elements import PAGE_NAME
from hbot.evaluation.ratings import MEAN_RATING, estimate_ratings
from hbot.evaluation.tournaments.records import GameRecord
from hbot.evaluation.tournaments.schedule import Pairing, Player
from hbot.evaluation.tournaments.storage import Records
from hbot.replay.formatting import sanitize_text

RATING_HEADINGS = ("Rank", "Player", "Race", "Elo", INTERVAL_LABEL, "Won-tied-lost", "Failed")
TEXT_HEADINGS = ("Player", "Race")  # The other columns are numeric.
OUTCOMES = ("Victory", "Tie", "Defeat")


@dataclass
class PlayerResults:
    player: Player
    outcomes: dict[Player, Counter[str]]  # By opponent.
    rating: Estimate = field(default=Estimate(MEAN_RATING, None))
    failures: list[tuple[Pairing, str, str]] = field(default_factory=list)  # With the failure and its error.
    rejected_actions: Counter[str] = field(default_factory=Counter)

    def count_outcomes(self, opponent: Player | None = None) -> tuple[int, ...]:
        """Return the wins, ties and losses against `opponent`, or against all."""
        counts = self.outcomes[opponent] if opponent else sum(self.outcomes.values(), Counter())
        return tuple(counts[outcome] for outcome in OUTCOMES)

    def format_outcomes(self, opponent: Player | None = None) -> str:
        return "" if opponent == self.player else "-".join(map(str, self.count_outcomes(opponent)))


def rank_players(players: Sequence[Player], records: Records) -> list[PlayerResults]:
    """Return the highest rating first. An aborted game has no outcome."""
    results = {player: PlayerResults(player, {other: Counter() for other in players}) for player in players}
    for pairing, record in records.items():
        for player, opponent, entry in zip(
            pairing.players, pairing.players[::-1], record.players, strict=True
        ):
            results[player].outcomes[opponent].update(filter(None, [entry.outcome]))
            results[player].rejected_actions.update(entry.rejected_actions)
            if entry.failure:
                results[player].failures.append((pairing, entry.failure, entry.error))
    counts = np.array([[results[player].count_outcomes(other) for other in players] for player in players])
    for player, rating in zip(players, estimate_ratings(counts @ [1, 0.5, 0]), strict=True):
        results[player].rating = rating
    return sorted(results.values(), key=lambda entry: -round(entry.rating.mean, 3))


def format_title(records: Records) -> str:
    map_names = ", ".join(dict.fromkeys(sanitize_text(pairing.backend.map_name) for pairing in records))
    first_seed, last_seed = (function(pairing.seed for pairing in records) for function in (min, max))
    seeds = f"seeds {first_seed} to {last_seed}" if first_seed < last_seed else f"seed {first_seed}"
    games = f"{len(records)} game{'s' * (len(records) > 1)}"
    return f"{map_names} ({next(iter(records)).backend.label}), {games}, {seeds}"


def build_rating_rows(ranking: Sequence[PlayerResults]) -> list[tuple[str, ...]]:
    return [
        (
            str(rank),
            sanitize_text(results.player.name),
            results.player.spec.race.name,
            *results.rating.format_cells(precision=0),
            results.format_outcomes(),
            str(len(results.failures)),
        )
        for rank, results in enumerate(ranking, 1)
    ]


def build_cross_table(ranking: Sequence[PlayerResults]) -> tuple[list[str], list[list[str]]]:
    """Return the headings and the rows. A column is headed by its opponent's rank."""
    rows = [
        [
            str(rank),
            sanitize_text(results.player.name),
            *(results.format_outcomes(other.player) for other in ranking),
        ]
        for rank, results in enumerate(ranking, 1)
    ]
    return ["Rank", "Player", *(row[0] for row in rows)], rows


def list_notes(ranking: Sequence[PlayerResults]) -> list[str]:
    if not any(results.player.spec.difficulty for results in ranking):
        return []
    return ["A RACE:DIFFICULTY player is one of hbot's scripted opponents, not Blizzard's AI."]


def build_json_report(ranking: Sequence[PlayerResults], records: Records, directory: Path) -> dict[str, Any]:
    return {
        "played_on": next(iter(records)).backend.label,
        "confidence": CONFIDENCE,
        "ratings": {results.player.argument: results.rating.mean for results in ranking},
        "intervals": {results.player.argument: results.rating.interval for results in ranking},
        "cross_table": {
            results.player.argument: {
                other.player.argument: dict(
                    zip(("won", "tied", "lost"), results.count_outcomes(other.player), strict=True)
                )
                for other in ranking
                if other is not results
            }
            for results in ranking
        },
        "games": [_build_game_entry(pairing, record, directory) for pairing, record in records.items()],
        "page": str(directory / PAGE_NAME),
    }


def _build_game_entry(pairing: Pairing, record: GameRecord, directory: Path) -> dict[str, Any]:
    return {
        "map": pairing.backend.map_name,
        "seed": pairing.seed,
        "players": [player.argument for player in pairing.players],
        "outcomes": [entry.outcome for entry in record.players],
        "loops": record.loops,
        "replay": str(directory / pairing.directory / record.replay_name) if record.replay_name else None,
        "rejected_actions": [entry.rejected_actions for entry in record.players],
        "failures": [
            {"player": player.argument, "kind": entry.failure, "error": entry.error}
            for player, entry in zip(pairing.players, record.players, strict=True)
            if entry.failure
        ],
        "error": record.error or None,
    }
