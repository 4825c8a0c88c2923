"""The scripted BuildSupply."""

from sc2.bot_ai import BotAI
from sc2.ids.unit_typeid import UnitTypeId

import hbot
from hbot.bot.construction import construct


class BuildSupply(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        construct(bot, UnitTypeId.SUPPLYDEPOT)
        return True
