"""Minerals per game loop by worker count, as a python-sc2 bot observes: python -m benchmarks.income"""

import statistics
import tempfile
from pathlib import Path

from sc2.bot_ai import BotAI
from sc2.ids.unit_typeid import UnitTypeId

import hbot
from hbot.game import maps

START_LOOP, END_LOOP = 960, 4800


class MineralBot(BotAI):
    def __init__(self, worker_count: int) -> None:
        super().__init__()
        self.worker_count, self.amount_by_loop = worker_count, dict[int, int]()

    async def on_start(self) -> None:
        self.client.game_step = 16
        if self.worker_count > len(self.workers):
            missing_count = self.worker_count - len(self.workers)
            await self.client.debug_create_unit([(UnitTypeId.SCV, missing_count, self.workers.center, 1)])
        elif self.worker_count < len(self.workers):
            await self.client.debug_kill_unit(
                self.workers.tags_in(sorted(self.workers.tags)[self.worker_count :])
            )

    async def on_step(self, iteration: int) -> None:
        self.amount_by_loop[self.state.game_loop] = self.minerals
        if iteration == 1:
            for index, worker in enumerate(self.workers):
                worker.gather(self.mineral_field[index % len(self.mineral_field)])


def measure_mineral_income(worker_count: int, seeds: range) -> float:
    text = (
        maps.get_bundled_maps()["BuildMarines"]
        .read_text()
        .replace("max_game_loops = 14400", f"max_game_loops = {END_LOOP + 1}")
    )
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "Mining.toml")
        path.write_text(text)
        rates = []
        for seed in seeds:
            hbot.play(bot := MineralBot(worker_count), path, seed=seed, backend="sim")
            rates.append(
                (bot.amount_by_loop[END_LOOP] - bot.amount_by_loop[START_LOOP]) / (END_LOOP - START_LOOP)
            )
    return statistics.fmean(rates)


class VespeneBot(BotAI):
    """Keeps three workers on one geyser."""

    async def on_start(self) -> None:
        self.client.game_step, self.amount_by_loop = 16, dict[int, int]()
        geyser = self.vespene_geyser.closest_to(self.townhalls.first)
        await self.client.debug_create_unit([(UnitTypeId.REFINERY, 1, geyser.position, 1)])

    async def on_step(self, iteration: int) -> None:
        self.amount_by_loop[self.state.game_loop] = self.vespene
        for worker in self.workers.take(3) if iteration == 1 else ():
            worker.gather(self.gas_buildings.first)


def measure_vespene_income() -> float:
    hbot.play(bot := VespeneBot(), "CollectMineralsAndGas", backend="sim")
    return (bot.amount_by_loop[END_LOOP] - bot.amount_by_loop[START_LOOP]) / (END_LOOP - START_LOOP)


if __name__ == "__main__":
    print(f"3 on gas: {measure_vespene_income():.3f}")
    for worker_count in range(8, 29):
        print(f"{worker_count:2} workers: {measure_mineral_income(worker_count, range(4)):.3f}")
