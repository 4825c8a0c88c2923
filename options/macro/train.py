"""The scripted Train."""

from sc2.bot_ai import BotAI
from sc2.ids.unit_typeid import UnitTypeId

import hbot


class Train(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        # A tech lab's host stays free for the units that need it, and queens are spread over the hatcheries.
        queens = bot.units(UnitTypeId.QUEEN)
        producer = min(
            self.task.actors,
            key=lambda actor: (
                actor.has_techlab,
                len(actor.orders),
                len(queens.closer_than(12, actor.position)),
            ),
        )
        ability = self.task.abilities[producer.type_id]
        if producer.type_id != UnitTypeId.WARPGATE:
            producer(ability)
        elif positions := self.task.list_positions():
            producer(ability, positions[0])
        return True
