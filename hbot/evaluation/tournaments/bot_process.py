"""The process of one bot: it runs python-sc2's client, and sends its requests to the game's process."""

import sys
from contextlib import nullcontext
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from sc2.player import Bot
from sc2.portconfig import Portconfig

from hbot import file_io, user_imports
from hbot.bot.game_seed import current_game_seed
from hbot.evaluation.matches.episode_runner import format_error, raise_on_sigterm
from hbot.game.maps import Map
from hbot.launcher import game_runner, players, process_state
from hbot.launcher.bot_scope import OPPONENT_SEED_MASK
from hbot.launcher.coroutine_runner import run_coroutine
from hbot.launcher.missing_data import report_missing_game_data
from hbot.launcher.sc2_client import run_client, suppress_sc2_logging
from hbot.replay.decision_recorder import DecisionRecorder
from hbot.replay.format import Player
from hbot.replay.recorder import current_recorder


class LoadReport(NamedTuple):
    """The first message, unless loading fails. Requests follow as bytes."""

    source_digests: dict[str, str]


class FinalReport(NamedTuple):
    """The last message."""

    error: str
    replay_fields: dict[
        str, Any
    ]  # The attributes of the replay's `Player` that the bot's hierarchy recorded.


class _PipeConnection:
    """Reads each response at once, so that the game's process never blocks in a write."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe, self._response = pipe, b""

    async def send_bytes(self, message: bytes) -> None:
        self._pipe.send(message)
        self._response = self._pipe.recv()

    async def receive_bytes(self) -> bytes:
        return self._response


def run_bot(spec: players.BotSpec, game_map: Map | None, seed: int, player_id: int, pipe: Connection) -> None:
    """Seed the global generators as `hbot play` does for `player_id`, so that it can reproduce the game."""
    recorder, error_message, module_names = DecisionRecorder(Player("")), "", set(sys.modules)
    is_first = player_id == 1
    seed = seed if is_first else seed ^ OPPONENT_SEED_MASK
    load_scope = game_runner.isolate_bot(seed) if is_first else process_state.isolate_game(seed)
    try:
        with raise_on_sigterm(), load_scope, suppress_sc2_logging(), report_missing_game_data():
            player = Bot(spec.race, players.create_bot(spec, game_map))
            players.check_race(player)
            pipe.send(LoadReport(_compute_source_digests(set(sys.modules) - module_names)))
            current_recorder.set(recorder)
            current_game_seed.set(seed)
            port_config = Portconfig(server_ports=[1, 2], player_ports=[[3, 4]])  # No port is opened.
            with process_state.isolate_game(seed) if is_first else nullcontext():
                run_coroutine(run_client(_PipeConnection(pipe), player, False, port_config))
    except BaseException as error:  # A bot may raise KeyboardInterrupt.
        error_message = format_error(error, spec.path or Path("hbot"))
    pipe.send(
        FinalReport(
            error_message,
            {key: value for key, value in vars(recorder.player).items() if value and key != "race"},
        )
    )


def _compute_source_digests(module_names: set[str]) -> dict[str, str]:
    file_names = (getattr(sys.modules[name], "__dict__", {}).get("__file__") for name in module_names)
    paths = (Path(name).resolve() for name in file_names if name and "site-packages" not in name)
    return {
        str(path): file_io.compute_digest(path) for path in paths if not user_imports.is_library_path(path)
    }
