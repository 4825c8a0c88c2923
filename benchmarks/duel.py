"""Splits the CPU time of a game between two bots into python-sc2's share and the simulator's.

python -m benchmarks.duel [--map MAP] [--minutes N] [--seed S] [RACE:FILE[:CLASS] RACE:FILE[:CLASS]]

"Simulator" is all the time inside the server's requests: parsing, simulating and serializing. "Launcher" is
hbot's proxy and its switching between the bots. The rest is python-sc2 and the bots. No replay is recorded.
"""

import argparse
import time
import types
from collections import Counter
from collections.abc import Callable, Coroutine, Generator
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest import mock

import hbot
from hbot.launcher import players
from hbot.launcher.bot_scope import ScopeSwitcher
from hbot.launcher.connection_proxy import ConnectionProxy
from hbot.server.protocol_server import ProtocolServer
from hbot.sim import precompile

EXAMPLES = Path(__file__).parent.parent / "examples" / "melee"
DEFAULT_PLAYERS = [f"Terran:{EXAMPLES / 'terran.py'}", f"Zerg:{EXAMPLES / 'zerg.py'}"]
LOOPS_PER_MINUTE = 1344


class CpuProfile:
    def __init__(self) -> None:
        self.seconds: Counter[str] = Counter()

    def wrap_function(self, category: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call_timed(*args: Any) -> Any:
            start_time = time.process_time()
            try:
                return function(*args)
            finally:
                self.seconds[category] += time.process_time() - start_time

        return call_timed

    def wrap_coroutine(self, category: str, function: Callable[..., Coroutine[Any, Any, Any]]) -> Any:
        """Exclude the time for which the coroutine is suspended, since the other bot runs then."""

        @types.coroutine
        def await_timed(*args: Any) -> Generator[Any]:
            resume = self.wrap_function(category, function(*args).send)
            try:
                while True:
                    yield resume(None)
            except StopIteration as stop:
                return stop.value

        return await_timed


def measure_game(map_name: str, specs: list[str], seed: int, max_game_loops: int) -> None:
    first, second = (players.load_opponent(players.parse_opponent(spec), None, seed) for spec in specs)
    on_step = first.ai.on_step

    async def step_or_resign(iteration: int) -> None:
        await (on_step(iteration) if first.ai.state.game_loop < max_game_loops else first.ai.client.leave())

    first.ai.on_step = step_or_resign
    profile = CpuProfile()
    with ExitStack() as stack:
        for owner, name, wrap, category in (
            (ProtocolServer, "handle_message", profile.wrap_coroutine, "Simulator"),
            (ConnectionProxy, "receive_bytes", profile.wrap_coroutine, "Launcher"),
            (ScopeSwitcher, "activate", profile.wrap_function, "Launcher"),
        ):
            stack.enter_context(mock.patch.object(owner, name, wrap(category, getattr(owner, name))))
        start_time = time.process_time()
        result = hbot.play(first.ai, map_name, backend="sim", race=first.race, opponent=second, seed=seed)
        total_seconds = time.process_time() - start_time
    if max_game_loops == 0:
        return
    profile.seconds["python-sc2 and the bots"] = total_seconds - profile.seconds.total()
    names = " against ".join(map(players.get_player_name, (first, second)))
    print(f"{names} on {map_name}: {result.loops:,} loops in {total_seconds:.1f} s of CPU time")
    for category, seconds in profile.seconds.most_common():
        print(f"{category:24} {seconds:6.1f} s {seconds / total_seconds:5.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("players", nargs="*", default=DEFAULT_PLAYERS, metavar="RACE:FILE[:CLASS]")
    parser.add_argument("--map", default="Melee")
    parser.add_argument("--minutes", type=float, default=10, help="player 1 resigns after this game time")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if len(arguments.players) != 2:
        parser.error("pass two players, or none")
    precompile.warm_up_cache()
    for max_game_loops in (0, round(arguments.minutes * LOOPS_PER_MINUTE)):  # The first game loads kernels.
        measure_game(arguments.map, arguments.players, arguments.seed, max_game_loops)


if __name__ == "__main__":
    main()
