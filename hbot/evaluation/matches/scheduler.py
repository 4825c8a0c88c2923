"""Scheduling the games of a match or a tournament on worker processes, which isolate crashes and hangs."""

import multiprocessing
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import Any, Protocol

from hbot.evaluation.matches import worker
from hbot.evaluation.matches.episode_runner import Heartbeat, MatchGame
from hbot.launcher.backends import Backend
from hbot.rl import processes

POLL_SECONDS = 0.2
SAVE_TIMEOUT_SECONDS = 2  # For a game that has timed out to save its replay.
LAUNCH_TIMEOUT_SECONDS = 180  # For the real game to start.


class GameSetup(Protocol):
    @property
    def backend(self) -> Backend: ...


def iter_games[Setup: GameSetup, Game](
    games: Sequence[tuple[Setup, int]],
    play_game: Callable[[Setup, int, Heartbeat], Game],
    worker_count: int | None,
    timeout: float,
) -> Generator[tuple[Setup, Game | MatchGame] | None, None, None]:
    """Yield each game when it ends, and None at every poll. Closing the generator kills every worker.

    `games` are setups with seeds. A worker that dies, or makes no frame for `timeout` seconds, gives a failed
    `MatchGame`. A fork takes milliseconds, so each game gets its own. A spawned process takes seconds to
    start, so it serves one setup until a game fails.
    """
    if any(setup.backend.name == "sim" for setup, _ in games):
        worker.warm_up_simulator()
    pending_games, worker_count = deque(games), worker_count or processes.get_cpu_count()
    monitors: list[_GameMonitor] = []
    fork = processes.SUPPORTS_FORK
    with processes.WorkerGroup(fork=fork, detach=True) as group:
        while pending_games or monitors:
            while pending_games and len(monitors) < worker_count:
                setup, seed = pending_games.popleft()
                monitors.append(_GameMonitor(group, setup, play_game, timeout))
                monitors[-1].start_game(seed)
            group.wait_for_message(POLL_SECONDS)
            yield None
            for monitor in list(monitors):
                if (game := monitor.poll_game()) is None:
                    continue
                is_reusable = not fork and isinstance(game, MatchGame) and not game.failure
                if is_reusable and pending_games and pending_games[0][0] is monitor.setup:
                    monitor.start_game(pending_games.popleft()[1])
                else:
                    group.kill_worker(monitor.worker)
                    monitors.remove(monitor)
                yield monitor.setup, game


class _GameMonitor:
    """Starts a worker, and enforces the timeout on its games."""

    def __init__(
        self, group: processes.WorkerGroup, setup: Any, play_game: Callable[..., Any], timeout: float
    ) -> None:
        self.setup, self._timeout = setup, timeout
        self._heartbeat: Any = multiprocessing.RawValue(Heartbeat)
        self.worker = group.start_worker(partial(worker.serve_games, play_game, setup, self._heartbeat))

    def start_game(self, seed: int) -> None:
        self._heartbeat.frame_count, self._heartbeat.score, self._heartbeat.is_timeout_paused = 0, 0, True
        self._seed, self._frame_count, self._has_hung = seed, 0, False
        self._last_progress_time = time.monotonic()
        self.worker.send(seed)

    def poll_game(self) -> Any:
        """Return None while the game is running."""
        game = self._receive_game()
        if game is None and self._check_timeout():
            game = MatchGame(self._seed, int(self._heartbeat.score))
        if isinstance(game, MatchGame) and self._has_hung:
            detail = f"; {game.error}" if game.error else ""
            return game._replace(failure="hung", error=f"no progress for {self._timeout:g} s{detail}")
        return game

    def _receive_game(self) -> Any:
        try:
            return next(iter(self.worker.receive_messages()), None)
        except processes.WorkerExitError as error:
            return MatchGame(self._seed, int(self._heartbeat.score), "crashed", f"its process {error.cause}")

    def _check_timeout(self) -> bool:
        """Send SIGTERM to a game that has timed out, and return whether it has since ignored the signal."""
        now, heartbeat = time.monotonic(), self._heartbeat
        if heartbeat.is_timeout_paused or (heartbeat.frame_count != self._frame_count and not self._has_hung):
            self._frame_count, self._last_progress_time = heartbeat.frame_count, now
        is_launching = self.setup.backend.name == "sc2" and not heartbeat.frame_count
        timeout = (
            SAVE_TIMEOUT_SECONDS if self._has_hung else self._timeout + LAUNCH_TIMEOUT_SECONDS * is_launching
        )
        if now - self._last_progress_time <= timeout:
            return False
        if self._has_hung:
            return True
        self._has_hung, self._last_progress_time = True, now
        self.worker.process.terminate()
        return False
