"""`hbot evaluate`."""

import dataclasses
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import click

from hbot.cli import common_options
from hbot.cli.agent_flags import AgentFlags, add_agent_flags
from hbot.cli.progress import show_progress
from hbot.errors import HbotError
from hbot.experiments.registry import find_experiment

if TYPE_CHECKING:
    from hbot.evaluation.result import EvaluationResult
    from hbot.training.command_args import EpisodeResult, PlayRequest

NO_REPLAY_OVERRIDES = {"Montezuma": ("gif=false",)}
EXPERIMENT_SHARD_COUNT = 64  # Each shard loads the network again.


@click.command()
@click.argument("map_name", metavar="MAP")
@add_agent_flags
@common_options.agent_race
@common_options.goal
@click.option(
    "--opponent", metavar="RACE:DIFFICULTY", help="Play 1v1 games against it, RACE:AGENT or RACE:BUILD.toml."
)
@click.option(
    "--games", type=click.IntRange(1, 1_000_000), default=100, help="The number of games; 100 by default."
)
@common_options.first_seed
@common_options.worker_count
@common_options.allow_unsupported
@click.option(
    "--record", type=common_options.PATH, metavar="DIR", help="Write observations, masks and actions."
)
@click.option("--record-view", metavar="VIEW", help="The spaces to record in: options or commands.")
@common_options.as_json
def evaluate(
    map_name: str,
    agent_flags: AgentFlags,
    race: str | None,
    goal: Path | None,
    opponent: str | None,
    games: int,
    seed: int,
    workers: int | None,
    allow_unsupported: bool,
    record: Path | None,
    record_view: str | None,
    as_json: bool,
) -> None:
    """Score an agent on many simulated games of MAP, without replays."""
    starcraft_flags = agent_flags.get_starcraft_flags() | {
        "--allow-unsupported": allow_unsupported,
        "--record": record,
        "--record-view": record_view,
        "--race": race,
        "--goal": goal,
        "--opponent": opponent,
    }
    experiment, seeds = find_experiment(map_name, starcraft_flags), range(seed, seed + games)
    if not experiment:
        common_options.warn_if_cache_empty()
    # Whatever a user's code prints must stay out of the JSON.
    with redirect_stdout(sys.stderr if as_json else sys.stdout), show_progress(games) as update_progress:
        if experiment:
            result = _evaluate_experiment(experiment, agent_flags, seeds, workers, update_progress)
        else:
            from hbot.evaluation import api

            result = api.evaluate(
                map_name,
                race=race,
                goal=goal,
                opponent=opponent,
                games=games,
                seed=seed,
                workers=workers,
                allow_unsupported=allow_unsupported,
                record=record,
                record_view=record_view,
                on_progress=update_progress,
                **agent_flags.to_load_arguments(),
            )
    if as_json:
        click.echo(json.dumps(result.to_dict()))
    else:
        _print_summary(result, seeds, "" if experiment else " (simulator)")
        if opponent:
            _print_opponent_note(opponent)


def _evaluate_experiment(
    experiment: ModuleType,
    agent_flags: AgentFlags,
    seeds: range,
    workers: int | None,
    on_progress: Callable[[int], None],
) -> "EvaluationResult":
    from hbot.config import split_override
    from hbot.evaluation.shards import play_shards

    if any(split_override(override)[0].casefold() == "gif" for override in agent_flags.overrides):
        raise HbotError("hbot evaluate writes no replays; remove --set gif, or use `hbot play`")
    overrides = agent_flags.overrides + NO_REPLAY_OVERRIDES.get(experiment.NAME, ())
    request = dataclasses.replace(agent_flags, overrides=overrides).to_play_request(seeds, Path())
    play_shard = partial(_play_experiment_shard, experiment.NAME, experiment.play, request)
    return play_shards(play_shard, seeds, max(len(seeds) // EXPERIMENT_SHARD_COUNT, 1), workers, on_progress)


def _play_experiment_shard(
    name: str,
    play: Callable[["PlayRequest"], Iterator["EpisodeResult"]],
    request: "PlayRequest",
    seeds: range,
) -> "EvaluationResult":
    from hbot.evaluation.result import EvaluationResult

    episodes = list(play(dataclasses.replace(request, seed=seeds.start, games=len(seeds))))
    scores = [episode.score for episode in episodes]
    return EvaluationResult(name, episodes[0].agent, episodes[0].backend, scores, [None] * len(scores))


def _print_opponent_note(opponent: str) -> None:
    from hbot.launcher.players import parse_player

    if parse_player(opponent).difficulty:
        common_options.echo_line(f"{opponent} is one of hbot's scripted opponents, not Blizzard's AI.")


def _print_summary(result: "EvaluationResult", seeds: range, label: str) -> None:
    from hbot.evaluation.estimates import INTERVAL_LABEL, estimate_mean

    heading = f"{result.map}, {result.agent}"
    if len(seeds) == 1:
        common_options.echo_line(f"{heading}, seed {seeds[0]}: score {result.mean:g}{label}")
    else:
        mean, interval = estimate_mean(result.scores).format_cells()
        common_options.echo_line(f"{heading}, {len(seeds)} games, seeds {seeds[0]} to {seeds[-1]}")
        score_range = f"scores from {min(result.scores):g} to {max(result.scores):g}"
        click.echo(f"Mean {mean}{label}, {INTERVAL_LABEL} {interval}, {score_range}")
    if result.is_scenario:
        click.echo(f"Won {result.outcomes.count('Victory')} of {len(seeds)}: {result.win_rate:.1%}{label}")
    if result.rejected_actions:
        common_options.echo_line(common_options.format_rejected_actions(result.rejected_actions))
