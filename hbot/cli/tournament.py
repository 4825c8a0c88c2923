"""`hbot tournament`."""

import json
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hbot import file_io
from hbot.cli import common_options, match_common
from hbot.cli.progress import show_progress

if TYPE_CHECKING:
    from hbot.evaluation.tournaments.game_host import GameHost
    from hbot.evaluation.tournaments.report import PlayerResults
    from hbot.evaluation.tournaments.schedule import Pairing
    from hbot.evaluation.tournaments.storage import Records

MAX_TIME_LIMIT_MINUTES = 45


@click.command()
@click.option("--map", "map_names", metavar="MAP", multiple=True, help="Repeatable; Melee by default.")
@click.option(
    "--player",
    "player_arguments",
    metavar="RACE:DIFFICULTY|RACE:AGENT|RACE:FILE[:CLASS]",
    multiple=True,
    help="Give two or more.",
)
@click.option(
    "--games",
    type=click.IntRange(1, 10_000),
    default=2,
    help="Games for each pair on each map; 2 by default.",
)
@click.option(
    "--seed", type=common_options.SEED, default=0, help="A pair's games use each seed twice, from this one."
)
@click.option(
    "--time-limit",
    type=click.IntRange(1, MAX_TIME_LIMIT_MINUTES),
    metavar="MINUTES",
    help="The game time at which a game is a tie; the map's by default.",
)
@common_options.worker_count
@match_common.timeout
@match_common.parent_directory
@click.option(
    "--restart", is_flag=True, help="Start a new tournament, even if an interrupted one could resume."
)
@common_options.allow_unsupported
@common_options.as_json
def tournament(
    map_names: tuple[str, ...],
    player_arguments: tuple[str, ...],
    games: int,
    seed: int,
    time_limit: int | None,
    workers: int | None,
    timeout: int,
    replay_directory: Path,
    restart: bool,
    allow_unsupported: bool,
    as_json: bool,
) -> None:
    """Play a round robin of 1v1 games, and rate the players. The same command resumes an interrupted one."""
    from hbot.evaluation.html_elements import PAGE_NAME
    from hbot.evaluation.tournaments import html_report, report, schedule, storage
    from hbot.evaluation.tournaments.game_host import GameHost

    match_common.check_unique("player", player_arguments)
    players = schedule.parse_players(player_arguments)
    backends = [
        schedule.create_backend(name, time_limit, allow_unsupported) for name in map_names or ("Melee",)
    ]
    match_common.check_unique("map", [backend.map_name for backend in backends])
    for backend in backends:
        for player in players:
            schedule.check_can_play(player, backend)
    pairings = schedule.create_schedule(players, backends, games, seed)
    settings = storage.encode_settings(
        pairings,
        {
            "games": games,
            "seed": seed,
            "time_limit": time_limit,
            "timeout": timeout,
            "allow_unsupported": allow_unsupported,
        },
    )
    with storage.claim_directory(replay_directory, settings, pairings, not restart) as (directory, records):
        if records:
            message = f"Resuming {directory}, which has {len(records)} of {len(pairings)} games"
            common_options.echo_line(f"{message}; --restart plays them again", err=True)
        common_options.compile_if_cache_empty()
        try:
            _play_games(pairings, records, GameHost(directory.absolute(), timeout), workers)
        except KeyboardInterrupt:
            message = f"{len(records)} of {len(pairings)} games are in {directory}"
            common_options.echo_line(f"{message}; run the same command to resume", err=True)
            raise
        records = {pairing: records[pairing] for pairing in pairings}
        ranking = report.rank_players(players, records)
        file_io.write_atomically(directory / PAGE_NAME, html_report.render_report(ranking, records))
    if as_json:
        click.echo(json.dumps(report.build_json_report(ranking, records, directory)))
        return
    _print_results(ranking, records)
    common_options.echo_line(f"Every game can be watched from {directory / PAGE_NAME}")


def _play_games(
    pairings: Sequence["Pairing"], records: "Records", host: "GameHost", workers: int | None
) -> None:
    """Play the games that are not in `records`, and add them."""
    from hbot.evaluation.matches.scheduler import iter_games
    from hbot.evaluation.tournaments import storage
    from hbot.evaluation.tournaments.records import GameRecord, PlayerRecord

    pending_games = [(pairing, pairing.seed) for pairing in pairings if pairing not in records]
    failure_count = sum(record.has_failure for record in records.values())
    with (
        show_progress(len(pairings)) as update_progress,
        closing(iter_games(pending_games, host.play_game, workers, host.host_timeout)) as events,
    ):
        for event in events:
            if event:
                pairing, record = event
                if not isinstance(record, GameRecord):
                    error = f"the simulator {record.failure}: {record.error}"
                    record = GameRecord((PlayerRecord(), PlayerRecord()), error=error)
                storage.save_record(host.directory, pairing, record)
                records[pairing] = record
                failure_count += record.has_failure
            update_progress(len(records), match_common.format_failure_count(failure_count))


def _print_results(ranking: Sequence["PlayerResults"], records: "Records") -> None:
    from hbot.evaluation.tournaments import report

    click.echo(report.format_title(records))
    match_common.print_rows(report.RATING_HEADINGS, report.build_rating_rows(ranking), report.TEXT_HEADINGS)
    click.echo("Won-tied-lost against each rank")
    match_common.print_rows(*report.build_cross_table(ranking), report.TEXT_HEADINGS)
    for results in ranking:
        failures = [
            f"{kind} in game {pairing.game_number}: {error}" for pairing, kind, error in results.failures
        ]
        match_common.print_problems(results.player.name, results.rejected_actions, failures)
    aborted_games = [(pairing, record) for pairing, record in records.items() if record.error]
    for pairing, record in aborted_games[: match_common.MAX_PRINTED_FAILURES]:
        common_options.echo_line(f"Game {pairing.game_number} was aborted: {record.error}")
    if aborted_games:
        click.echo(f"Aborted games are not rated: {len(aborted_games)} of {len(records)}.")
    for note in report.list_notes(ranking):
        click.echo(note)
