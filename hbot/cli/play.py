"""`hbot play`."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from hbot import file_io
from hbot.cli import common_options
from hbot.cli.agent_flags import AgentFlags, add_agent_flags
from hbot.cli.progress import show_progress
from hbot.errors import HbotError
from hbot.experiments.registry import find_experiment

if TYPE_CHECKING:
    from sc2.bot_ai import BotAI
    from sc2.data import Race

    from hbot.launcher.backends import Backend
    from hbot.launcher.players import BotSpec
    from hbot.replay.format import Replay
    from hbot.training.command_args import EpisodeResult


class _Matchup(NamedTuple):
    """The bots that are loaded again for each game."""

    agent_flags: AgentFlags
    bot_spec: str | None
    race: "Race"
    opponent: "BotSpec | None"
    goal: Path | None


@click.command()
@click.argument("map_name", metavar="MAP")
@add_agent_flags
@click.option("--bot", "bot_spec", metavar="FILE[:CLASS]", help="Play any python-sc2 bot instead of hbot's.")
@click.option("--games", type=click.IntRange(1, 1_000_000), default=1, help="The number of games.")
@common_options.first_seed
@click.option(
    "--backend", "backend_name", metavar="auto|sim|sc2", help="auto selects the real game if it is installed."
)
@click.option(
    "--race", "race_name", metavar="RACE", help="Terran, Zerg, Protoss or Random; the goal's, or Terran."
)
@common_options.goal
@click.option(
    "--opponent",
    "opponent_spec",
    metavar="RACE:FILE[:CLASS]",
    help="Play against this bot, RACE:AGENT, RACE:BUILD.toml or RACE:DIFFICULTY.",
)
@click.option(
    "--replays",
    "replay_directory",
    type=common_options.PATH,
    metavar="DIR",
    default="replays",
    help="The directory for replays.",
)
@common_options.allow_unsupported
@click.option("--watch", is_flag=True, help="Show each game live in the terminal.")
@common_options.as_json
def play(
    map_name: str,
    agent_flags: AgentFlags,
    bot_spec: str | None,
    games: int,
    seed: int,
    backend_name: str | None,
    race_name: str | None,
    goal: Path | None,
    opponent_spec: str | None,
    replay_directory: Path,
    allow_unsupported: bool,
    watch: bool,
    as_json: bool,
) -> None:
    """Play games on MAP, print the scores and save the replays."""
    from hbot.evaluation.result import EvaluationResult

    seeds, replay_paths = range(seed, seed + games), []
    starcraft_flags = agent_flags.get_starcraft_flags() | {
        "--bot": bot_spec,
        "--race": race_name is not None,
        "--opponent": opponent_spec is not None,
        "--backend sc2": backend_name == "sc2",
        "--goal": goal,
        "--watch": watch,
        "--allow-unsupported": allow_unsupported,
    }
    # Whatever a user's code prints must stay out of the JSON.
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        if experiment := find_experiment(map_name, starcraft_flags):
            map_name, label, has_winner = experiment.NAME, "", False
            episodes = experiment.play(agent_flags.to_play_request(seeds, replay_directory))
        else:
            from hbot.launcher import backends, players
            from hbot.macro.goal import Goal

            if race_name is None:
                race_name = (goal and Goal.load(goal).find_race()) or "Terran"
            race = players.parse_race(race_name)
            opponent = players.parse_opponent(opponent_spec)
            backend = backends.find_backend(
                map_name, backend_name or "auto", opponent, allow_unsupported, race
            )
            map_name, label = backend.map_name, f" ({backend.label})"
            has_winner = backend.map is None or backend.map.is_macro or opponent is not None
            opponent = None if backend.computer else players.replace_computer(opponent)
            if isinstance(opponent, players.BotSpec) and opponent.difficulty:
                label = f" ({backend.label}, against hbot's scripted opponent, not Blizzard's AI)"
            matchup = _Matchup(
                agent_flags,
                bot_spec,
                race,
                opponent if isinstance(opponent, players.BotSpec) else None,
                goal and goal.expanduser().absolute(),
            )
            episodes = _iter_episodes(backend, matchup, seeds, replay_directory, watch)
        result = EvaluationResult(map_name, "", "")
        for episode in episodes:
            if not result.scores:
                result.agent, result.backend = episode.agent, episode.backend
            result.add_game(episode.score, episode.outcome or None, episode.rejected_actions)
            if episode.replay:
                episode = episode._replace(replay=replay_directory / episode.replay.name)
                replay_paths.append(episode.replay)
            if not as_json:
                common_options.echo_line(_format_episode(map_name, label, episode, has_winner))

    if as_json:
        click.echo(json.dumps(result.to_dict(replay_paths)))
        return
    if games > 1:
        score_range = f"from {min(result.scores):g} to {max(result.scores):g}"
        click.echo(f"Mean of {games} games: {round(result.mean, 3):g}{label}, {score_range}")
    if games > 1 and has_winner:
        counts = (f"{outcome} {result.outcomes.count(outcome)}" for outcome in ("Victory", "Defeat", "Tie"))
        click.echo(f"Outcomes: {', '.join(counts)}")
    if result.rejected_actions:
        common_options.echo_line(common_options.format_rejected_actions(result.rejected_actions))


def _iter_episodes(
    backend: "Backend", matchup: _Matchup, seeds: range, replay_directory: Path, watch: bool
) -> Iterator["EpisodeResult"]:
    from sc2.player import Bot

    from hbot import plugins
    from hbot.launcher import game_runner, players
    from hbot.replay.terminal import watch_live
    from hbot.training.command_args import EpisodeResult

    working_directory = Path.cwd()  # A user's file may call os.chdir.
    for seed in seeds:
        with game_runner.isolate_bot(seed):  # First, so that it inherits nothing from the other bot's file.
            opponent = matchup.opponent and players.load_opponent(matchup.opponent, backend.map, seed)
        with game_runner.isolate_bot(seed):
            bot = _create_bot(backend, matchup)  # A new one, so that games are independent.
            if seed == seeds.start:
                for player in filter(None, [Bot(matchup.race, bot), opponent]):
                    players.check_race(player)
                with chdir(working_directory):
                    file_io.ensure_writable_directory(replay_directory)
                    if backend.uses_simulator:
                        common_options.compile_if_cache_empty()
            display = watch_live() if watch else _show_game_time(seeds, seed) if opponent else nullcontext()
            try:
                with display as on_frame:
                    game = game_runner.play(
                        bot,
                        backend,
                        seed=seed,
                        race=matchup.race,
                        opponent=opponent,
                        replays=working_directory / replay_directory,
                        watch=on_frame,
                    )
            except HbotError:
                raise
            except Exception as error:
                source: Path | type | None = type(bot) if matchup.bot_spec else None
                if opponent and players.format_error_note(2, opponent) in getattr(error, "__notes__", ()):
                    source = opponent.path
                if source is None:
                    raise
                raise plugins.wrap_user_error(error, source, "the bot") from error
        agent_name = players.get_agent_name(bot)
        if matchup.bot_spec is None and (goal := bot.hierarchy.goal):  # type: ignore[attr-defined]
            common_options.echo_line(f"Goal: {goal.describe()}")
        yield EpisodeResult(
            agent_name, backend.name, seed, game.score, game.replay, game.outcome, game.rejected_actions
        )


@contextmanager
def _show_game_time(seeds: range, seed: int) -> Iterator[Callable[["Replay"], None]]:
    """Yield a frame callback that redraws the progress bar at every ten seconds of game time."""
    shown_seconds = -1

    def on_frame(replay: "Replay") -> None:
        nonlocal shown_seconds
        if (seconds := int(replay.loops / replay.loops_per_second) // 10 * 10) != shown_seconds:
            shown_seconds = seconds
            update_progress(seeds.index(seed), f"game time {seconds // 60}:{seconds % 60:02}")

    with show_progress(len(seeds)) as update_progress:
        yield on_frame


def _create_bot(backend: "Backend", matchup: _Matchup) -> "BotAI":
    if matchup.bot_spec is not None:
        from sc2.bot_ai import BotAI

        from hbot import plugins

        if matchup.agent_flags != AgentFlags() or matchup.goal:
            raise HbotError("--bot plays your bot unchanged; remove the flags that select hbot's agent")
        return plugins.load_instance(matchup.bot_spec, BotAI)

    import torch

    from hbot.launcher.bundled_bot import create_bundled_bot

    torch.set_num_threads(1)
    load_arguments = matchup.agent_flags.to_load_arguments()
    has_opponent = bool(matchup.opponent or backend.computer)
    return create_bundled_bot(backend.map, has_opponent, matchup.goal, **load_arguments)


def _format_episode(map_name: str, label: str, episode: "EpisodeResult", has_winner: bool) -> str:
    outcome = f"{episode.outcome}, " if has_winner else ""
    replay = f"  Replay: {episode.replay}" if episode.replay else ""
    return (
        f"{map_name}, {episode.agent}, seed {episode.seed}: {outcome}score {episode.score:g}{label}.{replay}"
    )
