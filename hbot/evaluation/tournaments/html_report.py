"""A tournament's HTML page: the ratings, the cross table, and a link to every game."""

from collections import defaultdict
from collections.abc import Sequence

from hbot.evaluation import html_elements
from hbot.evaluation.html_elements import render_failure, render_table
from hbot.evaluation.ratings import MEAN_RATING
from hbot.evaluation.tournaments import report
from hbot.evaluation.tournaments.records import GameRecord
from hbot.evaluation.tournaments.schedule import Pairing, Player
from hbot.evaluation.tournaments.storage import Records
from hbot.replay.format import get_loops_per_second
from hbot.replay.html_export import escape_text

METHOD_NOTE = (
    f"Ratings have the mean {MEAN_RATING}. A tie is half a win, a crash or a hang is a defeat, "
    "and an aborted game is not rated."
)
GAME_HEADINGS = ("Game", "Player 1", "Player 2", "Map", "Seed", "Length", "Result")


def render_report(ranking: Sequence[report.PlayerResults], records: Records) -> bytes:
    """Links are relative, so that the directory can be moved."""
    rating_rows = [list(map(escape_text, row)) for row in report.build_rating_rows(ranking)]
    plot_rows = [(results.player.name, results.rating, ()) for results in ranking]
    pairings_by_pair: dict[frozenset[Player], list[Pairing]] = defaultdict(list)
    for pairing in records:
        pairings_by_pair[frozenset(pairing.players)].append(pairing)
    game_rows = [
        _render_game(pairing, records[pairing])
        for pairings in pairings_by_pair.values()
        for pairing in pairings
    ]
    sections = [
        f"<h2>{escape_text(report.format_title(records))}</h2>"
        + render_table(report.RATING_HEADINGS, rating_rows, is_stacked=True)
        + html_elements.render_interval_plot("Elo", "rating", plot_rows),
        "<h2>Cross table</h2><p class=\"quiet\">The row's player won-tied-lost against the column's rank.</p>"
        + _render_cross_table(ranking, pairings_by_pair),
        "<h2>Games: select a result to open its replay</h2>"
        + render_table(GAME_HEADINGS, game_rows, is_stacked=True),
    ]
    return html_elements.render_page(
        "Tournament", " ".join([METHOD_NOTE, *report.list_notes(ranking)]), sections
    )


def _render_cross_table(
    ranking: Sequence[report.PlayerResults], pairings_by_pair: dict[frozenset[Player], list[Pairing]]
) -> str:
    """Each cell links to the first game of its pair."""

    def render_cell(results: report.PlayerResults, opponent: Player) -> str:
        if not (pairings := pairings_by_pair.get(frozenset([results.player, opponent]))):
            return ""
        won, _, lost = results.count_outcomes(opponent)
        style = "better" if won > lost else "worse" if won < lost else "quiet"
        url = f"#game-{pairings[0].game_number}"
        return f'<a class="{style}" href="{url}">{results.format_outcomes(opponent)}</a>'

    headings, text_rows = report.build_cross_table(ranking)
    rows = [
        [*map(escape_text, row[:2]), *(render_cell(results, other.player) for other in ranking)]
        for row, results in zip(text_rows, ranking, strict=True)
    ]
    return render_table(headings, rows)


def _render_game(pairing: Pairing, record: GameRecord) -> list[str]:
    sides = list(zip(pairing.players, record.players, strict=True))
    winners = [f"{player.name} won" for player, entry in sides if entry.outcome == "Victory"]
    text = "no result" if record.error else next(iter(winners), "tie")
    result = escape_text(text)
    if record.replay_name:
        result = html_elements.render_replay_links(text, pairing.directory / record.replay_name)
    for player, entry in sides:
        result += render_failure(f"{player.name} {entry.failure}", entry.error) if entry.failure else ""
    minutes, seconds = divmod(int(record.loops / get_loops_per_second(pairing.backend.map_name)), 60)
    return [
        f'<span id="game-{pairing.game_number}">{pairing.game_number}</span>',
        *(escape_text(player.name) for player in pairing.players),
        escape_text(pairing.backend.map_name),
        str(pairing.seed),
        f"{minutes}:{seconds:02}",
        result + (render_failure("aborted", record.error) if record.error else ""),
    ]
