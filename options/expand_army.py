"""The scripted ExpandArmy: the barracks that will be free first trains a marine."""

from sc2.bot_ai import BotAI
from sc2.ids.unit_typeid import UnitTypeId
from sc2.unit import Unit

import hbot


class ExpandArmy(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        if barracks := bot.structures(UnitTypeId.BARRACKS).ready:
            min(barracks, key=get_backlog).train(UnitTypeId.MARINE)
        return True


def get_backlog(building: Unit) -> float:
    return sum(1 - order.progress for order in building.orders)
