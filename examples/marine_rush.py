"""A bot that delegates its economy to hbot, scouts with one SCV of its own, and attacks with hbot's marines.

python examples/marine_rush.py
hbot play AcropolisLE --bot examples/marine_rush.py --opponent Zerg:Easy
"""

from sc2.bot_ai import BotAI
from sc2.ids.unit_typeid import UnitTypeId

import hbot

WAVE_SIZE = 20


class MarineRush(BotAI):
    async def on_start(self) -> None:
        self.macro = hbot.Hierarchy.load("BuildMarines")
        fallback_target = self.start_location.towards(self.game_info.map_center, 14)
        self.target = next(iter(self.enemy_start_locations), fallback_target)
        self.scout_tag = self.workers.first.tag
        self.workers.first.move(self.target)
        self.wave_count = 0

    async def on_step(self, iteration: int) -> None:
        await self.macro.step(self, units=self.workers.tags - {self.scout_tag})

        idle_marines = self.units(UnitTypeId.MARINE).idle.further_than(5, self.target)
        if len(idle_marines) >= WAVE_SIZE:
            self.wave_count += 1
            for marine in idle_marines:
                marine.attack(self.target)


if __name__ == "__main__":
    bot = MarineRush()
    result = hbot.play(bot, "BuildMarines")
    print(f"{result.score} marines in {bot.wave_count} waves on {result.backend}")
