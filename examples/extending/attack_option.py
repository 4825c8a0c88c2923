"""An option under a new name, which runs beside the economy on a channel of its own."""

from sc2.bot_ai import BotAI
from sc2.ids.unit_typeid import UnitTypeId

import hbot

WAVE_SIZE = 10


class Attack(hbot.Option):
    channel = "army"

    def available(self, bot: BotAI) -> bool:
        return len(bot.units(UnitTypeId.MARINE).idle) >= WAVE_SIZE

    def start(self, bot: BotAI) -> None:
        self.wave_tags = bot.units(UnitTypeId.MARINE).idle.tags
        self.target = next(iter(bot.enemy_start_locations), bot.game_info.map_center.offset((9, 0)))
        for marine in bot.units.tags_in(self.wave_tags):
            marine.attack(self.target)

    async def step(self, bot: BotAI) -> bool:
        wave = bot.units.tags_in(self.wave_tags)
        return not wave.further_than(4, self.target)
