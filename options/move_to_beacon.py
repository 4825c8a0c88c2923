"""The scripted MoveToBeacon."""

from sc2.bot_ai import BotAI
from sc2.ids.unit_typeid import UnitTypeId

import hbot


class MoveToBeacon(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        if beacons := bot.all_units(UnitTypeId.BEACON_TERRAN):
            for marine in bot.units(UnitTypeId.MARINE):
                marine.move(beacons.closest_to(marine).position)
        return True
