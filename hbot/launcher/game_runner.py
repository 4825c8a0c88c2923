"""`hbot.play`: one game with one or two python-sc2 bots, from the backend's connection to the replay."""

import asyncio
import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path
from typing import Any

from sc2.bot_ai import BotAI
from sc2.data import Race, Result
from sc2.player import Bot, Computer

from hbot import file_io, plugins, script_guard, user_imports
from hbot.errors import HbotError
from hbot.game.maps import MAX_LOOPS
from hbot.launcher import players, process_state
from hbot.launcher.backends import Backend, find_backend
from hbot.launcher.bot_scope import create_opponent_scope
from hbot.launcher.coroutine_runner import run_coroutine
from hbot.launcher.game_result import GameResult
from hbot.launcher.player_session import PlayerSession, play_duel
from hbot.launcher.sc2_client import suppress_sc2_logging
from hbot.replay import format as replay_format
from hbot.replay.recorder import Recorder

LOAD_SEED_MASK = 0x9E3779B9  # Decorrelates the random samples of a bot's constructor from those of its game.


def play(
    bot: BotAI,
    map: str | Path | Backend = "BuildMarines",
    *,
    seed: int = 0,
    backend: str = "auto",
    race: str | Race = "Terran",
    opponent: str | players.Opponent | None = None,
    replays: str | Path | None = None,
    realtime: bool = False,
    allow_unsupported: bool = False,
    watch: Callable[[replay_format.Replay], None] | None = None,
) -> GameResult:
    """Play one game, and return the result of `bot`.

    `opponent` is "RACE:FILE[:CLASS]", "RACE:AGENT", "RACE:DIFFICULTY", a `sc2.player.Bot` or a `Computer`.
    In the simulator, a difficulty is one of hbot's scripted opponents.
    `watch` is called with the partial replay after each recorded frame.
    """
    script_guard.intercept_if_loading(bot, opponent)
    if not isinstance(bot, BotAI):
        raise HbotError(f"hbot.play takes an instance of a BotAI, as in hbot.play(MyBot()), not {bot!r}")
    if not 0 <= seed < 2**32:
        raise HbotError(f"seed must be from 0 to {2**32 - 1}, not {seed}")
    seed, race, opponent = int(seed), players.parse_race(race), players.parse_opponent(opponent)
    if isinstance(opponent, Bot) and opponent.ai is bot:
        raise HbotError("bot and opponent are the same instance; create one instance for each player")
    with process_state.isolate_game(seed), suppress_sc2_logging():
        game_backend = map if isinstance(map, Backend) else find_backend(map, backend, opponent, race=race)
        if allow_unsupported:
            game_backend = copy.copy(game_backend)
            game_backend.allow_unsupported = True
        directory = None if replays is None else file_io.ensure_writable_directory(Path(replays)).absolute()
        opponent = None if game_backend.computer else players.replace_computer(opponent)
        if isinstance(opponent, players.BotSpec):
            opponent = players.load_opponent(opponent, game_backend.map, seed)
        opponent_bot = opponent if isinstance(opponent, Bot) else None
        process_state.game_lock.bot_running_since = None  # Starting the game may take minutes.
        try:
            result = run_coroutine(
                play_async(game_backend, bot, seed, directory, realtime, watch, race, opponent_bot)
            )
        except SystemExit as error:  # From an asyncio task that a bot created, which bypasses `run_client`.
            raise plugins.wrap_user_error(error, type(bot), "the bot") from error
    if replays is None or result.replay is None:
        return result
    return result._replace(replay=Path(replays) / result.replay.name)


@contextmanager
def isolate_bot(seed: int) -> Iterator[None]:
    """Wrap loading, constructing and playing a bot, so that its game depends on no earlier game."""
    with process_state.isolate_game(seed ^ LOAD_SEED_MASK), user_imports.isolate_modules():
        yield


async def play_async(
    backend: Backend,
    bot: BotAI,
    seed: int,
    replay_directory: Path | None = None,
    realtime: bool = False,
    watch: Callable[[replay_format.Replay], None] | None = None,
    race: Race = Race.Terran,
    opponent: Bot | None = None,
) -> GameResult:
    bots = [Bot(race, bot), *filter(None, [opponent])]
    for player in bots:
        players.check_race(player)
    backend.check_players(race, opponent or backend.computer)
    replay = _create_replay(backend, bots, seed)
    recorder = Recorder(replay, watch) if replay_directory or watch else None
    async with AsyncExitStack() as stack:
        if opponent:
            connections, port_config = await stack.enter_async_context(backend.connect_pair(seed, realtime))
        else:
            connections = [await stack.enter_async_context(backend.connect(bots[0], seed, realtime))]
        max_game_loops = MAX_LOOPS if opponent else backend.max_game_loops
        sessions = [
            PlayerSession(
                player, connection, max_game_loops, recorder.add_player(player_id) if recorder else None
            )
            for player_id, (player, connection) in enumerate(zip(bots, connections, strict=True), 1)
        ]
        if not (opponent or backend.computer):
            sessions[0].proxy.get_goal_score = _start_goal_task(backend, bot)
        sessions[0].saves_sc2_replay = replay_directory is not None and backend.name == "sc2"
        try:
            if isinstance(opponent, players.LoadedBot):
                await play_duel(sessions, opponent.scope, realtime, port_config)
            elif opponent:
                scope = create_opponent_scope(seed, has_private_modules=False)
                await play_duel(sessions, scope, realtime, port_config)
            else:
                await sessions[0].play(seed, realtime)
        except (Exception, asyncio.CancelledError) as error:
            replay.error = "; ".join([str(error) or type(error).__name__, *getattr(error, "__notes__", ())])
            if replay_path := _finalize_replay(recorder, sessions, replay_directory):
                error.add_note(f"the replay so far is {replay_path}")
            raise
        replay_path = _finalize_replay(recorder, sessions, replay_directory)
    observation = sessions[0].proxy.observation
    return GameResult(
        int(observation.score.score),
        observation.game_loop,
        replay_path,
        backend.name,
        sessions[0].outcome.name,
        rejected_actions=sessions[0].proxy.rejected_actions,
    )


def _start_goal_task(backend: Backend, bot: Any) -> Callable[[], int | None] | None:
    """Return the score function of an `HBot` that is scored by how soon it meets its goal, or else None."""
    if getattr(bot, "ends_at_goal", False) and backend.map and backend.map.supports_duel:
        return bot.start_goal_task(backend.map.max_game_loops)
    return None


def _create_replay(backend: Backend, bots: Sequence[Bot], seed: int) -> replay_format.Replay:
    all_players: list[Bot | Computer] = [*bots, backend.computer] if backend.computer else [*bots]
    replay_players = [
        replay_format.Player(players.get_player_name(player), player.race.name) for player in all_players
    ]
    return replay_format.Replay(
        map=backend.map_name,
        backend=backend.name,
        seed=seed,
        players=replay_players,
        backend_label=backend.label,
    )


def _finalize_replay(
    recorder: Recorder | None, sessions: Sequence[PlayerSession], directory: Path | None
) -> Path | None:
    """Return the path of the saved replay, or None if there is no `directory` or no frame."""
    if recorder is None:
        return None
    for session, player in zip(sessions, recorder.replay.players, strict=False):
        if session.outcome != Result.Undecided:  # A bot that resigns gets no final observation.
            player.result = session.outcome.name
    recorder.finish()
    if not (directory and recorder.replay.frames):
        return None
    path = replay_format.save_replay(recorder.replay, directory)
    if (sc2_replay := sessions[0].sc2_replay) is not None:
        file_io.write_numbered(path.with_suffix(".SC2Replay"), sc2_replay)
    return path
