"""A tournament's players, and the games that they play."""

import dataclasses
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sc2.player import Bot

from hbot import plugins
from hbot.errors import HbotError
from hbot.launcher import game_runner, players
from hbot.launcher.backends import Backend, SimulatorBackend, find_backend
from hbot.replay.format import LADDER_LOOPS_PER_SECOND, slugify


class Player(NamedTuple):
    argument: str  # The value of --player.
    name: str  # A short form of it, which is unique in the tournament.
    spec: players.BotSpec


class Pairing(NamedTuple):
    """One game."""

    game_number: int  # From 1.
    backend: Backend
    players: tuple[Player, Player]  # In the order of their player ids.
    seed: int

    @property
    def directory(self) -> Path:
        """Relative to the tournament's directory."""
        return Path(f"{self.game_number}-" + "-vs-".join(slugify(player.name) for player in self.players))


def parse_players(arguments: Sequence[str]) -> list[Player]:
    if len(arguments) < 2:
        raise HbotError(f"a tournament needs two or more players, not {len(arguments)}; repeat --player")
    specs = list(map(players.parse_player, arguments))
    names = list(map(_get_short_name, specs))
    return [
        Player(argument, name if names.count(name) == 1 else argument, spec)
        for argument, name, spec in zip(arguments, names, specs, strict=True)
    ]


def _get_short_name(spec: players.BotSpec) -> str:
    if spec.file_spec:
        path, class_name = plugins.split_spec(spec.file_spec)
        return class_name or path.stem
    return f"{spec.race.name}:{spec.difficulty.name if spec.difficulty else spec.agent}"


def create_backend(map_name: str, time_limit_minutes: int | None, allow_unsupported: bool) -> Backend:
    game_map = find_backend(map_name, "sim").map
    assert game_map is not None
    if not game_map.supports_two_players:
        raise HbotError(f"{game_map.name} is a one-player map; compare bots on it with `hbot match`")
    if time_limit_minutes:
        loops = round(time_limit_minutes * 60 * LADDER_LOOPS_PER_SECOND)
        game_map = dataclasses.replace(game_map, max_game_loops=loops, max_duel_loops=loops)
    backend = SimulatorBackend(game_map)
    backend.allow_unsupported = allow_unsupported
    return backend


def check_can_play(player: Player, backend: Backend) -> None:
    """Raise an HbotError if a bundled bot cannot load for the map. A bot file runs only in a worker."""
    if player.spec.file_spec:
        return
    try:
        with game_runner.isolate_bot(0):
            players.check_race(Bot(player.spec.race, players.create_bot(player.spec, backend.map)))
    except HbotError as error:
        raise HbotError(f"{player.argument} cannot play {backend.map_name}: {error}") from None


def create_schedule(
    all_players: Sequence[Player], backends: Sequence[Backend], game_count: int, first_seed: int
) -> list[Pairing]:
    """Each pair plays `game_count` games on each map. Two consecutive rounds have one seed and swap sides."""
    pairs = itertools.combinations(range(len(all_players)), 2)
    schedule: list[Pairing] = []
    for round_index, backend, (first, second) in itertools.product(range(game_count), backends, pairs):
        if (round_index + first + second) % 2 == 0:  # Balances the sides within one round too.
            first, second = second, first
        sides = all_players[first], all_players[second]
        schedule.append(Pairing(len(schedule) + 1, backend, sides, first_seed + round_index // 2))
    return schedule
