"""A match's HTML report: the statistics, and a link to every replay."""

from collections.abc import Sequence
from pathlib import Path

from hbot.evaluation import html_elements
from hbot.evaluation.estimates import estimate_mean
from hbot.evaluation.html_elements import render_table
from hbot.evaluation.matches import report
from hbot.evaluation.matches.episode_runner import MatchGame
from hbot.evaluation.matches.match_statistics import AgentResults, group_by_map
from hbot.replay.html_export import escape_text

METHOD_NOTE = (
    "Differences are paired by seed, and get a verdict only if their interval excludes zero. "
    "A failed game counts with the score that it had reached."
)


def render_report(all_results: Sequence[AgentResults], directory: Path) -> bytes:
    """Links are relative to `directory`, so that it can be moved."""
    sections = (_render_section(map_results, directory) for map_results in group_by_map(all_results))
    return html_elements.render_page("Match", METHOD_NOTE, sections)


def _render_section(map_results: Sequence[AgentResults], directory: Path) -> str:
    mean_rows = [list(map(escape_text, row)) for row in report.build_mean_rows(map_results)]
    plot_rows = [(results.name, estimate_mean(results.scores), results.scores) for results in map_results]
    difference_rows = [
        [*map(escape_text, row[:-1]), _render_verdict(row[-1])]
        for row in report.build_difference_rows(map_results)
    ]
    game_rows = [
        [str(games[0].seed), *(_render_game(game, directory) for game in games)]
        for games in zip(*(results.games for results in map_results), strict=True)
    ]
    elements = [
        f"<h2>{escape_text(report.format_title(map_results))}</h2>",
        render_table(report.MEAN_HEADINGS, mean_rows, is_stacked=True),
        html_elements.render_interval_plot("Score", "mean", plot_rows),
    ]
    if difference_rows:
        elements += [
            "<h3>Paired differences</h3>",
            render_table(report.DIFFERENCE_HEADINGS, difference_rows, is_stacked=True),
        ]
    elements += [
        "<h3>Games: select a score to open its replay</h3>",
        render_table(["Seed", *(results.name for results in map_results)], game_rows),
    ]
    return "".join(elements)


def _render_verdict(verdict: str) -> str:
    return f'<b class="{verdict}">{verdict}</b>' if verdict in ("better", "worse") else verdict


def _render_game(game: MatchGame, directory: Path) -> str:
    cell = str(game.score)
    if game.replay:
        cell = html_elements.render_replay_links(cell, game.replay.relative_to(directory))
    return cell + (html_elements.render_failure(game.failure, game.error) if game.failure else "")
