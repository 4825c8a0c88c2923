"""The scripted BuildSCV: the townhall with the shortest queue trains one."""

from sc2.bot_ai import BotAI
from sc2.ids.unit_typeid import UnitTypeId

import hbot


class BuildSCV(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        if townhalls := bot.townhalls.ready.not_flying:
            min(townhalls, key=lambda townhall: len(townhall.orders)).train(UnitTypeId.SCV)
        return True
