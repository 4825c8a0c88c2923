"""A match's results as table rows, for the terminal and the HTML report, and as JSON."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hbot.evaluation.estimates import CONFIDENCE, INTERVAL_LABEL, estimate_mean
from hbot.evaluation.matches.match_statistics import AgentResults, compute_differences, group_by_map
from hbot.replay.formatting import sanitize_text

MEAN_HEADINGS = ("Agent", "Mean", INTERVAL_LABEL, "Lowest", "Highest", "Failed")
DIFFERENCE_HEADINGS = ("Agent", "Against", "Difference", INTERVAL_LABEL, "Won-tied-lost", "Verdict")
TEXT_HEADINGS = ("Agent", "Against", "Verdict")  # The other columns are numeric.


def format_title(map_results: Sequence[AgentResults]) -> str:
    backend, games = map_results[0].matchup.backend, map_results[0].games
    first_seed, last_seed = games[0].seed, games[-1].seed
    seeds = (
        f"{len(games)} games each, seeds {first_seed} to {last_seed}" if games[1:] else f"seed {first_seed}"
    )
    return f"{sanitize_text(backend.map_name)} ({backend.label}), {seeds}"


def build_mean_rows(map_results: Sequence[AgentResults]) -> list[tuple[str, ...]]:
    return [
        (
            sanitize_text(results.name),
            *estimate_mean(results.scores).format_cells(),
            str(min(results.scores)),
            str(max(results.scores)),
            str(len(results.failed_games)),
        )
        for results in map_results
    ]


def build_difference_rows(map_results: Sequence[AgentResults]) -> list[tuple[str, ...]]:
    return [
        (
            sanitize_text(difference.agent),
            sanitize_text(difference.baseline),
            *difference.estimate.format_cells("+"),
            "-".join(map(str, difference.win_tie_loss_counts)),
            difference.verdict,
        )
        for difference in compute_differences(map_results)
    ]


def build_json_report(all_results: Sequence[AgentResults], html_path: Path) -> dict[str, Any]:
    return {
        "seeds": [game.seed for game in all_results[0].games],
        "confidence": CONFIDENCE,
        "results": [_build_agent_entry(results) for results in all_results],
        "differences": [
            _build_map_fields(map_results[0])
            | {"agent": difference.agent, "against": difference.baseline, **difference.estimate._asdict()}
            | dict(zip(("won", "tied", "lost"), difference.win_tie_loss_counts, strict=True))
            | {"verdict": difference.verdict}
            for map_results in group_by_map(all_results)
            for difference in compute_differences(map_results)
        ],
        "page": str(html_path),
    }


def _build_map_fields(results: AgentResults) -> dict[str, Any]:
    backend = results.matchup.backend
    return {"map": backend.map_name, "backend": backend.name, "played_on": backend.label}


def _build_agent_entry(results: AgentResults) -> dict[str, Any]:
    return _build_map_fields(results) | {
        "agent": results.name,
        "scores": results.scores,
        **estimate_mean(results.scores)._asdict(),
        "replays": [game.replay and str(game.replay) for game in results.games],
        "outcomes": [game.outcome for game in results.games],
        "rejected_actions": results.rejected_actions,
        "failures": [
            {"seed": game.seed, "kind": game.failure, "error": game.error} for game in results.failed_games
        ],
    }
