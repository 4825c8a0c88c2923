"""Playing one game of a match, inside a worker process."""

import ctypes
import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from sc2.bot_ai import BotAI

from hbot import file_io, plugins
from hbot.errors import HbotError
from hbot.evaluation.html_elements import PAGE_NAME
from hbot.evaluation.matches.participants import Participant
from hbot.launcher import game_runner
from hbot.launcher.backends import Backend
from hbot.replay import format as replay_file
from hbot.replay.formatting import MAX_MESSAGE_LENGTH, sanitize_text
from hbot.replay.html_export import export_html


class Matchup(NamedTuple):
    backend: Backend
    participant: Participant
    replay_directory: Path


class MatchGame(NamedTuple):
    seed: int
    score: float  # Up to the failure, if there was one.
    failure: str = ""  # "crashed" or "hung"
    error: str = ""
    replay: Path | None = None  # Its HTML page has the same stem.
    outcome: str | None = None  # Victory, Defeat or Tie; None after a failure.
    rejected_actions: tuple[tuple[str, int], ...] = ()  # Counts by ability name.


class Heartbeat(ctypes.Structure):
    """Shared memory, which the parent can read even if the worker is blocked or dead."""

    _fields_ = (
        ("frame_count", ctypes.c_int64),
        ("score", ctypes.c_double),
        ("is_timeout_paused", ctypes.c_bool),  # While the worker starts, compiles or saves.
    )


class HangError(Exception):
    """Raised inside a game that has timed out, which saves its replay and locates the blocking line."""


def play_game(
    matchup: Matchup, seed: int, heartbeat: Heartbeat, bots: Mapping[tuple[Path, int], BotAI]
) -> MatchGame:
    """Play, update `heartbeat` at every frame, and save the replay and its HTML page.

    `bots` replace the participant's bot, by replay directory and seed.
    """
    replay: replay_file.Replay | None = None
    failure = error_message = ""
    result, directory = None, matchup.replay_directory.absolute()  # The bot may call os.chdir.

    def on_frame(current_replay: replay_file.Replay) -> None:
        nonlocal replay
        replay, current_replay.players[0].name = current_replay, matchup.participant.name
        heartbeat.score = replay.players[0].score
        heartbeat.frame_count += 1

    try:
        with game_runner.isolate_bot(seed), raise_on_sigterm():
            bot = bots.get((matchup.replay_directory, seed)) or matchup.participant.create_bot(
                matchup.backend
            )
            result = game_runner.play(bot, matchup.backend, seed=seed, replays=directory, watch=on_frame)
    except BaseException as error:  # A bot may raise KeyboardInterrupt.
        failure, error_message = "crashed", format_error(error, matchup.participant.source)
    if replay is None:
        return MatchGame(seed, 0, failure, error_message)

    replay.error, path = error_message, matchup.replay_directory / replay_file.get_file_name(replay)
    heartbeat.is_timeout_paused = True
    if not path.exists():  # The launcher saves after an Exception, but not after a KeyboardInterrupt.
        replay_file.save_replay(replay, matchup.replay_directory)
    save_viewer_page(replay, path, "Match")
    game = MatchGame(seed, replay.players[0].score, failure, error_message, path)
    if result is None:
        return game
    return game._replace(outcome=result.outcome, rejected_actions=tuple(result.rejected_actions.items()))


def save_viewer_page(replay: replay_file.Replay, replay_path: Path, parent_label: str) -> None:
    """The page links to the index page in the parent directory."""
    page = export_html(replay, parent_url=f"../{PAGE_NAME}", parent_label=parent_label)
    file_io.write_atomically(replay_path.with_suffix(".html"), page)


def format_error(error: BaseException, source: Path) -> str:
    """Return one line that locates `error` in the bot whose file is `source`."""
    if isinstance(error, HangError):
        location = plugins.find_user_line(error, source)
        return sanitize_text(f"blocked at {location}" if location else str(error), MAX_MESSAGE_LENGTH)
    wrapped = error if isinstance(error, HbotError) else plugins.wrap_user_error(error, source, "the bot")
    return sanitize_text(str(wrapped), MAX_MESSAGE_LENGTH)


@contextmanager
def raise_on_sigterm() -> Iterator[None]:
    def raise_hang_error(*_: object) -> None:
        raise HangError("terminated after the timeout")

    signal.signal(signal.SIGTERM, raise_hang_error)
    try:
        yield
    finally:
        with suppress(HangError):
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
