"""The scripted Morph."""

from sc2.bot_ai import BotAI
from sc2.ids.unit_typeid import UnitTypeId

import hbot


class Morph(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        # An archon takes two templar, which get the same order.
        source_count = 2 if self.task.product == UnitTypeId.ARCHON else 1
        for source in self.task.actors.sorted_by_distance_to(bot.start_location)[:source_count]:
            source(self.task.abilities[source.type_id])
        return True
