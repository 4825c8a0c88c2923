"""The process of one game: it runs the simulator, serves two bot processes and records the replay."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from s2clientprotocol import sc2api_pb2

from hbot.errors import HbotError
from hbot.evaluation.matches.episode_runner import Heartbeat, save_viewer_page
from hbot.evaluation.matches.scheduler import POLL_SECONDS, SAVE_TIMEOUT_SECONDS
from hbot.evaluation.tournaments.bot_process import FinalReport, LoadReport, run_bot
from hbot.evaluation.tournaments.records import OPPOSITE_OUTCOMES, GameRecord, PlayerRecord
from hbot.evaluation.tournaments.schedule import Pairing
from hbot.game.maps import MAX_LOOPS
from hbot.launcher.connection_proxy import ConnectionProxy
from hbot.launcher.coroutine_runner import run_coroutine
from hbot.launcher.player_session import cancel_tasks
from hbot.replay import format as replay_format
from hbot.replay.formatting import MAX_MESSAGE_LENGTH, sanitize_text
from hbot.replay.recorder import Recorder
from hbot.rl import processes

SPAWN_TIMEOUT_SECONDS = 60  # Added for a spawned process to import hbot.
MIN_HOST_TIMEOUT_SECONDS = 60
_LEAVE_REQUEST = sc2api_pb2.Request(leave_game=sc2api_pb2.RequestLeaveGame()).SerializeToString()


class _RemoteBot:
    """Waiting for its next message blocks the event loop. The bots thus take turns, as in `hbot.play`."""

    def __init__(self, worker: processes.WorkerProcess, timeout: int, heartbeat: Heartbeat) -> None:
        self.record, self.replay_fields = PlayerRecord(), dict[str, Any]()
        self._worker, self._timeout, self._heartbeat = worker, timeout, heartbeat
        self._seconds_left: float = timeout + SPAWN_TIMEOUT_SECONDS * (not processes.SUPPORTS_FORK)

    def wait_until_loaded(self) -> bool:
        if isinstance(message := self._receive_or_finish(), LoadReport):
            self.record.source_digests, self._seconds_left = message.source_digests, self._timeout
        return message is not None

    async def relay_requests(self, proxy: ConnectionProxy) -> None:
        """Serve the bot until it ends, then leave the game, which is a defeat unless the game is over."""
        self.record.rejected_actions = proxy.rejected_actions
        while (request := self._receive_or_finish()) is not None:
            game_loop = proxy.observation.game_loop
            await proxy.send_bytes(request)
            self._worker.send(await proxy.receive_bytes())
            if proxy.observation.game_loop != game_loop:  # A bot that only sends queries has hung too.
                self._seconds_left = self._timeout
        await proxy.send_bytes(_LEAVE_REQUEST)
        await proxy.receive_bytes()

    def _receive_or_finish(self) -> Any:
        """Return the next message, or None once the bot has ended, crashed or hung."""
        self._heartbeat.is_timeout_paused = True
        try:
            if not isinstance(message := self._receive_message(), FinalReport):
                return message
            self.record.error, self.replay_fields = message
            self.record.failure = "crashed" if message.error else ""
        except processes.WorkerExitError as error:
            self.record.failure, self.record.error = "crashed", f"its process {error.cause}"
        except TimeoutError:
            self._interrupt_bot()
        finally:
            self._heartbeat.is_timeout_paused = False
        return None

    def _receive_message(self) -> Any:
        deadline, worker = time.monotonic() + self._seconds_left, self._worker
        while (seconds_left := deadline - time.monotonic()) > 0:
            exit_code = worker.process.exitcode  # Read first, so that no last message is missed.
            with suppress(EOFError, OSError):
                if worker.connection.poll(min(seconds_left, POLL_SECONDS)):
                    message = worker.connection.recv()
                    self._seconds_left = deadline - time.monotonic()
                    return message
            if exit_code is not None:
                raise processes.WorkerExitError(exit_code)
        raise TimeoutError

    def _interrupt_bot(self) -> None:
        """SIGTERM makes the bot report the line on which it is blocked."""
        self.record.failure, self.record.error = "hung", f"no progress for {self._timeout} s"
        self._worker.process.terminate()
        self._seconds_left = SAVE_TIMEOUT_SECONDS
        with suppress(TimeoutError, processes.WorkerExitError):
            while not isinstance(message := self._receive_message(), FinalReport):
                pass
            self.record.error += f"; {message.error}" * bool(message.error)
            self.replay_fields = message.replay_fields
        self._worker.process.kill()


class GameHost(NamedTuple):
    directory: Path  # The tournament's, absolute.
    timeout: int  # The seconds that a bot may take for one step.

    @property
    def host_timeout(self) -> int:
        """The seconds that the simulator may take for one frame."""
        return max(self.timeout, MIN_HOST_TIMEOUT_SECONDS)

    def play_game(self, pairing: Pairing, seed: int, heartbeat: Heartbeat) -> GameRecord:
        backend = pairing.backend
        replay_players = [
            replay_format.Player(player.name, player.spec.race.name) for player in pairing.players
        ]
        replay = replay_format.Replay(backend.map_name, backend.name, seed, replay_players, backend.label)
        recorder = Recorder(replay, lambda _: setattr(heartbeat, "frame_count", len(replay.frames)))
        with processes.WorkerGroup(fork=processes.SUPPORTS_FORK) as group:
            first, second = bots = [
                _RemoteBot(
                    group.start_worker(partial(run_bot, player.spec, backend.map, seed, player_id)),
                    self.timeout,
                    heartbeat,
                )
                for player_id, player in enumerate(pairing.players, 1)
            ]
            record = GameRecord((first.record, second.record))
            try:
                if first.wait_until_loaded() & second.wait_until_loaded():
                    run_coroutine(_serve_bots(pairing, bots, recorder))
            except Exception as error:
                cause = str(error) if isinstance(error, HbotError) else f"hbot raised {error!r}"
                message = "; ".join([cause, *getattr(error, "__notes__", ())])
                record.error = sanitize_text(message, MAX_MESSAGE_LENGTH)
            for worker in list(group.workers):
                group.kill_worker(worker)
        heartbeat.is_timeout_paused = True
        recorder.finish()
        if not record.error:
            _set_outcomes(record, replay)
        if replay.frames:
            record.loops, record.replay_name = (
                replay.loops,
                self._save_replay(pairing, replay, bots, record).name,
            )
        return record

    def _save_replay(
        self, pairing: Pairing, replay: replay_format.Replay, bots: list[_RemoteBot], record: GameRecord
    ) -> Path:
        errors = [record.error]
        for player, bot in zip(replay.players, bots, strict=True):
            vars(player).update(bot.replay_fields, result=bot.record.outcome or "")
            errors.append(bot.record.failure and f"{player.name} {bot.record.failure}: {bot.record.error}")
        replay.error = "; ".join(filter(None, errors))
        path = replay_format.save_replay(replay, self.directory / pairing.directory)
        save_viewer_page(replay, path, "Tournament")
        return path


async def _serve_bots(pairing: Pairing, bots: list[_RemoteBot], recorder: Recorder) -> None:
    async def serve_bot(index: int) -> bool:
        """Return whether the bot joined the game. Otherwise its opponent would wait forever."""
        try:
            await bots[index].relay_requests(proxies[index])
        except HbotError as error:
            error.add_note(f"in a request of {pairing.players[index].name}")
            raise
        return proxies[index].has_joined

    async with pairing.backend.connect_pair(pairing.seed, False) as (connections, _):
        proxies = [
            ConnectionProxy(connection, MAX_LOOPS, recorder.add_player(player_id))
            for player_id, connection in enumerate(connections, 1)
        ]
        tasks: list[asyncio.Task[Any]] = [asyncio.create_task(serve_bot(index)) for index in range(len(bots))]
        try:
            for task in asyncio.as_completed(tasks):
                if not await task:
                    break
        finally:
            await cancel_tasks(tasks)


def _set_outcomes(record: GameRecord, replay: replay_format.Replay) -> None:
    """If no bot has observed a result, a bot that failed loses to one that did not."""
    first, second = record.players
    outcome: Any = replay.players[0].result or OPPOSITE_OUTCOMES.get(replay.players[1].result)
    if not outcome:
        outcome = (
            "Tie" if bool(first.failure) == bool(second.failure) else "Defeat" if first.failure else "Victory"
        )
    first.outcome, second.outcome = outcome, OPPOSITE_OUTCOMES[outcome]
