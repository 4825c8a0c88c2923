"""The simulator scores of the docs, through python-sc2: python -m benchmarks.scores TABLE [GAMES [MAP...]]"""

import multiprocessing
import statistics
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import hbot
from benchmarks.common import BUILD_MARINES, FIRST_SEED, MINI_GAMES
from benchmarks.fault_injection import LatencyBackend
from hbot.game import maps
from hbot.launcher.backends import SimulatorBackend


class Configuration(NamedTuple):
    title: str
    load_arguments: dict[str, Any] = {}  # for `Hierarchy.load`
    map: str = BUILD_MARINES.name
    game_step: int = 8
    has_latency: bool = False


class FixedStepBot(hbot.HBot):
    game_step = 8

    async def on_start(self) -> None:
        await super().on_start()
        self.client.game_step = self.game_step


def iter_configurations(table: str, map_names: list[str]) -> Iterator[Configuration]:
    if table == "agents":
        yield from (
            Configuration(agent, {"agent": agent}) for agent in ("options", "hdqn", "scripted", "random")
        )
        yield Configuration("random options, trained controller", {"settings": {"options": "random"}})
    elif table == "options":
        for name in map_names or BUILD_MARINES.option_names:
            for option_type in ("learned", "scripted", "random"):
                yield Configuration(
                    f"{name}, {option_type}", {"map": name, "settings": {"options": option_type}}, name
                )
    elif table == "overrides":
        yield from (
            Configuration(name, {"options": {name: "scripted"}}) for name in BUILD_MARINES.option_names
        )
        yield Configuration("all five", {"settings": {"options": "scripted"}})
    elif table == "faults":
        yield Configuration("late, and 5% lost", has_latency=True)
        yield from (Configuration(f"game_step {step}", game_step=step) for step in (2, 16))
    elif table == "mini-games":
        for name in map_names or MINI_GAMES:
            for agent in ("scripted", "random"):
                yield Configuration(f"{name}, {agent}", {"map": name, "agent": agent}, name)
    else:
        yield from (Configuration(name, map=name) for name in map_names)


def play_game(configuration: Configuration, seed: int) -> int:
    bot, game_map = FixedStepBot(**configuration.load_arguments), maps.load_map(configuration.map)
    bot.game_step = configuration.game_step
    return hbot.play(
        bot, LatencyBackend(game_map) if configuration.has_latency else SimulatorBackend(game_map), seed=seed
    ).score


def main(table: str, games: str = "20", *map_names: str) -> None:
    """TABLE is agents, options, overrides, faults, mini-games or maps."""
    with multiprocessing.get_context("spawn").Pool() as pool:
        for configuration in iter_configurations(table, list(map_names)):
            scores = pool.starmap(
                play_game, [(configuration, FIRST_SEED + game) for game in range(int(games))], 1
            )
            print(
                f"{configuration.title:42} {statistics.fmean(scores):7.1f}  ({min(scores)} to {max(scores)})",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
