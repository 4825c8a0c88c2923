"""The scripted BuildBarracks."""

from sc2.bot_ai import BotAI
from sc2.ids.unit_typeid import UnitTypeId

import hbot
from hbot.bot.construction import construct


class BuildBarracks(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        construct(bot, UnitTypeId.BARRACKS)
        return True
