"""`hbot match`."""

import itertools
import json
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hbot import file_io
from hbot.cli import common_options, match_common
from hbot.cli.progress import show_progress
from hbot.errors import HbotError
from hbot.experiments.registry import EXPERIMENTS

if TYPE_CHECKING:
    from hbot.evaluation.matches.episode_runner import MatchGame, Matchup
    from hbot.evaluation.matches.match_statistics import AgentResults
    from hbot.evaluation.matches.participants import Participant
    from hbot.launcher.backends import Backend


@click.command()
@click.option("--map", "map_names", metavar="MAP", multiple=True, help="Repeatable; BuildMarines by default.")
@click.option(
    "--agent",
    "agent_names",
    metavar="AGENT|WEIGHTS_DIR|BOT_FILE",
    multiple=True,
    help="Repeatable; scripted and options by default.",
)
@common_options.policy
@common_options.encoder
@click.option(
    "--games", type=click.IntRange(1, 100_000), default=10, help="Games for each agent on each map."
)
@common_options.first_seed
@click.option("--backend", "backend_name", metavar="auto|sim|sc2", default="sim", help="sim by default.")
@common_options.worker_count
@match_common.timeout
@match_common.parent_directory
@common_options.allow_unsupported
@common_options.as_json
def match(
    map_names: tuple[str, ...],
    agent_names: tuple[str, ...],
    policy: str | None,
    encoder: str | None,
    games: int,
    seed: int,
    backend_name: str,
    workers: int | None,
    timeout: int,
    replay_directory: Path,
    allow_unsupported: bool,
    as_json: bool,
) -> None:
    """Play every agent on every map, on the same seeds, and compare their scores."""
    import torch

    from hbot.evaluation.html_elements import PAGE_NAME
    from hbot.evaluation.matches import html_report, match_statistics, report

    torch.set_num_threads(1)  # A thread pool would not survive a fork.
    backends = _find_backends(map_names or ("BuildMarines",), backend_name, allow_unsupported)
    participants = _parse_participants(agent_names or ("scripted", "options"), policy, encoder)
    output_directory, matchups = _create_matchups(backends, participants, replay_directory)
    if any(backend.name == "sim" for backend in backends):
        common_options.compile_if_cache_empty()
    try:
        all_results = _play_matchups(matchups, range(seed, seed + games), workers, timeout)
    except KeyboardInterrupt:
        common_options.echo_line(f"The replays of the finished games are in {output_directory}", err=True)
        raise
    html_path = output_directory / PAGE_NAME
    file_io.write_atomically(html_path, html_report.render_report(all_results, output_directory))
    if as_json:
        click.echo(json.dumps(report.build_json_report(all_results, html_path)))
        return
    for map_results in match_statistics.group_by_map(all_results):
        _print_results(map_results)
    common_options.echo_line(f"Every game can be watched from {html_path}")


def _find_backends(map_names: Sequence[str], backend_name: str, allow_unsupported: bool) -> list["Backend"]:
    from hbot.launcher.backends import find_backend

    for name in map_names:
        if name.casefold() in map(str.casefold, EXPERIMENTS):
            raise HbotError(f"a match is for StarCraft maps; score {name} with `hbot evaluate`")
    backends = [find_backend(name, backend_name, allow_unsupported=allow_unsupported) for name in map_names]
    match_common.check_unique("map", [backend.map_name for backend in backends])
    return backends


def _parse_participants(names: Sequence[str], policy: str | None, encoder: str | None) -> list["Participant"]:
    from hbot.evaluation.matches.participants import parse_participant

    participants = [parse_participant(name, policy, encoder) for name in names]
    match_common.check_unique("agent", [participant.name for participant in participants])
    for role, spec in (("policy", policy), ("encoder", encoder)):
        if spec is not None and all(getattr(participant, role) is None for participant in participants):
            raise HbotError(f"--{role} has no effect: no --agent directory was trained with one; remove it")
    return participants


def _create_matchups(
    backends: Sequence["Backend"], participants: Sequence["Participant"], replay_directory: Path
) -> tuple[Path, list["Matchup"]]:
    """Return the output directory and the matchups. It is created only if every matchup is valid."""
    from hbot.evaluation.matches.episode_runner import Matchup
    from hbot.replay.format import slugify

    pairs = list(itertools.product(backends, participants))
    for backend, participant in pairs:
        participant.check_can_play(backend)
    directory = file_io.create_numbered_directory(
        file_io.ensure_writable_directory(replay_directory) / "match"
    )
    return directory, [
        Matchup(backend, participant, directory / f"{index}-{slugify(Path(participant.name).stem)}")
        for index, (backend, participant) in enumerate(pairs, 1)
    ]


def _play_matchups(
    matchups: Sequence["Matchup"], seeds: range, worker_count: int | None, timeout: int
) -> list["AgentResults"]:
    from hbot.evaluation.matches.match_statistics import AgentResults
    from hbot.evaluation.matches.playback import iter_match_games

    games_by_matchup: dict[Matchup, list[MatchGame]] = {matchup: [] for matchup in matchups}
    finished_count = failure_count = 0
    with (
        show_progress(len(matchups) * len(seeds)) as update_progress,
        closing(iter_match_games(matchups, seeds, worker_count, timeout)) as events,
    ):
        for event in events:
            if event:
                matchup, game = event
                games_by_matchup[matchup].append(game)
                finished_count += 1
                failure_count += bool(game.failure)
            update_progress(finished_count, match_common.format_failure_count(failure_count))
    return [AgentResults(matchup, sorted(games)) for matchup, games in games_by_matchup.items()]


def _print_results(map_results: Sequence["AgentResults"]) -> None:
    from hbot.evaluation.matches import report

    click.echo(report.format_title(map_results))
    match_common.print_rows(report.MEAN_HEADINGS, report.build_mean_rows(map_results), report.TEXT_HEADINGS)
    match_common.print_rows(
        report.DIFFERENCE_HEADINGS, report.build_difference_rows(map_results), report.TEXT_HEADINGS
    )
    for results in map_results:
        failures = [f"{game.failure} on seed {game.seed}: {game.error}" for game in results.failed_games]
        match_common.print_problems(results.name, results.rejected_actions, failures)
    if any(results.failed_games for results in map_results):
        click.echo("A failed game counts with the score that it had reached.\n")
