"""The time of `Hierarchy.step`: python -m benchmarks.plug_in [Macro [AGENT] | MAP]"""

import gc
import sys
import time
from collections import defaultdict

import numpy as np
from sc2.bot_ai import BotAI
from sc2.ids.unit_typeid import UnitTypeId

import hbot
from benchmarks import common


class TimedBot(hbot.HBot):
    """Times every step of a game that debug commands bring to 200 supply."""

    async def on_start(self) -> None:
        await super().on_start()
        self.times: list[tuple[float, bool]] = []

    async def on_step(self, iteration: int) -> None:
        if self.state.game_loop == 7200:
            position = self.start_location.towards(self.game_info.map_center, 9)
            await self.client.debug_create_unit([(UnitTypeId.MARINE, 200 - self.supply_used, position, 1)])
        start_time = time.perf_counter()
        acted = await self.hierarchy.step(self)
        if self.supply_used >= 195:
            self.times.append((time.perf_counter() - start_time, acted))


class TimedMacroBot(BotAI):
    """Times the steps on four bases from 180 supply on, and loses 10 units whenever it reaches 200."""

    def __init__(self, goal: hbot.Goal, agent: str) -> None:
        super().__init__()
        self.macro, self.times = hbot.Hierarchy.load("Macro", goal=goal, agent=agent), defaultdict(list)

    async def on_step(self, iteration: int) -> None:
        is_timed = self.supply_used >= 180 and self.townhalls.ready.amount >= 4
        self.client.game_step = 4 if is_timed else 16  # python-sc2's default is 4.
        is_due, start_time = self.state.game_loop >= self.macro._due_loop, time.process_time()
        has_acted = await self.macro.step(self)
        if not is_timed:
            return
        self.times["acting" if has_acted else "due" if is_due else "not due"].append(
            time.process_time() - start_time
        )
        if self.supply_used >= 199 and iteration % 50 == 0:
            await self.client.debug_kill_unit(self.units.of_type(set(self.macro.goal.composition)).take(10))
        if sum(map(len, self.times.values())) == 600:
            await self.client.leave()


def time_macro(agent: str) -> None:
    for race, unit_type in (
        ("Terran", UnitTypeId.MARINE),
        ("Zerg", UnitTypeId.ROACH),
        ("Protoss", UnitTypeId.STALKER),
    ):
        bot = TimedMacroBot(hbot.Goal(workers=70, bases=4, composition={unit_type: 1}), agent)
        hbot.play(bot, "Macro", race=race, backend="sim")
        for name, times in {"all": np.concatenate([*bot.times.values()]), **bot.times}.items():
            median, worst = 1000 * np.median(times), 1000 * max(times)
            print(
                f"{race:8} {name:8} {len(times):4} steps: median {median:.2f} ms, worst {worst:.2f} ms of CPU"
            )


def main(game_map: str = common.BUILD_MARINES.name, agent: str = "options") -> None:
    if game_map.casefold() == "macro":
        time_macro(agent)
        return
    hbot.play(hbot.HBot(), game_map, backend="sim")
    for agent in ("options", "hdqn", "scripted"):
        start_time = time.perf_counter()
        hbot.play(hbot.HBot(agent=agent), game_map, seed=1, backend="sim")
        seconds = time.perf_counter() - start_time
        gc.collect()
        hbot.play(bot := TimedBot(agent=agent), game_map, seed=2, backend="sim")
        times, acted = np.array(bot.times).T * [[1000], [1]]
        print(
            f"{agent:9} game {seconds:.2f} s; {len(times)} steps: median {np.median(times):.2f} ms, "
            f"worst {times.max():.2f} ms; median of those that act {np.median(times[acted > 0]):.2f} ms"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
