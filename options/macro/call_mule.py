"""The scripted CallMULE."""

from sc2.bot_ai import BotAI
from sc2.ids.ability_id import AbilityId

import hbot


class CallMULE(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        if fields := bot.mineral_field.in_distance_of_group(self.task.targets, 10):
            field = max(fields, key=lambda field: field.mineral_contents)
            self.task.actors.first(AbilityId.CALLDOWNMULE_CALLDOWNMULE, field)
        return True
